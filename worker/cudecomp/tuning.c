/* Turns cuDecomp's tuning options and environment variables into a pencil_tuning. */
#include "layer.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *variable;
    const char *names[PENCIL_TRANSPOSE_BACKEND_COUNT]; /* from backend 1 on */
} BackendList;

static const BackendList TRANSPOSE_BACKENDS = {"CUDECOMP_AUTOTUNE_TRANSPOSE_BACKENDS",
                                               {"MPI_P2P", "MPI_P2P_PL", "MPI_A2A", "NCCL",
                                                "NCCL_PL", "NVSHMEM", "NVSHMEM_PL", "NVSHMEM_SM",
                                                "DIRECT"}};
static const BackendList HALO_BACKENDS = {
    "CUDECOMP_AUTOTUNE_HALO_BACKENDS",
    {"MPI", "MPI_BLOCKING", "NCCL", "NVSHMEM", "NVSHMEM_BLOCKING", "DIRECT"}};

/* A bit for each backend whose name is `word`, or with `as_prefix` begins with it. */
static uint32_t backends_named(const BackendList *list, const char *word, size_t length,
                               bool as_prefix) {
    uint32_t bits = 0;
    for (int i = 0; list->names[i]; i++)
        if (strncasecmp(list->names[i], word, length) == 0 &&
            (as_prefix || list->names[i][length] == '\0'))
            bits |= 2U << i;
    return bits;
}

static cudecompResult_t exclude_by_environment(const BackendList *list, uint32_t *excluded) {
    static const char SEPARATORS[] = ", \t";
    const char *text = getenv(list->variable);
    if (!text || text[0] == '\0')
        return CUDECOMP_RESULT_SUCCESS;
    bool excludes = text[0] == '^';
    uint32_t listed = 0;
    for (text += excludes; *(text += strspn(text, SEPARATORS)) != '\0';) {
        size_t length = strcspn(text, SEPARATORS);
        uint32_t bit = backends_named(list, text, length, false);
        if (bit == 0)
            return INVALID("%s names %.*s, which is not a backend such as %s", list->variable,
                           (int)length, text, list->names[0]);
        listed |= bit;
        text += length;
    }
    *excluded |= excludes ? listed : ~listed;
    return CUDECOMP_RESULT_SUCCESS;
}

static cudecompResult_t exclude_backends(const BackendList *list,
                                         const cudecompGridDescAutotuneOptions_t *options,
                                         uint32_t *excluded) {
    /* A program that disables all three knows of no fourth, and expects to be refused. */
    if (is_true(&options->disable_mpi_backends) && is_true(&options->disable_nccl_backends) &&
        is_true(&options->disable_nvshmem_backends))
        return INVALID(
            "the MPI, NCCL and NVSHMEM backends are all disabled, which leaves nothing to tune");
    *excluded =
        (is_true(&options->disable_mpi_backends) ? backends_named(list, "MPI", 3, true) : 0) |
        (is_true(&options->disable_nccl_backends) ? backends_named(list, "NCCL", 4, true) : 0) |
        (is_true(&options->disable_nvshmem_backends) ? backends_named(list, "NVSHMEM", 7, true)
                                                     : 0);
    return exclude_by_environment(list, excluded);
}

static int clamp(long value, int least, int most) {
    return value < least ? least : value > most ? most : (int)value;
}

static cudecompResult_t read_range(const char *variable, int *least, int *most) {
    const char *text = getenv(variable);
    if (!text || text[0] == '\0')
        return CUDECOMP_RESULT_SUCCESS;
    char *end;
    long low = strtol(text, &end, 10), high = 0;
    bool has_low = end != text;
    end += strspn(end, " ");
    if (has_low && *end == ',')
        high = strtol(end + 1, &end, 10);
    if (end[strspn(end, " ")] != '\0' || low < 0 || high < 1 || high < low)
        return INVALID("%s must be min,max, such as 1,8", variable);
    *least = clamp(low, 0, INT_MAX);
    *most = clamp(high, 1, INT_MAX);
    return CUDECOMP_RESULT_SUCCESS;
}

