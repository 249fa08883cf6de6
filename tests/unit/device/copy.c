#include "fixture.h"

#include <stdio.h>
#include <string.h>

enum { MAX_BOXES = 700 };

static const pencil_dtype MAIN_DTYPES[] = {{PENCIL_U8, 1},  {PENCIL_F16, 1},  {PENCIL_F32, 1},
                                           {PENCIL_F64, 1}, {PENCIL_C128, 1}, {PENCIL_C64, 1},
                                           {PENCIL_F32, 3}, {PENCIL_F64, 16}};

static struct {
    Cells from[MAX_BOXES], to[MAX_BOXES];
    int count;
    bool are_remote;
} batch;

static void start_batch(void) {
    clear_arenas();
    batch.count = 0;
    batch.are_remote = one_in(3);
}

static void add_box(Cells from, Cells to) {
    assert_true(batch.count < MAX_BOXES);
    batch.from[batch.count] = from;
    batch.to[batch.count++] = to;
}

static void copy_naively(const Cells *from, const Cells *to) {
    size_t bytes = (size_t)dtype_bytes(to->dtype);
    int64_t point[3];
    for (point[2] = 0; point[2] < to->box.count[2]; point[2]++)
        for (point[1] = 0; point[1] < to->box.count[1]; point[1]++)
            for (point[0] = 0; point[0] < to->box.count[0]; point[0]++)
                memcpy(mirrored(&output, to, point), mirrored(&input, from, point), bytes);
}

static void check_batch(void) {
    static BoxCopy boxes[MAX_BOXES];
    upload_arenas();
    for (int i = 0; i < batch.count; i++) {
        const Cells *from = &batch.from[i], *to = &batch.to[i];
        boxes[i] = (BoxCopy){.from = from->data,
                             .to = to->data,
                             .is_remote = batch.are_remote && i % 3 != 1,
                             .is_one_of_many = one_in(8)};
        memcpy(boxes[i].count, to->box.count, sizeof boxes[i].count);
        memcpy(boxes[i].from_stride, from->stride, sizeof from->stride);
        memcpy(boxes[i].to_stride, to->stride, sizeof to->stride);
        copy_naively(from, to);
    }
    int bytes = dtype_bytes(batch.to[0].dtype);
    assert_ok(device->ops->copy_boxes(device, stream, boxes, batch.count, bytes));
    char what[128];
    const int64_t *stride = batch.from[0].stride;
    snprintf(what, sizeof what, "%d %s boxes, the first from strides %ld, %ld, %ld", batch.count,
             batch.are_remote ? "remote" : "local", (long)stride[0], (long)stride[1],
             (long)stride[2]);
    assert_as_mirrored(&output, what, &batch.to[0]);
}

/* Divides `to` along `axis` among sources of their own, as a transpose does among peers. */
static void add_peers(Cells to, int axis, int peers, const int order[3], Spacing spacing) {
    int64_t points = to.box.count[axis];
    int first = (int)random_between(0, peers - 1);
    for (int i = 0; i < peers; i++) {
        int peer = (first + i) % peers;
        int64_t start = points * peer / peers;
        Cells part = to;
        part.data += start * to.stride[axis];
        part.box.count[axis] = points * (peer + 1) / peers - start;
        add_box(place_cells(&input, to.dtype, part.box.count, order, spacing), part);
    }
}

static void add_random_box(pencil_dtype dtype, int64_t bytes) {
    int64_t count[3];
    random_count(bytes / dtype_bytes(dtype), count);
    if (one_in(30))
        count[random_between(0, 2)] = 0;
    Cells from = place_cells_anyhow(&input, dtype, count);
    add_box(from, place_cells_anyhow(&output, dtype, count));
}

TEST(copies_every_type) {
    for (int trial = 0; trial < 12 * DTYPE_COUNT; trial++) {
        start_batch();
        add_random_box(dtype_at(trial % DTYPE_COUNT), 40000);
        check_batch();
    }
}

