/* The arithmetic of a SampleTask, for C and CUDA C++ alike. */
#ifndef PENCIL_SAMPLING_H
#define PENCIL_SAMPLING_H

#include "arithmetic/lane.h"
#include "device.h"
#include "geometry/boundary.h"

enum { NO_FAULT = -1 };

/* The two points of one axis between which a position lies. */
typedef struct {
    int64_t offset[2];          /* bytes into the pencil */
    double weight[2];           /* 0 for another rank's point. Such a tap adds not even a NaN. */
    const pencil_rule *rule[2]; /* NULL within the domain */
} AxisTaps;

/* Beyond the ends the points go on at the last spacing. Where they wrap, the gap between the last
   and the first is the mean of the two spacings beside it. */
LANE_FUNCTION double index_of_position(const double *at, int64_t points, const pencil_rule rules[2],
                                       double position) {
    if (points == 1)
        return 0 * position;
    int64_t last = points - 1, low = 0;
    double sign = at[last] > at[0] ? 1 : -1;
    bool is_high = sign * position > sign * at[last];
    if ((is_high || sign * position < sign * at[0]) &&
        rules[is_high].kind == PENCIL_BEYOND_PERIODIC) {
        double gap = (at[1] - at[0] + at[last] - at[last - 1]) / 2, period = at[last] - at[0] + gap;
        position -= period * floor((position - at[0]) / period);
        if (sign * position > sign * at[last])
            return (double)(is_high ? last : -1) + (position - at[last]) / gap;
        position = sign * position < sign * at[0] ? at[0] : position; /* by rounding */
    }
    for (int64_t high = last - 1; low < high;) {
        int64_t middle = (low + high + 1) / 2;
        if (sign * at[middle] <= sign * position)
            low = middle;
        else
            high = middle - 1;
    }
    return (double)low + (position - at[low]) / (at[low + 1] - at[low]);
}

/* Returns the fault. */
LANE_FUNCTION int find_taps(const SampleTask *task, int dim, double position, AxisTaps *taps) {
    const pencil_rule *rules = task->boundary.rules[dim];
    int64_t points = task->gdims[dim];
    if (task->coordinates[dim])
        position = index_of_position(task->coordinates[dim], points, rules, position);
    if (!(fabs(position) <= 1e15))
        return SAMPLE_NOWHERE;
    double below = floor(position), share = position - below;
    if (task->is_nearest) {
        below += share >= 0.5;
        share = 0;
    }
    for (int tap = 0; tap < 2; tap++) {
        int64_t index = (int64_t)below + tap;
        double weight = tap ? share : 1 - share;
        taps->rule[tap] = NULL;
        if (weight != 0 && (index < 0 || index >= points)) {
            taps->rule[tap] = &rules[index > 0];
            if (taps->rule[tap]->kind == PENCIL_BEYOND_UNSET)
                return 2 * dim + (index > 0);
            index = boundary_source(taps->rule[tap]->kind, index, points);
        }
        index -= task->field.box.start[dim];
        taps->weight[tap] = index >= 0 && index < task->field.box.count[dim] ? weight : 0;
        taps->offset[tap] = index * task->field.stride[dim];
    }
    return NO_FAULT;
}

LANE_FUNCTION double with_rule(const pencil_rule *rule, bool is_imaginary, double value) {
    if (!rule || rule->kind < PENCIL_BEYOND_CONSTANT)
        return value;
    double given = is_imaginary ? 0 : rule->value;
    return rule->kind == PENCIL_BEYOND_CONSTANT ? given : 2 * given - value;
}

LANE_FUNCTION uint64_t sum_of_taps(const SampleTask *task, const AxisTaps taps[3], int lane) {
    pencil_scalar scalar = task->field.dtype.scalar;
    double sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (int corner = 0; corner < 8; corner++) {
        double weight = 1;
        int64_t offset = (int64_t)lane * lane_bytes(scalar);
        for (int dim = 0; dim < 3; dim++) {
            weight *= taps[dim].weight[corner >> dim & 1];
            offset += taps[dim].offset[corner >> dim & 1];
        }
        if (weight == 0)
            continue;
        uint64_t bits = lane_load(scalar, task->field.data + offset);
        double loaded = lane_to_double(scalar, bits), value = loaded;
        for (int dim = 0; dim < 3; dim++)
            value =
                with_rule(taps[dim].rule[corner >> dim & 1], task->is_complex && lane == 1, value);
        if (task->total != PENCIL_F64) { /* the only tap, whose every bit counts */
            bool is_given = false;
            for (int dim = 0; dim < 3; dim++)
                is_given |= taps[dim].rule[0] && taps[dim].rule[0]->kind == PENCIL_BEYOND_CONSTANT;
            return is_given ? lane_saturate(task->total, value) : lane_widen(scalar, bits);
        }
        sum += weight * value;
    }
    return bits_of_double(sum);
}

/* Writes the totals of the position with this number. Returns what SampleTask.fault is to be raised
 * to. */
LANE_FUNCTION uint64_t sample_one(const SampleTask *task, int64_t number) {
    const Cells *positions = &task->positions;
    const int64_t *count = positions->box.count;
    int64_t row = number / count[0];
    const char *position = positions->data + number % count[0] * positions->stride[0] +
                           row % count[1] * positions->stride[1] +
                           row / count[1] * positions->stride[2];
    pencil_scalar scalar = positions->dtype.scalar;
    AxisTaps taps[3];
    for (int dim = 0; dim < 3; dim++, position += lane_bytes(scalar)) {
        int fault =
            find_taps(task, dim, lane_to_double(scalar, lane_load(scalar, position)), &taps[dim]);
        if (fault != NO_FAULT)
            return SAMPLE_FAULTS * (count[0] * count[1] * count[2] - number) + fault;
    }
    for (int lane = 0; lane < task->field.dtype.lanes; lane++)
        task->totals[number * task->field.dtype.lanes + lane] = sum_of_taps(task, taps, lane);
    return 0;
}

#endif