/* cuDecomp takes any weights. With none above 0 all candidates tie, so any choice is right. */
static void read_transposes(const cudecompGridDescAutotuneOptions_t *options,
                            pencil_workload *workload) {
    const double *weights = options->transpose_op_weights;
    bool all_tie = !(weights[0] > 0 || weights[1] > 0 || weights[2] > 0 || weights[3] > 0);
    for (int i = 0; i < PENCIL_CYCLE_STEPS; i++) {
        pencil_transpose_step *step = &workload->transposes[i];
        step->weight = all_tie ? 1 : weights[i] > 0 ? weights[i] : 0;
        step->in_place = is_true(&options->transpose_use_inplace_buffers[i]);
        widen_triple(options->transpose_input_halo_extents[i], step->input_halo);
        widen_triple(options->transpose_output_halo_extents[i], step->output_halo);
        widen_triple(options->transpose_input_padding[i], step->input_padding);
        widen_triple(options->transpose_output_padding[i], step->output_padding);
    }
}

static cudecompResult_t read_workload(const cudecompGridDescAutotuneOptions_t *options,
                                      pencil_workload *workload) {
    workload->warmup = clamp(options->n_warmup_trials, 0, PENCIL_MAX_TRIALS);
    workload->trials = clamp(options->n_trials, 1, PENCIL_MAX_TRIALS);
    workload->callers_memory = true;
    read_transposes(options, workload);
    widen_triple(options->halo_extents, workload->halo);
    widen_triple(options->halo_padding, workload->halo_padding);
    for (int dim = 0; dim < 3; dim++)
        workload->periodic[dim] = is_true(&options->halo_periods[dim]);
    return element_type(options->dtype, &workload->dtype);
}

static cudecompResult_t read_grid_search(const cudecompGridDescAutotuneOptions_t *options,
                                         pencil_tuning *tuning) {
    if ((unsigned)options->grid_mode > CUDECOMP_AUTOTUNE_GRID_HALO)
        return INVALID("%d is not a cudecompAutotuneGridMode_t", (int)options->grid_mode);
    tuning->skip_uneven = !is_true(&options->allow_uneven_decompositions);
    CHECK(
        read_range("CUDECOMP_AUTOTUNE_P_ROW_RANGE", &tuning->min_pdims[0], &tuning->max_pdims[0]));
    return read_range("CUDECOMP_AUTOTUNE_P_COL_RANGE", &tuning->min_pdims[1],
                      &tuning->max_pdims[1]);
}

/* An option or a variable is read, and so can be refused, only if it bears on what is tuned. */
cudecompResult_t read_tuning(const cudecompGridDescAutotuneOptions_t *options, bool keeps_backends,
                             const pencil_grid_settings *settings, pencil_tuning *tuning,
                             bool *tunes) {
    /* Without halos there is nothing to time for them, and the configured backend stays. */
    bool has_halos =
        options->halo_extents[0] || options->halo_extents[1] || options->halo_extents[2];
    bool tunes_pdims = settings->pdims[0] == 0;
    double threshold = options->skip_threshold;
    *tuning = (pencil_tuning){
        .workload.grid = *settings,
        .tune_transpose_backend = is_true(&options->autotune_transpose_backend) && !keeps_backends,
        .tune_halo_backend =
            is_true(&options->autotune_halo_backend) && !keeps_backends && has_halos,
        .skip_threshold = isfinite(threshold) && threshold > 0 ? threshold : 0};
    *tunes = tunes_pdims || tuning->tune_transpose_backend || tuning->tune_halo_backend;
    if (!*tunes)
        return CUDECOMP_RESULT_SUCCESS;
    if (tunes_pdims ? options->grid_mode == CUDECOMP_AUTOTUNE_GRID_HALO && has_halos
                    : !tuning->tune_transpose_backend)
        tuning->workload.kind = PENCIL_WORKLOAD_HALO;
    bool times_halos = tuning->tune_halo_backend || tuning->workload.kind == PENCIL_WORKLOAD_HALO;
    if (times_halos && (options->halo_axis < 0 || options->halo_axis > 2))
        return INVALID("halo_axis is %d; give 0, 1 or 2", options->halo_axis);
    if (tunes_pdims)
        CHECK(read_grid_search(options, tuning));
    if (tuning->tune_transpose_backend)
        CHECK(exclude_backends(&TRANSPOSE_BACKENDS, options, &tuning->excluded_transpose_backends));
    if (tuning->tune_halo_backend)
        CHECK(exclude_backends(&HALO_BACKENDS, options, &tuning->excluded_halo_backends));
    tuning->workload.halo_axis = times_halos ? options->halo_axis : 0;
    return read_workload(options, &tuning->workload);
}
