/* The rules of each operation, from operations/NAME.c. They are pure, so that rank 0 refuses a
   request in the library's words, and knows a result's description before the ranks compute it.
   Grids are resolved and fields checked unless noted. The transforms are in transforms.h. */
#ifndef PENCIL_CHECKS_H
#define PENCIL_CHECKS_H

#include "pencil_types.h"
#include "slice.h"

/* How often a periodic halo may wrap around the whole domain. */
#define MAX_HALO_WRAPS 1024

/* Leaves field_check() to callers that make a new field of `settings`. An existing field has passed
   it already, and repeating it in every call would slow small transposes. */
pencil_status transpose_result(const pencil_description *from,
                               const pencil_field_settings *settings, pencil_description *result);

pencil_status check_pattern(const pencil_pattern *pattern);
pencil_status fill_result(const pencil_description *field, const pencil_pattern *pattern,
                          pencil_description *result);

pencil_status check_halo(const pencil_grid_settings *grid, const pencil_field_settings *field,
                         const pencil_halo_options *options);

/* Lanes must agree; a real scalar may become complex, but not the reverse. */
pencil_status check_copy(const pencil_grid_settings *from_grid, pencil_dtype from,
                         const pencil_grid_settings *to_grid, pencil_dtype to,
                         const pencil_copy_box *box);

/* What a copy takes, and where it puts it. A stride is 1 or more. */
typedef struct {
    pencil_copy_box box;
    int64_t stride[3];
} StridedBox;

/* `to` as the copy leaves it, and the points of `from` that it takes. */
pencil_status copy_result(const pencil_description *from, const pencil_description *to,
                          const StridedBox *copied, Slice *slice, pencil_description *result);

pencil_status check_reduction(pencil_dtype dtype, const pencil_reduction *reduction);

/* Of the result's grid, only gdims is set. */
pencil_status reduce_result(const pencil_description *from, const pencil_reduction *reduction,
                            pencil_description *result);

/* The points of the result: gdims on the kept axes and 1 on the others, or ranks x 1 x 1. */
void reduction_shape(const pencil_grid_settings *grid, const pencil_reduction *reduction,
                     int64_t shape[3]);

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

pencil_status check_transpose_workload(const pencil_workload *workload);
pencil_status check_halo_workload(const pencil_workload *workload);

/* Resolves the workload's grid, and checks what its kind uses. */
pencil_status resolve_workload(pencil_workload *workload, int ranks);

/* Takes an unresolved grid. */
pencil_status check_tuning(const pencil_tuning *tuning, int ranks);

#endif
