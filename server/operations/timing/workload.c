#include "operations/timing/workload.h"

#include "request/settings.h"

#include <string.h>

void read_rounds(Reader *reader, int *warmup, int *trials) {
    read_key(reader, "warmup", INTEGER(int, 0, PENCIL_MAX_TRIALS), warmup);
    read_key(reader, "trials", INTEGER(int, 1, PENCIL_MAX_TRIALS), trials);
}

void read_workload(Reader *reader, pencil_workload *workload) {
    bool in_place[PENCIL_CYCLE_STEPS] = {false};
    read_grid_settings(reader, &workload->grid);
    read_key(reader, "dtype", DTYPE, &workload->dtype);
    read_key(reader, "workload", CHOICE(WORKLOAD_NAMES), &workload->kind);
    read_key(reader, "halo", WIDTHS, workload->halo);
    read_key(reader, "padding", WIDTHS, workload->halo_padding);
    read_key(reader, "periodic", TUPLE(3, BOOLEAN), workload->periodic);
    read_key(reader, "halo_axis", AXIS, &workload->halo_axis);
    read_key(reader, "in_place", TUPLE(PENCIL_CYCLE_STEPS, BOOLEAN), in_place);
    read_rounds(reader, &workload->warmup, &workload->trials);
    for (int i = 0; i < PENCIL_CYCLE_STEPS; i++) {
        pencil_transpose_step *step = &workload->transposes[i];
        step->in_place = in_place[i];
        memcpy(step->input_halo, workload->halo, sizeof workload->halo);
        memcpy(step->output_halo, workload->halo, sizeof workload->halo);
        memcpy(step->input_padding, workload->halo_padding, sizeof workload->halo_padding);
        memcpy(step->output_padding, workload->halo_padding, sizeof workload->halo_padding);
    }
}

void read_workload_backend(Reader *reader, const ClusterFacts *cluster, pencil_workload *workload) {
    pencil_grid_settings *grid = &workload->grid;
    if (workload->kind == PENCIL_WORKLOAD_HALO) {
        if (read_key(reader, "backend", CHOICE(HALO_BACKEND_NAMES), &grid->halo_backend))
            reader->status = check_halo_backend(cluster, "backend", grid->halo_backend);
    } else if (read_key(reader, "backend", CHOICE(TRANSPOSE_BACKEND_NAMES),
                        &grid->transpose_backend)) {
        reader->status = check_transpose_backend(cluster, "backend", grid->transpose_backend);
    }
    if (workload->kind == PENCIL_WORKLOAD_FFT && reader->status == PENCIL_OK)
        reader->status = check_fft_library(cluster, "workload");
}

void report_entry(Run *run, const char *list, const char *event, json_t *entry) {
    if (!json_object_get(run->result, list))
        json_object_set_new(run->result, list, json_array());
    run_emit(run, event, entry);
    json_array_append_new(json_object_get(run->result, list), entry);
}
