/* Inputs are chosen so that every order of summing or multiplying is exact, and so the totals can
   be compared bit for bit. */
#include "base/names.h"
#include "fixture.h"
#include "reference.h"

#include <math.h>
#include <string.h>

enum { OPS = PENCIL_NORM2 + 1, SCALARS = PENCIL_F64 + 1, TOTAL_BYTES = 8 };

typedef struct {
    Cells cells, totals;
    pencil_reduce_op op;
    bool keep[3];
} Case;

static Case place_case(pencil_dtype dtype, pencil_reduce_op op, int kept, const int64_t count[3]) {
    Case reduction = {.op = op, .keep = {kept & 1, kept & 2, kept & 4}};
    int64_t shape[3];
    for (int axis = 0; axis < 3; axis++)
        shape[axis] = reduction.keep[axis] ? count[axis] : 1;
    clear_arenas();
    reduction.cells = place_cells_anyhow(&input, dtype, count);
    reduction.totals = place_cells_anyhow(&output, dtype_reduced(dtype, op), shape);
    reduction.cells.box.start[2] = 9;
    return reduction;
}

/* Lane `n % lanes` of the point numbered `n / lanes`, or of that point's total. */
static char *nth_lane(const Case *reduction, const Cells *of, int64_t n, bool of_total) {
    int64_t point[3];
    nth_point(of->box.count, n / of->dtype.lanes, point);
    for (int axis = 0; of_total && axis < 3; axis++)
        point[axis] *= reduction->keep[axis];
    const Cells *in = of_total ? &reduction->totals : of;
    return mirrored(of_total ? &output : &input, in, point) +
           n % of->dtype.lanes * scalar_bytes(in->dtype.scalar);
}

static int64_t lane_count(const Cells *cells) {
    return volume(cells->box.count) * cells->dtype.lanes;
}

static void choose_exact_values(const Case *reduction) {
    const Cells *cells = &reduction->cells;
    pencil_scalar scalar = cells->dtype.scalar;
    bool real_total = reduction->totals.dtype.scalar == PENCIL_F64;
    for (int64_t n = 0; n < lane_count(cells); n++) {
        char *lane = nth_lane(reduction, cells, n, false);
        long double sign = one_in(2) ? 1 : -1;
        if (real_total && reduction->op == PENCIL_PROD)
            write_scalar(scalar, lane, ldexpl(sign, one_in(9) ? (int)random_between(-1, 1) : 0));
        else if (real_total)
            write_scalar(scalar, lane, sign * random_between(1, 2000) / 8);
        else if (reduction->op == PENCIL_PROD)
            *lane |= 1; /* or the product would soon wrap to 0 */
    }
}

static void expect_step(pencil_reduce_op op, pencil_scalar scalar, char *total, long double value) {
    long double so_far = read_scalar(scalar, total);
    if (op == PENCIL_MIN || op == PENCIL_MAX || op == PENCIL_ABSMAX)
        write_scalar(scalar, total,
                     op == PENCIL_MIN ? fminl(so_far, value)
                                      : fmaxl(so_far, op == PENCIL_MAX ? value : fabsl(value)));
    else if (scalar != PENCIL_F64)
        write_wrapped(scalar, total,
                      op == PENCIL_SUM ? wrapped(so_far) + wrapped(value)
                                       : wrapped(so_far) * wrapped(value));
    else if (op == PENCIL_PROD)
        write_scalar(scalar, total, so_far * value);
    else
        write_scalar(scalar, total, so_far + (op == PENCIL_NORM2 ? value * value : value));
}

static void check_case(const Case *reduction) {
    static const long double IDENTITIES[OPS] = {
        [PENCIL_PROD] = 1, [PENCIL_MIN] = INFINITY, [PENCIL_MAX] = -INFINITY};
    const Cells *cells = &reduction->cells, *totals = &reduction->totals;
    choose_exact_values(reduction);
    upload_arenas();
    for (int64_t n = 0; n < lane_count(totals); n++)
        write_scalar(totals->dtype.scalar, nth_lane(reduction, totals, n, true),
                     IDENTITIES[reduction->op]);
    for (int64_t n = 0; n < lane_count(cells); n++)
        expect_step(reduction->op, totals->dtype.scalar, nth_lane(reduction, cells, n, true),
                    read_scalar(cells->dtype.scalar, nth_lane(reduction, cells, n, false)));
    assert_ok(
        device->ops->reduce(device, stream, cells, reduction->op, 1, reduction->keep, totals));
    assert_as_mirrored(&output, REDUCE_OP_NAMES[reduction->op], totals);
}

TEST(reduces_every_type_by_every_operation) {
    for (int trial = 0; trial < 2 * OPS * DTYPE_COUNT; trial++) {
        pencil_dtype dtype = dtype_as_lanes(dtype_at(trial / OPS % DTYPE_COUNT));
        int64_t count[3];
        random_count(3000 / dtype.lanes, count);
        Case reduction = place_case(dtype, trial % OPS, (int)random_between(0, 6), count);
        check_case(&reduction);
    }
}

TEST(reduces_large_boxes_along_any_axes) {
    static const pencil_dtype DTYPES[] = {{PENCIL_F64, 1}, {PENCIL_F32, 3}, {PENCIL_U8, 1}};
    for (int trial = 0; trial < 14; trial++) {
        Case reduction = place_case(DTYPES[trial % 3], trial < 7 ? PENCIL_SUM : PENCIL_MAX,
                                    trial % 7, (int64_t[3]){131, 32, 67});
        check_case(&reduction);
    }
}

