#ifndef PENCIL_PENCIL_TESTS_H
#define PENCIL_PENCIL_TESTS_H

#include "support.h"

#include <pencil.h>

#define OK(call)                                                                                   \
    ((call) == PENCIL_OK ? (void)0 : fail_all(__FILE__, __LINE__, pencil_last_error()->message))

static const pencil_dtype I32 = {PENCIL_I32, 1};
static const pencil_pattern INDEX = {.kind = PENCIL_PATTERN_INDEX};

/* Between start() and stop(): a context, and a grid of 37x22x19 points. */
extern pencil_context *context;
extern pencil_grid *grid;
void start(pencil_context_options options);
void stop(void);
pencil_context_info described(void);

/* Every owned cell of an i32 field holds its index, by the tests' own arithmetic. */
void expect_indices(const pencil_field *field);

void wrapped_fields_transpose_in_any_memory(void);
void direct_needs_no_workspace_for_library_memory(void);
void ranks_may_differ_in_padding(void);
void two_offered_pencils_are_enough_in_place(void);
void peers_wait_for_work_on_the_default_stream(void);

void wrapped_fields_transform_on_a_stream(void);
void created_fields_give_spectra_and_potentials(void);
void wrapped_fields_take_cosines_and_walls(void);
void a_stretched_channel_is_solved_and_has_a_spectrum_in_each_plane(void);
void a_solver_repeats_poisson_on_its_stream_with_any_shift(void);
void little_of_a_channel_leaves_its_slab(void);
void wrapped_fields_are_solved_along_each_axis(void);
void wrapped_fields_are_resampled(void);
void one_ranks_bad_transform_is_refused_on_all(void);

void expressions_run_on_a_stream_in_the_callers_memory(void);
void expressions_give_profiles_and_histograms(void);
void lists_slices_and_samples_reach_every_rank(void);
void one_ranks_bad_expression_is_refused_on_all(void);

void a_null_on_one_rank_is_refused_on_all(void);
void ranks_that_ask_for_different_things_are_refused(void);

void any_ranks_may_ask_for_the_values_of_a_reduction(void);

void files_of_every_format_load_into_wrapped_fields(void);
void a_step_of_a_series_loads_unless_it_is_rewritten(void);
void a_files_failure_is_the_same_on_all_ranks(void);
void ranks_write_through_descriptors_that_cannot_read(void);
void a_file_written_during_a_save_stays(void);

#endif
