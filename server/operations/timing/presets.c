#include "operations/timing/presets.h"

#include "geometry/decomposition.h"
#include "operations/autotune.h"
#include "operations/timing/tuning.h"

#include <string.h>

struct Solver {
    const char *name;
    uint32_t backends; /* bit n: it can use transpose backend n */
    const char *not_tried;
    void (*set_workload)(Preset *preset, pencil_tuning *tuning);
    json_t *(*snippet)(const Preset *preset, const pencil_grid_settings *best);
};

/* Its transposes are of arrays padded for real FFTs, and its halos of the unpadded ones. */
static void set_cans_workload(Preset *preset, pencil_tuning *tuning) {
    static const double WEIGHTS[3][PENCIL_CYCLE_STEPS] = {{1, 1, 1, 1}, {2, 1, 1, 2}, {2, 2, 2, 2}};
    static const int ORDERS[3][3] = {{0, 1, 2}, {1, 2, 0}, {0, 1, 2}};
    pencil_workload *halos = &preset->halos.workload, *transposes = &tuning->workload;
    preset->has_halos = true;
    preset->halos = *tuning;
    preset->halos.tune_transpose_backend = false;
    preset->halos.tune_halo_backend = halos->grid.halo_backend == PENCIL_HALO_AUTO;
    preset->halos.excluded_halo_backends |= 1U << PENCIL_HALO_DIRECT;
    halos->kind = PENCIL_WORKLOAD_HALO;
    halos->halo_axis = preset->ipencil_axis - 1;
    halos->halo[0] = halos->halo[1] = halos->halo[2] = 1;

    pencil_grid_settings *grid = &transposes->grid;
    memcpy(grid->gdims_dist, grid->gdims, sizeof grid->gdims);
    memcpy(grid->mem_order, ORDERS, sizeof ORDERS);
    for (int dim = 0; dim < 2; dim++)
        grid->gdims[dim] = 2 * (grid->gdims[dim] / 2 + 1);
    for (int step = 0; step < PENCIL_CYCLE_STEPS; step++) {
        /* Its distributed tridiagonal solver needs no Z pencils. */
        bool is_spared = preset->is_poisson_dtdma && (step == 1 || step == 2);
        transposes->transposes[step].weight = WEIGHTS[preset->ipencil_axis - 1][step] - is_spared;
    }
}

static char logical(const char *backend, const char *family) {
    return strncmp(backend, family, strlen(family)) == 0 ? 'T' : 'F';
}

static json_t *cans_snippet(const Preset *preset, const pencil_grid_settings *best) {
    const char *transposes = TRANSPOSE_BACKEND_NAMES[best->transpose_backend];
    const char *halos = HALO_BACKEND_NAMES[best->halo_backend];
    return json_sprintf(
        "! Two changes to input.nml; do not paste this whole.\n"
        "! 1. In the group &dns, replace the line that sets dims and ipencil_axis by:\n"
        "dims(1:2) = %d, %d\n"
        "ipencil_axis = %d\n"
        "! 2. Replace the group &cudecomp, since a second one would be ignored, by this\n"
        "! one: %s for transposes and %s for halos, with is_poisson_dtdma = %c.\n"
        "&cudecomp\n"
        "cudecomp_t_comm_backend = %d\n"
        "cudecomp_is_t_enable_nccl = %c\n"
        "cudecomp_is_t_enable_nvshmem = %c\n"
        "cudecomp_h_comm_backend = %d\n"
        "cudecomp_is_h_enable_nccl = %c\n"
        "cudecomp_is_h_enable_nvshmem = %c\n"
        "/\n",
        best->pdims[0], best->pdims[1], preset->ipencil_axis, transposes, halos,
        preset->is_poisson_dtdma ? 'T' : 'F', (int)best->transpose_backend,
        logical(transposes, "nccl"), logical(transposes, "nvshmem"), (int)best->halo_backend,
        logical(halos, "nccl"), logical(halos, "nvshmem"));
}

static void set_xcompact3d_workload(Preset *preset, pencil_tuning *tuning) {
    (void)preset;
    tuning->workload.grid.remainder = PENCIL_REMAINDER_LAST;
}

static json_t *xcompact3d_snippet(const Preset *preset, const pencil_grid_settings *best) {
    (void)preset;
    return json_sprintf("! input.i3d, in the group &BasicParam\np_row = %d\np_col = %d\n",
                        best->pdims[0], best->pdims[1]);
}

static const Solver SOLVERS[] = {
    {"CaNS", ~(1U << PENCIL_TRANSPOSE_DIRECT), "direct, which cuDecomp does not have",
     set_cans_workload, cans_snippet},
    {"Xcompact3D", 1U << PENCIL_TRANSPOSE_MPI_A2A,
     "every backend but mpi_a2a, since the input file chooses none", set_xcompact3d_workload,
     xcompact3d_snippet},
};
static const char *const PRESET_NAMES[] = {"cans", "xcompact3d", NULL};

