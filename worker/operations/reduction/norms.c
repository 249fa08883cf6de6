#include "reducer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Squares of f64 overflow from 2^512 on, and lose digits below 2^-511. Where a norm shows that this
   may have happened, it is taken again of the values times a power of two, which is exact. */
static const double NORM_SCALES[] = {0x1p-600, 0x1p600};

static bool needs_scale(double norm, double scale) {
    return scale < 1 ? isinf(norm) : norm < SMALLEST_SOUND_NORM;
}

/* Zeros and infinities are far more common than such values, and their greatest magnitude tells
   them apart. */
static pencil_status find_unsound_norms(Reducer reducer, const double *norms, bool needed[2]) {
    pencil_reduction reduction = *reducer.reduction;
    reduction.op = PENCIL_ABSMAX;
    reducer.reduction = &reduction;
    reducer.combination.op = PENCIL_MAX;
    reducer.uses_nccl = false;
    TRY(reducer_compute(&reducer));
    const double *greatest = (double *)reducer.values;
    for (int64_t i = 0; i < reducer.combination.count; i++)
        for (int j = 0; j < 2; j++)
            needed[j] |=
                needs_scale(norms[i], NORM_SCALES[j]) && greatest[i] > 0 && isfinite(greatest[i]);
    return PENCIL_OK;
}

static pencil_status retake_norms(Reducer reducer, double *norms, double *ms) {
    pencil_context *context = reducer.context;
    bool needed[2] = {false, false};
    TRY(find_unsound_norms(reducer, norms, needed));
    *ms += context->report.ms;
    Evaluator lanes = {0};
    pencil_status status = PENCIL_OK;
    if (!reducer.evaluator && (needed[0] || needed[1])) {
        reducer.evaluator = &lanes;
        status = team_object(&context->team, evaluator_of_lanes(&lanes, reducer.field));
        if (status == PENCIL_OK)
            status = evaluator_gather(&lanes, NULL, SINK_REDUCE, PENCIL_BLOCKING);
    }
    for (int j = 0; j < 2 && status == PENCIL_OK; j++) {
        if (!needed[j])
            continue;
        reducer.scale = NORM_SCALES[j];
        status = reducer_compute(&reducer);
        *ms += context->report.ms;
        for (int64_t i = 0; i < reducer.combination.count; i++)
            if (needs_scale(norms[i], reducer.scale))
                norms[i] = ((double *)reducer.values)[i] / reducer.scale;
    }
    evaluator_close(&lanes);
    return status;
}

/* Every rank has the same values, and so decides alike. */
pencil_status reducer_mend_norms(Reducer *reducer) {
    pencil_context *context = reducer->context;
    if (reducer->stays_on_gpu) {
        if (!*(bool *)reducer->values)
            return PENCIL_OK;
        reducer->stays_on_gpu = false;
        TRY(complete(context, reducer_copy(reducer, reducer->values, reducer->totals.data)));
    }
    bool is_suspect = false;
    for (int64_t i = 0; i < reducer->combination.count; i++)
        for (int j = 0; j < 2; j++)
            is_suspect |= needs_scale(((double *)reducer->values)[i], NORM_SCALES[j]);
    if (!is_suspect)
        return PENCIL_OK;
    pencil_status status;
    double *norms = team_calloc(&context->team, reducer->bytes, 1, &status);
    if (!norms)
        return status;
    pencil_report report = context->report;
    memcpy(norms, reducer->values, reducer->bytes);
    status = retake_norms(*reducer, norms, &report.ms);
    memcpy(reducer->values, norms, reducer->bytes);
    free(norms);
    context->report = report;
    return status;
}
