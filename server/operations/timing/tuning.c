#include "operations/timing/tuning.h"

#include "operations/benchmark.h"
#include "operations/timing/cases.h"
#include "operations/timing/workload.h"

#include <stddef.h>
#include <string.h>

enum { DEFAULT_TRIALS = 5, LARGEST_FACTOR = 1000000000 };

/* Reads an option that has a value for each transpose into that member of every step. */
#define READ_PER_STEP(reader, key, form, workload, member)                                         \
    read_per_step(reader, key, TUPLE(PENCIL_CYCLE_STEPS, form), (workload)->transposes,            \
                  offsetof(pencil_transpose_step, member), sizeof((workload)->transposes->member))

static void read_per_step(Reader *reader, const char *key, const Form *form,
                          pencil_transpose_step *steps, size_t offset, size_t size) {
    _Alignas(int64_t) char values[PENCIL_CYCLE_STEPS * sizeof(int64_t[3])];
    if (read_key(reader, key, form, values))
        for (size_t i = 0; i < PENCIL_CYCLE_STEPS; i++)
            memcpy((char *)&steps[i] + offset, values + i * size, size);
}

static void read_cudecomp_workload(Reader *reader, pencil_workload *workload) {
    read_key(reader, "n_warmup_trials", INTEGER(int, 0, PENCIL_MAX_TRIALS), &workload->warmup);
    read_key(reader, "n_trials", INTEGER(int, 1, PENCIL_MAX_TRIALS), &workload->trials);
    read_key(reader, "grid_mode", CHOICE(WORKLOAD_NAMES), &workload->kind);
    READ_PER_STEP(reader, "transpose_use_inplace_buffers", BOOLEAN, workload, in_place);
    READ_PER_STEP(reader, "transpose_op_weights", NUMBER(LARGEST_FACTOR), workload, weight);
    READ_PER_STEP(reader, "transpose_input_halo_extents", WIDTHS, workload, input_halo);
    READ_PER_STEP(reader, "transpose_output_halo_extents", WIDTHS, workload, output_halo);
    READ_PER_STEP(reader, "transpose_input_padding", WIDTHS, workload, input_padding);
    READ_PER_STEP(reader, "transpose_output_padding", WIDTHS, workload, output_padding);
    read_key(reader, "halo_extents", WIDTHS, workload->halo);
    read_key(reader, "halo_periods", TUPLE(3, BOOLEAN), workload->periodic);
    read_key(reader, "halo_padding", WIDTHS, workload->halo_padding);
}

static uint32_t backends_of_family(const char *const names[], const char *family) {
    uint32_t members = 0;
    for (int i = 0; names[i]; i++)
        if (strncmp(names[i], family, strlen(family)) == 0)
            members |= 1U << i;
    return members;
}

static void read_filter(Reader *reader, const char *key, const char *family,
                        pencil_tuning *tuning) {
    bool disabled = false;
    if (read_key(reader, key, BOOLEAN, &disabled) && disabled) {
        tuning->excluded_transpose_backends |= backends_of_family(TRANSPOSE_BACKEND_NAMES, family);
        tuning->excluded_halo_backends |= backends_of_family(HALO_BACKEND_NAMES, family);
    }
}

void read_tuning(Reader *reader, const ClusterFacts *cluster, pencil_tuning *tuning) {
    *tuning = (pencil_tuning){.workload = default_workload()};
    pencil_workload *workload = &tuning->workload;
    workload->trials = DEFAULT_TRIALS;
    read_workload(reader, workload);
    read_cudecomp_workload(reader, workload);
    read_workload_backend(reader, cluster, workload);

    bool has_halo = workload->halo[0] || workload->halo[1] || workload->halo[2];
    tuning->tune_transpose_backend = workload->grid.transpose_backend == PENCIL_TRANSPOSE_AUTO;
    tuning->tune_halo_backend = workload->grid.halo_backend == PENCIL_HALO_AUTO && has_halo;
    read_key(reader, "autotune_transpose_backend", BOOLEAN, &tuning->tune_transpose_backend);
    read_key(reader, "autotune_halo_backend", BOOLEAN, &tuning->tune_halo_backend);

    bool allow_uneven = true;
    read_key(reader, "allow_uneven_decompositions", BOOLEAN, &allow_uneven);
    tuning->skip_uneven = !allow_uneven;
    read_filter(reader, "disable_direct_backends", "direct", tuning);
    read_filter(reader, "disable_mpi_backends", "mpi", tuning);
    read_filter(reader, "disable_nccl_backends", "nccl", tuning);
    read_filter(reader, "disable_nvshmem_backends", "nvshmem", tuning);
    read_key(reader, "skip_threshold", NUMBER(LARGEST_FACTOR), &tuning->skip_threshold);
    read_key(reader, "time_limit_s", NUMBER(LARGEST_FACTOR), &tuning->time_limit_s);
}

json_t *tuning_json(const pencil_tuning *tuning) {
    return json_pack(
        "{so s[bb] sb s[ii] s[iiii] sf sf}", "workload", workload_json(&tuning->workload),
        "tuned_backends", tuning->tune_transpose_backend, tuning->tune_halo_backend, "skip_uneven",
        tuning->skip_uneven, "excluded_backends", (int)tuning->excluded_transpose_backends,
        (int)tuning->excluded_halo_backends, "pdims_bounds", tuning->min_pdims[0],
        tuning->min_pdims[1], tuning->max_pdims[0], tuning->max_pdims[1], "skip_threshold",
        tuning->skip_threshold, "time_limit_s", tuning->time_limit_s);
}
