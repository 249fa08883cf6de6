/* The things that a benchmark times, each with its scratch fields. All functions are collective. */
#ifndef PENCIL_STEP_H
#define PENCIL_STEP_H

#include "objects/field.h"
#include "operations/transforms.h"

typedef struct Step Step;

typedef struct {
    /* Gives the input new random values, after which no earlier trial's output can pass. */
    pencil_status (*seed)(Step *step);
    pencil_status (*reset)(Step *step); /* before each trial, untimed; may be NULL */
    pencil_status (*run)(Step *step);
    pencil_status (*verify)(Step *step); /* may be NULL */
} StepKind;

struct Step {
    const StepKind *kind;
    const char *name;
    const pencil_workload *workload;
    double weight;
    int64_t bytes; /* written by all ranks together */
    pencil_pattern pattern;
    pencil_field input, output;
    pencil_field_settings output_settings;
    Fft fft;
    Buffer *shared; /* holds both fields, in place in the caller's memory */
};

/* After a failure the step is still to be closed. */
pencil_status open_transpose_step(Step *step, pencil_context *context,
                                  const pencil_workload *workload, int index);
pencil_status open_halo_step(Step *step, pencil_context *context, const pencil_workload *workload);
pencil_status open_fft_step(Step *step, pencil_context *context, const pencil_workload *workload,
                            bool is_inverse);

/* The yardstick: every rank copies its pencil once. */
pencil_status open_copy_step(Step *step, pencil_context *context, const pencil_workload *workload);

void close_step(Step *step);

#endif
