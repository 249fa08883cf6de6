#include "fixture.h"

#include "base/failure.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ARENA_BYTES = 64 << 20, GUARD_BYTES = 256 };

Device *device;
Stream stream;
Arena input, output;
static char *downloaded;

static pencil_status open_arena(Arena *arena) {
    arena->mirror = malloc(ARENA_BYTES);
    return device->ops->allocate(device, ALLOCATE_DEVICE, ARENA_BYTES, &arena->allocation);
}

pencil_status fixture_open(const char *kind) {
    TRY(strcmp(kind, "cuda") == 0 ? cuda_device_open(0, &device) : host_device_open(&device));
    downloaded = malloc(ARENA_BYTES);
    TRY(device->ops->create_stream(device, &stream));
    TRY(open_arena(&input));
    return open_arena(&output);
}

static void close_arena(Arena *arena) {
    device->ops->release(device, &arena->allocation);
    free(arena->mirror);
}

void fixture_close(void) {
    close_arena(&input);
    close_arena(&output);
    free(downloaded);
    device->ops->destroy_stream(device, stream);
    device->ops->close(device);
}

void clear_arenas(void) {
    input.used = output.used = 0;
}

Spacing random_spacing(void) {
    return one_in(5) ? SPACING_LANES : one_in(2) ? SPACING_HALOS : SPACING_DENSE;
}

static char *take_random_bytes(Arena *arena, int64_t bytes) {
    int64_t start = arena->used;
    arena->used += round_up(GUARD_BYTES + bytes + GUARD_BYTES, GUARD_BYTES);
    assert_true(arena->used <= ARENA_BYTES);
    for (int64_t at = start; at < arena->used; at += sizeof(uint64_t))
        memcpy(arena->mirror + at, &(uint64_t){random_bits()}, sizeof(uint64_t));
    return arena->allocation.data + start + GUARD_BYTES;
}

Cells place_cells(Arena *arena, pencil_dtype dtype, const int64_t count[3], const int order[3],
                  Spacing spacing) {
    Cells cells = {.dtype = dtype_as_lanes(dtype)};
    bool loose = spacing != SPACING_DENSE;
    int64_t scalar = scalar_bytes(cells.dtype.scalar), bytes = dtype_bytes(dtype);
    int64_t origin = loose && one_in(2) ? scalar * random_between(0, 63) : 0;
    if (spacing == SPACING_LANES)
        bytes += scalar * random_between(1, 3);
    for (int i = 0; i < 3; i++) {
        int axis = order[i];
        int64_t halo = loose ? random_between(0, count[axis] < 8 ? 1 : 3) : 0;
        cells.box.count[axis] = count[axis];
        cells.stride[axis] = bytes;
        origin += halo * bytes;
        bytes *= count[axis] + 2 * halo;
        if (i == 0 && loose && one_in(3))
            bytes = round_up(bytes, bytes < 64 ? 8 : 1 << random_between(3, 7));
    }
    cells.data = take_random_bytes(arena, origin + bytes) + origin;
    return cells;
}

Cells place_cells_anyhow(Arena *arena, pencil_dtype dtype, const int64_t count[3]) {
    const int *order = PICK(ORDERS);
    return place_cells(arena, dtype, count, order, random_spacing());
}

void random_count(int64_t points, int64_t count[3]) {
    const int *order = PICK(ORDERS);
    for (int i = 0; i < 3; i++) {
        int64_t wanted = random_between(1, 4);
        if (one_in(2)) {
            wanted = 1L << random_between(3, 10);
            wanted += random_between(-1, 1);
        } else if (!one_in(3)) {
            wanted = random_between(1, 200);
        }
        count[order[i]] = min64(wanted, max64(points, 1));
        points /= count[order[i]];
    }
}

char *mirrored(const Arena *arena, const Cells *cells, const int64_t point[3]) {
    return arena->mirror + (cells->data - arena->allocation.data) + point[0] * cells->stride[0] +
           point[1] * cells->stride[1] + point[2] * cells->stride[2];
}

static void transfer(void *to, const void *from, int64_t bytes) {
    assert_ok(device->ops->copy_bytes(device, stream, to, from, bytes));
    assert_ok(device->ops->synchronize(device, stream));
}

void upload_arenas(void) {
    transfer(input.allocation.data, input.mirror, input.used);
    transfer(output.allocation.data, output.mirror, output.used);
}

void assert_as_mirrored(const Arena *arena, const char *what, const Cells *cells) {
    transfer(downloaded, arena->allocation.data, arena->used);
    if (memcmp(downloaded, arena->mirror, (size_t)arena->used) == 0)
        return;
    int64_t at = 0, first = cells->data - arena->allocation.data;
    while (downloaded[at] == arena->mirror[at])
        at++;
    const int64_t *count = cells->box.count, *stride = cells->stride;
    fail_msg("%s into %s of %" PRId64 "x%" PRId64 "x%" PRId64 " with strides %" PRId64 ", %" PRId64
             ", %" PRId64 " at byte %" PRId64 ": its byte %" PRId64 " is %#hhx, not %#hhx",
             what, dtype_name(cells->dtype).text, count[0], count[1], count[2], stride[0],
             stride[1], stride[2], first, at - first, downloaded[at], arena->mirror[at]);
}