void read_preset(Reader *reader, Preset *preset) {
    int choice;
    if (read_key(reader, "preset", CHOICE(PRESET_NAMES), &choice))
        preset->solver = &SOLVERS[choice];
    read_key(reader, "ipencil_axis", INTEGER(int, 1, 3), &preset->ipencil_axis);
    read_key(reader, "is_poisson_dtdma", BOOLEAN, &preset->is_poisson_dtdma);
}

static pencil_status check_keys(const json_t *request, const Solver *solver) {
    static const char *const FIXED[] = {"gdims_dist",
                                        "rank_order",
                                        "remainder",
                                        "mem_order",
                                        "axis_contiguous",
                                        "workload",
                                        "grid_mode",
                                        "halo",
                                        "padding",
                                        "halo_axis",
                                        "halo_extents",
                                        "halo_padding",
                                        "transpose_op_weights",
                                        "transpose_input_halo_extents",
                                        "transpose_output_halo_extents",
                                        "transpose_input_padding",
                                        "transpose_output_padding",
                                        "autotune_transpose_backend",
                                        "autotune_halo_backend"};
    for (int i = 0; i < COUNT_OF(FIXED); i++) {
        const json_t *value = json_object_get(request, FIXED[i]);
        if (value && !json_is_null(value))
            return FAIL_PARAM(FIXED[i], "the preset sets %s as %s has it; leave one of them out",
                              FIXED[i], solver->name);
    }
    return PENCIL_OK;
}

/* What the request pins down must be something that the solver accepts. */
static pencil_status check_choices(const Preset *preset, pencil_grid_settings grid, int ranks) {
    const Solver *solver = preset->solver;
    bool has_pdims = grid.pdims[0] > 0 || grid.pdims[1] > 0;
    if (grid.transpose_backend != PENCIL_TRANSPOSE_AUTO &&
        !(solver->backends >> grid.transpose_backend & 1))
        return FAIL_PARAM("transpose_backend", "%s cannot use %s; leave the backend out",
                          solver->name, TRANSPOSE_BACKEND_NAMES[grid.transpose_backend]);
    if (grid.halo_backend == PENCIL_HALO_DIRECT)
        return FAIL_PARAM("halo_backend", "%s cannot use direct; leave the backend out",
                          solver->name);
    TRY(grid_resolve(&grid, ranks));
    if (has_pdims && grid_has_empty_pencil(&grid))
        return FAIL_PARAM("pdims",
                          "%s needs rows <= min(nx, ny) and cols <= min(ny, nz); give other pdims",
                          solver->name);
    return PENCIL_OK;
}

pencil_status apply_preset(const json_t *request, int ranks, Preset *preset,
                           pencil_tuning *tuning) {
    const Solver *solver = preset->solver;
    const char *for_cans = preset->ipencil_axis > 0   ? "ipencil_axis"
                           : preset->is_poisson_dtdma ? "is_poisson_dtdma"
                                                      : NULL;
    if (for_cans && (!solver || solver->set_workload != set_cans_workload))
        return FAIL_PARAM(for_cans, "%s is for the preset cans; leave it out", for_cans);
    if (!solver)
        return PENCIL_OK;
    TRY(check_keys(request, solver));
    TRY(check_choices(preset, tuning->workload.grid, ranks));
    preset->ipencil_axis = (int)max64(preset->ipencil_axis, 1);
    tuning->excluded_transpose_backends |= ~solver->backends;
    solver->set_workload(preset, tuning);
    return preset->has_halos ? check_tuning(&preset->halos, ranks) : PENCIL_OK;
}

json_t *preset_json(const Preset *preset) {
    if (!preset->solver)
        return json_null();
    return json_pack("[s o]", preset->solver->name,
                     preset->has_halos ? tuning_json(&preset->halos) : json_null());
}

static json_t *sharing_note(const ClusterFacts *cluster) {
    if (cluster->device != PENCIL_DEVICE_CUDA)
        return json_string("The ranks ran on CPUs, so this says nothing of a run on GPUs.");
    if (cluster->ranks_per_device == 1)
        return json_string("Each rank had a GPU of its own.");
    return json_sprintf("Up to %d ranks shared a GPU, so a run with one GPU for each may prefer "
                        "other settings.",
                        cluster->ranks_per_device);
}

json_t *preset_result(const Preset *preset, const pencil_grid_settings *best,
                      const ClusterFacts *cluster) {
    const Solver *solver = preset->solver;
    return json_pack(
        "{ss so si s[ooo]}", "preset", PRESET_NAMES[solver - SOLVERS], "snippet",
        solver->snippet(preset, best), "ranks_per_device", cluster->ranks_per_device, "notes",
        json_sprintf("pencild's engine was timed on what %s moves; %s itself was not run.",
                     solver->name, solver->name),
        json_sprintf("Not tried: %s; and whatever else is listed as skipped.", solver->not_tried),
        sharing_note(cluster));
}
