#ifndef PENCIL_CUDECOMP_TESTS_H
#define PENCIL_CUDECOMP_TESTS_H

#include "support.h"

#include <cudecomp.h>

#define OK(call) EXPECT((call) == CUDECOMP_RESULT_SUCCESS)
#define REFUSED(call) EXPECT((call) == CUDECOMP_RESULT_INVALID_USAGE)

typedef __typeof__(&cudecompTransposeXToY) Transpose;
typedef __typeof__(&cudecompUpdateHalosX) HaloUpdate;

extern const Transpose CYCLE[4];
extern const int CYCLE_AXES[5];

/* x + nx (y + ny z) of a pencil's cell, or -1 in its halos and padding. */
int64_t point_index(const cudecompPencilInfo_t *info, const int32_t gdims[3], int64_t cell);

/* 12x10x14 on 2 x (ranks / 2). */
cudecompGridDescConfig_t small_config(void);

void recorded_cases_match_on_direct(void);
void recorded_cases_match_on_mpi(void);
void recorded_cases_match_on_nccl(void);
void recorded_cases_match_on_nvshmem(void);

void null_and_foreign_handles_are_refused(void);
void bad_configurations_are_refused(void);
void bad_tuning_options_are_refused(void);
void bad_arguments_are_refused(void);

void what_is_tuned_or_unused_is_not_checked(void);
void any_negative_memory_order_is_unset(void);
void any_byte_but_zero_is_true(void);

void the_report_names_each_kind_of_call(void);
void a_tuned_number_is_cudecomps_and_runs_as_tuned(void);
void ends_without_finalizing(void);

#endif
