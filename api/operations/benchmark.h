/* The rules of benchmark: what a workload times, and on which scratch fields. */
#ifndef PENCIL_OPERATIONS_BENCHMARK_H
#define PENCIL_OPERATIONS_BENCHMARK_H

#include "pencil_types.h"

/* 3 warm-up rounds and 10 trials of f64, with all four transposes weighted 1. */
pencil_workload default_workload(void);

/* The scratch field that a transpose of the cycle reads or writes, and that of the halo update. */
pencil_field_settings workload_input(const pencil_workload *workload, int step);
pencil_field_settings workload_output(const pencil_workload *workload, int step);
pencil_field_settings workload_halo_field(const pencil_workload *workload);
pencil_halo_options workload_halo_options(const pencil_workload *workload);

/* The FFT workload's signal, and its transform with the grid of that. */
pencil_field_settings workload_fft_input(const pencil_workload *workload);
pencil_field_settings workload_fft_output(const pencil_workload *workload,
                                          pencil_grid_settings *grid);

pencil_status check_rounds(int warmup, int trials);
pencil_status check_transpose_workload(const pencil_workload *workload);
pencil_status check_halo_workload(const pencil_workload *workload);

/* Resolves the workload's grid, and checks what its kind uses. */
pencil_status resolve_workload(pencil_workload *workload, int ranks);

#endif