/* Rows that begin and end anywhere in a word, and are long enough for whole handfuls of words. */
TEST(reduces_small_scalars_at_any_alignment) {
    static const pencil_scalar SMALL[] = {PENCIL_I8,  PENCIL_U8,  PENCIL_I16,
                                          PENCIL_U16, PENCIL_F16, PENCIL_F32};
    for (int trial = 0; trial < 4 * OPS * LENGTH(SMALL); trial++) {
        pencil_dtype dtype = {SMALL[trial / OPS % LENGTH(SMALL)], 1};
        int64_t count[3] = {random_between(9, 140), random_between(8, 20), random_between(1, 3)};
        if (one_in(3))
            count[trial % 2] = random_between(57, trial % 2 ? 100 : 700); /* several stretches */
        if (one_in(3))
            count[0] = round_up(count[0], 8);
        Case reduction = place_case(dtype, trial % OPS, (int)random_between(0, 6), count);
        reduction.cells =
            place_cells(&input, dtype, count, ORDERS[0], one_in(2) ? SPACING_HALOS : SPACING_DENSE);
        check_case(&reduction);
    }
}

TEST(reduces_an_empty_box_to_the_identity) {
    for (int trial = 0; trial < OPS * SCALARS; trial++) {
        Case reduction = place_case((pencil_dtype){trial / OPS, 2}, trial % OPS,
                                    (int)random_between(0, 6), (int64_t[3]){3, 0, 5});
        check_case(&reduction);
    }
}

static void reduce_to_host(const Case *reduction, double totals[2]) {
    const DeviceOps *ops = device->ops;
    assert_ok(ops->reduce(device, stream, &reduction->cells, reduction->op, 1, reduction->keep,
                          &reduction->totals));
    assert_ok(ops->copy_bytes(device, stream, totals, reduction->totals.data, 2L * TOTAL_BYTES));
    assert_ok(ops->synchronize(device, stream));
}

TEST(reduces_a_nan_to_nan_in_its_lane_only) {
    for (int trial = 0; trial < 9 * OPS; trial++) {
        pencil_dtype dtype = {PENCIL_F16 + trial / OPS % 3, 2};
        int64_t count[3];
        random_count(5000, count);
        Case reduction = place_case(dtype, trial % OPS, 0, count);
        choose_exact_values(&reduction);
        int64_t last = volume(count) - 1, places[] = {0, last, random_between(0, last)};
        write_scalar(dtype.scalar,
                     nth_lane(&reduction, &reduction.cells, 2 * places[trial / OPS / 3], false),
                     NAN);
        upload_arenas();
        double totals[2];
        reduce_to_host(&reduction, totals);
        assert_true(isnan(totals[0]) && !isnan(totals[1]));
    }
}

TEST(reduces_inexact_sums_closely_and_repeatably) {
    Case reduction =
        place_case((pencil_dtype){PENCIL_F64, 2}, PENCIL_SUM, 0, (int64_t[3]){100, 90, 50});
    long double sums[2] = {0};
    for (int64_t n = 0; n < lane_count(&reduction.cells); n++) {
        double value = (double)random_bits() * 0x1p-64;
        write_scalar(PENCIL_F64, nth_lane(&reduction, &reduction.cells, n, false), value);
        sums[n % 2] += value;
    }
    upload_arenas();
    double first[2], second[2];
    reduce_to_host(&reduction, first);
    reduce_to_host(&reduction, second);
    assert_memory_equal(first, second, sizeof first);
    assert_true(fabsl(first[0] / sums[0] - 1) < 1e-13 && fabsl(first[1] / sums[1] - 1) < 1e-13);
}

/* The totals count up from 0, which is an extreme norm, or from 1. */
TEST(finishes_means_and_norms) {
    enum { TERMS = 7 };
    if (!device->is_cuda)
        skip();
    Allocation flag;
    assert_ok(device->ops->allocate(device, ALLOCATE_PINNED, sizeof(bool), &flag));
    for (int trial = 0; trial < 8; trial++) {
        pencil_reduce_op op = trial % 2 ? PENCIL_NORM2 : PENCIL_MEAN;
        int64_t count[3] = {random_between(1, 700), 1, 1}, least = trial / 2 % 2;
        clear_arenas();
        Cells totals =
            place_cells(&output, (pencil_dtype){PENCIL_F64, 1}, count, ORDERS[0], SPACING_DENSE);
        double *values = (double *)mirrored(&output, &totals, (int64_t[3]){0});
        for (int64_t i = 0; i < count[0]; i++)
            values[i] = (double)((least + i) * (op == PENCIL_NORM2 ? least + i : TERMS));
        upload_arenas();
        for (int64_t i = 0; i < count[0]; i++)
            values[i] = (double)(least + i);
        assert_ok(device->ops->finish_totals(device, stream, (double *)totals.data, count[0], op,
                                             TERMS, (bool *)flag.data));
        assert_as_mirrored(&output, REDUCE_OP_NAMES[op], &totals);
        assert_int_equal(*(bool *)flag.data, op == PENCIL_NORM2 && least == 0);
    }
    device->ops->release(device, &flag);
}

int run_reduce_tests(void) {
    const struct CMUnitTest reductions[] = {
        SEEDED_TEST(reduces_every_type_by_every_operation),
        SEEDED_TEST(reduces_large_boxes_along_any_axes),
        SEEDED_TEST(reduces_small_scalars_at_any_alignment),
        SEEDED_TEST(reduces_an_empty_box_to_the_identity),
        SEEDED_TEST(reduces_a_nan_to_nan_in_its_lane_only),
        SEEDED_TEST(reduces_inexact_sums_closely_and_repeatably),
        SEEDED_TEST(finishes_means_and_norms),
    };
    return cmocka_run_group_tests(reductions, NULL, NULL);
}
