/* Reduces in memory order, and so always in the same order. One loop, specialised for each scalar
   and operation, folds rows of cells into a row of totals. A long row that collapses into one total
   is first folded onto a short row of partial totals, which vectorises and loses less to rounding.
 */
#include "host/host.h"

#include "arithmetic/box_copy.h"
#include "arithmetic/reduction.h"
#include "base/failure.h"

enum {
    TOTAL_BYTES = sizeof(uint64_t),
    PARTIALS = 48, /* a multiple of every number of lanes */
    ROWS_PER_PARTIAL = 1024
};

/* `rows` rows of `count` cells, all folded into the same `count` totals. */
typedef struct {
    const char *cells;
    char *totals;
    int64_t count, stride, total_stride;
    int64_t rows, row_stride;
    pencil_dtype dtype;
    pencil_reduce_op op;
    double scale;
} Fold;

LANE_FUNCTION void fold_lane(pencil_reduce_op op, pencil_scalar scalar, double scale,
                             const char *lane, uint64_t *running) {
    pencil_scalar total = reduction_total(op, scalar);
    uint64_t bits = reduction_scaled(op, scalar, scale, lane_load(scalar, lane));
    uint64_t term = reduction_term(op, scalar, total, bits);
    *running = reduction_combine(op, total, *running, term);
}

LANE_FUNCTION void fold_lanes(pencil_reduce_op op, pencil_scalar scalar, Fold fold) {
    int64_t bytes = lane_bytes(scalar), lanes = fold.dtype.lanes;
    bool dense = fold.stride == lanes * bytes && fold.total_stride == lanes * TOTAL_BYTES;
    for (int64_t row = 0; row < fold.rows; row++) {
        const char *cells = fold.cells + row * fold.row_stride;
        if (dense) {
            for (int64_t i = 0; i < fold.count * lanes; i++)
                fold_lane(op, scalar, fold.scale, cells + i * bytes, (uint64_t *)fold.totals + i);
            continue;
        }
        for (int64_t i = 0; i < fold.count; i++)
            for (int64_t lane = 0; lane < lanes; lane++)
                fold_lane(op, scalar, fold.scale, cells + i * fold.stride + lane * bytes,
                          (uint64_t *)(fold.totals + i * fold.total_stride) + lane);
    }
}

LANE_FUNCTION void fold_scalars(pencil_scalar scalar, Fold fold) {
    switch (fold.op) {
#define CASE(op)                                                                                   \
    case op:                                                                                       \
        fold_lanes(op, scalar, fold);                                                              \
        break;
        CASE(PENCIL_SUM)
        CASE(PENCIL_PROD)
        CASE(PENCIL_MIN)
        CASE(PENCIL_MAX)
        CASE(PENCIL_ABSMAX)
        CASE(PENCIL_MEAN)
        CASE(PENCIL_NORM2)
#undef CASE
    }
}

static void fold_rows(Fold fold) {
    switch (fold.dtype.scalar) {
#define CASE(scalar)                                                                               \
    case scalar:                                                                                   \
        fold_scalars(scalar, fold);                                                                \
        break;
        FOR_EACH_LANE_SCALAR(CASE)
#undef CASE
    default:
        break;
    }
}

/* Folds the start of a row that has one total by way of partial ones. Returns the cells taken. */
static int64_t fold_by_partials(Fold row) {
    int lanes = row.dtype.lanes;
    pencil_scalar total = reduction_total(row.op, row.dtype.scalar);
    uint64_t partials[PARTIALS], identity = reduction_identity(row.op, total);
    for (int i = 0; i < PARTIALS; i++)
        partials[i] = identity;
    Fold spread = row;
    spread.totals = (char *)partials;
    spread.count = PARTIALS / lanes;
    spread.total_stride = (int64_t)lanes * TOTAL_BYTES;
    spread.rows = min64(row.count / spread.count, ROWS_PER_PARTIAL);
    spread.row_stride = spread.count * row.stride;
    fold_rows(spread);
    for (int lane = 0; lane < lanes; lane++) {
        uint64_t joined = identity, *running = (uint64_t *)row.totals + lane;
        for (int i = lane; i < PARTIALS; i += lanes)
            joined = reduction_combine(row.op, total, joined, partials[i]);
        *running = reduction_combine(row.op, total, *running, joined);
    }
    return spread.rows * spread.count;
}

static void fold_row(Fold row) {
    while (row.total_stride == 0 && row.count * row.dtype.lanes >= 2L * PARTIALS) {
        int64_t taken = fold_by_partials(row);
        row.cells += taken * row.stride;
        row.count -= taken;
    }
    fold_rows(row);
}

static pencil_status start_totals(const Cells *totals, pencil_reduce_op op) {
    GridPattern identity = {.pattern.kind = PENCIL_PATTERN_CONSTANT};
    uint64_t bits = reduction_identity(op, totals->dtype.scalar);
    for (size_t lane = 0; lane < PENCIL_MAX_LANES; lane++)
        memcpy(identity.pattern.value + lane * TOTAL_BYTES, &bits, TOTAL_BYTES);
    Cells from_origin = *totals;
    for (int axis = 0; axis < 3; axis++) {
        from_origin.box.start[axis] = 0;
        identity.gdims[axis] = totals->box.count[axis];
    }
    return host_fill(NULL, NULL, &from_origin, &identity);
}

pencil_status host_reduce(UNUSED Device *device, UNUSED Stream stream, const Cells *cells,
                          pencil_reduce_op op, double scale, const bool keep[3],
                          const Cells *totals) {
    TRY(start_totals(totals, op));
    /* Seen as a copy that spreads each total over its cells, the axes come in the cells' order. */
    Cells spread = *totals;
    for (int axis = 0; axis < 3; axis++)
        spread.stride[axis] = keep[axis] ? totals->stride[axis] : 0;
    NormalCopy normal;
    if (!cells_normalize(&spread, cells, &normal))
        return PENCIL_OK;
    const BoxCopy *box = &normal.box;
    Fold row = {.count = box->count[0],
                .stride = box->to_stride[0],
                .total_stride = box->from_stride[0],
                .rows = 1,
                .dtype = cells->dtype,
                .op = op,
                .scale = scale};
    for (int64_t k = 0; k < box->count[2]; k++)
        for (int64_t j = 0; j < box->count[1]; j++) {
            row.cells = cells->data + j * box->to_stride[1] + k * box->to_stride[2];
            row.totals = totals->data + j * box->from_stride[1] + k * box->from_stride[2];
            fold_row(row);
        }
    return PENCIL_OK;
}