TEST(copies_between_all_orders) {
    for (int type = 0; type < LENGTH(MAIN_DTYPES); type++)
        for (int pair = 0; pair < 36; pair++) {
            pencil_dtype dtype = MAIN_DTYPES[type];
            const int *from_order = ORDERS[pair / 6], *to_order = ORDERS[pair % 6];
            int64_t side = max64(6, 64 / dtype_bytes(dtype)), count[3] = {3, 3, 3};
            count[from_order[0]] = random_between(side, 4 * side);
            count[to_order[0]] = random_between(side, 14 * side);
            start_batch();
            Cells from = place_cells(&input, dtype, count, from_order, random_spacing());
            add_box(from, place_cells(&output, dtype, count, to_order, random_spacing()));
            check_batch();
        }
}

TEST(copies_from_peers_into_one_array) {
    for (int trial = 0; trial < 400; trial++) {
        pencil_dtype dtype = trial % 4 ? PICK(MAIN_DTYPES) : dtype_at(trial / 4 % DTYPE_COUNT);
        int64_t count[3];
        random_count(120000 / dtype_bytes(dtype), count);
        const int *to_order = PICK(ORDERS), *from_order = PICK(ORDERS);
        int axis = one_in(2) ? to_order[0] : (int)random_between(0, 2);
        int peers = (int)random_between(2, 5);
        start_batch();
        Cells to = place_cells(&output, dtype, count, to_order, random_spacing());
        add_peers(to, axis, peers, from_order, random_spacing());
        check_batch();
    }
}

/* Sides that end anywhere in a word, with several tiles and strips along each, and a few planes. */
TEST(permutes_small_elements_at_any_alignment) {
    static const pencil_dtype SMALL[] = {{PENCIL_U8, 1}, {PENCIL_F16, 1}, {PENCIL_U8, 1},
                                         {PENCIL_U8, 2}, {PENCIL_U8, 3},  {PENCIL_F16, 3}};
    for (int trial = 0; trial < 12 * LENGTH(SMALL); trial++) {
        const int *from_order = PICK(ORDERS), *to_order = PICK(ORDERS);
        while (to_order[0] == from_order[0])
            to_order = PICK(ORDERS);
        int peers = (int)random_between(1, 3);
        int64_t planes = random_between(1, 3), count[3] = {planes, planes, planes};
        count[from_order[0]] = random_between(32, 280);
        count[to_order[0]] = random_between(32L * peers, 800);
        start_batch();
        Cells to = place_cells(&output, SMALL[trial % LENGTH(SMALL)], count, to_order,
                               one_in(2) ? SPACING_HALOS : SPACING_DENSE);
        add_peers(to, to_order[0], peers, from_order, one_in(2) ? SPACING_HALOS : SPACING_DENSE);
        check_batch();
    }
}

/* The way back from axis-contiguous pencils: source rows lie planes apart, and each destination row
   ends where the next begins, mostly within a cache line. */
TEST(permutes_distant_rows_into_touching_ones) {
    static const int FROM_ORDER[3] = {1, 2, 0}, TO_ORDER[3] = {0, 1, 2};
    static const pencil_dtype TYPES[] = {{PENCIL_U8, 1},  {PENCIL_F16, 1}, {PENCIL_U8, 3},
                                         {PENCIL_F16, 3}, {PENCIL_F64, 1}, {PENCIL_F32, 11}};
    for (int trial = 0; trial < 3 * LENGTH(TYPES); trial++) {
        pencil_dtype dtype = TYPES[trial % LENGTH(TYPES)];
        int64_t count[3] = {ceil_div(random_between(256, 900), dtype_bytes(dtype)) + 2,
                            random_between(20, 600)};
        count[2] = ceil_div(9000, count[1] * dtype_bytes(dtype)) + 1;
        start_batch();
        Cells to = place_cells(&output, dtype, count, TO_ORDER, SPACING_DENSE);
        add_peers(to, 0, (int)random_between(1, 3), FROM_ORDER,
                  one_in(2) ? SPACING_HALOS : SPACING_DENSE);
        check_batch();
    }
}

