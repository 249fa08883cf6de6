/* The memory that a copy may touch. A peer's pencil may end at the end of its mapping, so it must
   not read a byte too many. */
#include "groups.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ROOM = 6 << 20, FENCE = 64 << 10 };

static void copy_at_the_fences(Device *copier, const char *from, char *to, int bytes) {
    const int *from_order = PICK(ORDERS), *to_order = PICK(ORDERS);
    BoxCopy box = {.to = to};
    box.count[from_order[0]] = random_between(1, 140);
    box.count[from_order[1]] = random_between(1, 20);
    box.count[from_order[2]] = random_between(1, 3);
    if (bytes <= 3 && one_in(4)) { /* planes so far apart that their rows are gathered */
        box.count[from_order[1]] = random_between(100, 160);
        box.count[from_order[2]] = 256 / bytes + 1;
    }
    for (int64_t i = 0, from_stride = bytes, to_stride = bytes; i < 3; i++) {
        box.from_stride[from_order[i]] = from_stride;
        box.to_stride[to_order[i]] = to_stride;
        from_stride *= box.count[from_order[i]];
        to_stride *= box.count[to_order[i]];
    }
    int64_t size = volume(box.count) * bytes;
    box.from = one_in(4) ? from : from + ROOM - size;
    memset(to, 0, (size_t)size);
    assert_ok(host_copy_boxes(copier, NULL, &box, 1, bytes));
    assert_null(memchr(to, 0, (size_t)size));
}

TEST(copies_read_nothing_beyond_the_source) {
    static const char *const LEVELS[] = {"portable", "avx2", "avx512"};
    static const int SIZES[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128};
    static char to[ROOM];
    char *fenced = mmap(NULL, FENCE + ROOM + FENCE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(fenced + FENCE, ROOM, PROT_READ | PROT_WRITE), 0);
    memset(fenced + FENCE, 1, ROOM);
    for (int level = 0; level < LENGTH(LEVELS); level++) {
        Device *copier;
        setenv("PENCIL_SIMD", LEVELS[level], 1);
        assert_ok(host_device_open(&copier));
        for (int trial = 0; trial < 200 * LENGTH(SIZES); trial++) {
            ((HostDevice *)copier)->streaming_bytes = one_in(2) ? 0 : ROOM;
            copy_at_the_fences(copier, fenced + FENCE, to, SIZES[trial % LENGTH(SIZES)]);
        }
        copier->ops->close(copier);
    }
    munmap(fenced, FENCE + ROOM + FENCE);
}

static void *transpose_bytes(void *box) {
    return host_copy_boxes(device, NULL, box, 1, 1) == PENCIL_OK ? box : NULL;
}

/* A solver may call from any thread, and some runtimes give theirs little. */
TEST(a_transposition_fits_a_small_stack) {
    enum { SIDE = 600, STACK = 192 << 10, GUARD = 4 << 20 };
    static char from[SIDE][SIDE], to[SIDE][SIDE];
    from[SIDE - 1][7] = 1;
    BoxCopy box = {from[0], to[0], {SIDE, SIDE, 1}, {1, SIDE}, {SIDE, 1}, false, false};
    pthread_attr_t small;
    pthread_t thread;
    void *done;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK);
    pthread_attr_setguardsize(&small, GUARD);
    assert_int_equal(pthread_create(&thread, &small, transpose_bytes, &box), 0);
    pthread_join(thread, &done);
    pthread_attr_destroy(&small);
    assert_non_null(done);
    assert_int_equal(to[7][SIDE - 1], 1);
}

int run_bounds_tests(void) {
    const struct CMUnitTest bounds[] = {SEEDED_TEST(copies_read_nothing_beyond_the_source),
                                        cmocka_unit_test(a_transposition_fits_a_small_stack)};
    return cmocka_run_group_tests(bounds, NULL, NULL);
}
