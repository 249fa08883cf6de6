/* Each rank reduces its pencil into its part of the whole result, which holds the identity
   elsewhere. Combining the totals then serves every choice of axes, ranks and empty pencils. */
#include "elements/dtype.h"
#include "operations/reduce.h"
#include "reducer.h"
#include "script/totals.h"

#include <math.h>
#include <string.h>

/* Squares of f64 overflow from 2^512 on, and lose digits below 2^-511. Where a norm shows that this
   may have happened, it is taken again of the values times a power of two, which is exact. */
static const double NORM_SCALES[] = {0x1p-600, 0x1p600};

typedef struct {
    Reducer reducer;
    const pencil_field *to; /* or NULL */
    Cells shape;            /* of the whole result, without its address */
    int64_t count;          /* its scalars; any further totals are their tallies: see Formula */
    Totals totals;
    const Operand *norms; /* on the host: where the first norms wait while others are taken */
} Joining;

static Cells part_of(const Joining *joining, Box box) {
    Cells part = joining->shape;
    part.box = box;
    part.data = joining->totals.on_device->data;
    for (int dim = 0; dim < 3 && volume(box.count) > 0; dim++)
        part.data += box.start[dim] * part.stride[dim];
    return part;
}

/* The totals to which this rank contributes. */
static Box own_totals(const Joining *joining) {
    const pencil_reduction *reduction = &joining->reducer.reduction;
    Box owned = joining->reducer.field->layout.owned, mine;
    for (int dim = 0; dim < 3; dim++) {
        mine.start[dim] = reduction->keep[dim] ? owned.start[dim] : 0;
        mine.count[dim] = reduction->keep[dim] ? owned.count[dim] : 1;
    }
    if (reduction->per_rank)
        mine.start[0] = joining->reducer.field->context->team.rank;
    return mine;
}

static pencil_status reduce_pencil(const void *state, Execution *run) {
    const Joining *joining = state;
    Cells mine = part_of(joining, own_totals(joining));
    if (joining->reducer.pass || volume(mine.box.count) < volume(joining->shape.box.count))
        TRY(reducer_clear(&joining->reducer, joining->totals.on_device->data, joining->totals.count,
                          run));
    return reducer_run(&joining->reducer, &mine, run);
}

static int64_t points_reduced(const Joining *joining, int64_t element) {
    const pencil_field *field = joining->reducer.field;
    const pencil_reduction *reduction = &joining->reducer.reduction;
    if (reduction->per_rank)
        return volume(
            field_layout(&field->grid, &field->settings, (int)(element % field->context->team.size))
                .owned.count);
    int64_t points = 1;
    for (int dim = 0; dim < 3; dim++)
        points *= reduction->keep[dim] ? 1 : field->grid.gdims[dim];
    return points;
}

/* Where all values were NaN, so is the result. */
static void finish_by_tallies(pencil_reduce_op op, double *values, int64_t count) {
    const double *tallies = values + count;
    for (int64_t i = 0; i < count; i++)
        if (op == PENCIL_MEAN ? tallies[i] == 0 : tallies[i] != 1)
            values[i] = NAN;
        else if (op == PENCIL_MEAN)
            values[i] /= tallies[i];
}

static void finish_on_host(const Joining *joining, Execution *run) {
    totals_combine_to_host(&joining->totals, run);
    const pencil_reduction *reduction = &joining->reducer.reduction;
    double *values = (double *)joining->totals.on_host->data;
    int64_t count = joining->count,
            alike = reduction->per_rank ? joining->shape.dtype.lanes : count;
    if (joining->totals.count > count)
        finish_by_tallies(reduction->op, values, count);
    else if (needs_finishing(reduction->op))
        for (int64_t first = 0; first < count; first += alike)
            finish_totals(reduction->op, values + first, alike,
                          points_reduced(joining, first / alike));
}

/* False if some norm is extreme, which only the host can mend. */
static bool finish_on_gpu(const Joining *joining, Execution *run) {
    const Totals *totals = &joining->totals;
    bool *is_extreme = (bool *)totals->on_host->data;
    totals_combine_on_device(totals, run);
    if (!needs_finishing(joining->reducer.reduction.op))
        return true;
    outcome_note(&run->outcome, DEVICE_CALL(run->context, finish_totals, run->stream,
                                            (double *)totals->on_device->data, totals->count,
                                            joining->reducer.reduction.op,
                                            points_reduced(joining, 0), is_extreme));
    if (!totals->steers)
        return true;
    outcome_note(&run->outcome, DEVICE_CALL(run->context, synchronize, run->stream));
    return !*is_extreme;
}