TEST(copies_many_unlike_boxes_at_once) {
    static const int COUNTS[] = {2, 26, 31, 32, 33, 64, 65, 129, MAX_BOXES};
    for (int i = 0; i < LENGTH(COUNTS); i++) {
        pencil_dtype dtype = MAIN_DTYPES[i % LENGTH(MAIN_DTYPES)];
        start_batch();
        while (batch.count < COUNTS[i])
            add_random_box(dtype, one_in(20) ? 30000 : 600);
        check_batch();
    }
    assert_ok(device->ops->copy_boxes(device, stream, NULL, 0, 8));
}

/* One box per lane, between planes of scalars and whole elements, in either direction. */
TEST(copies_planar_lanes) {
    for (int trial = 0; trial < 2 * DTYPE_COUNT; trial++) {
        pencil_dtype dtype = dtype_as_lanes(dtype_at(trial / 2)), scalar = {dtype.scalar, 1};
        bool gathers = trial % 2;
        int64_t count[3];
        random_count(40000 / dtype_bytes(dtype), count);
        start_batch();
        Cells lane = place_cells_anyhow(gathers ? &output : &input, dtype, count);
        lane.dtype = scalar;
        for (int i = 0; i < dtype.lanes; i++, lane.data += dtype_bytes(scalar)) {
            Cells plane = place_cells_anyhow(gathers ? &input : &output, scalar, count);
            add_box(gathers ? plane : lane, gathers ? lane : plane);
        }
        check_batch();
    }
}

TEST(copies_from_a_stride_of_zero) {
    for (int trial = 0; trial < 60; trial++) {
        start_batch();
        add_random_box(PICK(MAIN_DTYPES), 40000);
        batch.from[0].stride[trial % 3] = 0;
        check_batch();
    }
}

/* Of about 8 MiB, which is past every threshold for a large copy, and many tiles on each axis. */
TEST(copies_large_arrays) {
    for (int trial = 0; trial < 3 * LENGTH(MAIN_DTYPES); trial++) {
        pencil_dtype dtype = MAIN_DTYPES[trial / 3];
        bool odd = trial % 2;
        int64_t side = dtype_bytes(dtype) > 16 ? 128 : dtype_bytes(dtype) > 4 ? 320 : 1152;
        const int *from_order = ORDERS[trial % 3];
        int64_t count[3] = {side + odd, 0, 0};
        int across = from_order[0] == 0 ? 1 : from_order[0];
        count[across] = (one_in(2) ? 512 : side) - odd;
        count[3 - across] = ceil_div(8 << 20, count[0] * count[across] * dtype_bytes(dtype));
        Spacing spacing = odd && one_in(2) ? SPACING_HALOS : SPACING_DENSE;
        start_batch();
        Cells to = place_cells(&output, dtype, count, ORDERS[0], spacing);
        add_peers(to, one_in(4) ? across : 0, (int)random_between(1, 3), from_order, spacing);
        check_batch();
    }
}

int run_copy_tests(void) {
    const struct CMUnitTest copies[] = {
        SEEDED_TEST(copies_every_type),
        SEEDED_TEST(copies_between_all_orders),
        SEEDED_TEST(copies_from_peers_into_one_array),
        SEEDED_TEST(permutes_small_elements_at_any_alignment),
        SEEDED_TEST(permutes_distant_rows_into_touching_ones),
        SEEDED_TEST(copies_many_unlike_boxes_at_once),
        SEEDED_TEST(copies_planar_lanes),
        SEEDED_TEST(copies_from_a_stride_of_zero),
        SEEDED_TEST(copies_large_arrays),
    };
    return cmocka_run_group_tests(copies, NULL, NULL);
}