static bool needs_scale(double norm, double scale) {
    return scale < 1 ? isinf(norm) : norm < SMALLEST_SOUND_NORM;
}

/* Every rank has the same norms, and so decides alike. */
static void mend_norms(Joining scaled, Execution *run) {
    int64_t count = scaled.totals.count;
    double *latest = (double *)scaled.totals.on_host->data, *norms = (double *)scaled.norms->data;
    memcpy(norms, latest, count * sizeof *norms);
    for (int j = 0; j < 2; j++) {
        scaled.reducer.scale = NORM_SCALES[j];
        bool is_needed = false;
        for (int64_t i = 0; i < count; i++)
            is_needed |= needs_scale(norms[i], scaled.reducer.scale);
        if (!is_needed)
            continue;
        execute_locally(reduce_pencil, &scaled, run);
        finish_on_host(&scaled, run);
        for (int64_t i = 0; i < count; i++)
            if (needs_scale(norms[i], scaled.reducer.scale))
                norms[i] = latest[i] / scaled.reducer.scale;
    }
    memcpy(latest, norms, count * sizeof *norms);
}

static pencil_status combine(const void *state, Execution *run) {
    const Joining *joining = state;
    const Totals *totals = &joining->totals;
    if (joining->to && !joining->reducer.reduction.per_rank && totals->count == joining->count &&
        totals_stay_on_gpu(totals)) {
        if (finish_on_gpu(joining, run))
            return PENCIL_OK;
        execute_locally(reduce_pencil, joining, run);
    }
    finish_on_host(joining, run);
    if (totals->steers)
        mend_norms(*joining, run);
    return joining->to ? totals_upload(totals, run) : PENCIL_OK;
}

static pencil_status hand_over(const void *state, Execution *run) {
    const Joining *joining = state;
    void *wanted = ((const Reduce *)run->arguments)->values;
    if (wanted)
        memcpy(wanted, joining->totals.on_host->data, joining->count * sizeof(double));
    if (!joining->to)
        return PENCIL_OK;
    Box owned = joining->to->layout.owned;
    Cells part = part_of(joining, owned), cells = field_cells(joining->to, owned);
    return DEVICE_CALL(run->context, convert, run->stream, &part, &cells);
}

/* The results of a list follow each other, whichever axis they have in `to`. */
static pencil_status reserve_totals(Script *script, const Reduce *reduce, Joining *joining) {
    const pencil_field *field = joining->reducer.field;
    const pencil_reduction *reduction = &reduce->reduction;
    Cells *shape = &joining->shape;
    shape->dtype = dtype_as_lanes(dtype_reduced(field->settings.dtype, reduction->op));
    reduction_shape(&field->grid, reduction, reduce->listed, shape->box.count);
    int64_t bytes = dtype_bytes(shape->dtype);
    for (int i = 0, last = reduction_list_axis(reduction); i < 3; i++) {
        int dim = i == 2 ? last : i + (i >= last);
        shape->stride[dim] = bytes;
        if (__builtin_mul_overflow(bytes, shape->box.count[dim], &bytes) || bytes > INT64_MAX / 2)
            return FAIL_PARAM("axes",
                              "the result would take more than 2^62 bytes; reduce more axes");
    }
    joining->count = bytes / scalar_bytes(shape->dtype.scalar);
    joining->totals =
        (Totals){.scalar = shape->dtype.scalar,
                 .op = combining_op(reduction->op),
                 .count = joining->count * (1 + reduce->evaluator.formula.has_tallies),
                 .steers = may_need_scale(&joining->reducer),
                 .may_lie_on_host =
                     !reduce->is_expression && (!joining->to || script->context->team.size > 1)};
    TRY(totals_reserve(script, &joining->totals));
    Workspace on_host = script->context->device->is_cuda ? WORKSPACE_PINNED_ROOM : WORKSPACE_ROOM;
    return script_room(script, on_host, joining->totals.steers ? bytes : 0, &joining->norms);
}

pencil_status write_whole_reduction(Script *script, const Reduce *reduce, Reducer reducer) {
    Joining blank = {.reducer = reducer, .to = script->out}, *joining;
    TRY(SCRIPT_KEEP(script, blank, &joining));
    TRY(reserve_totals(script, reduce, joining));
    int64_t list_stride = joining->shape.stride[reduction_list_axis(&reduce->reduction)];
    TRY(reducer_prepare(script, reduce, &joining->shape, list_stride, &joining->reducer));
    TRY(script_work(script, reduce_pencil, joining, NULL, NULL));
    TRY(script_meeting(script, combine, joining));
    return script_work(script, hand_over, joining, NULL, NULL);
}
