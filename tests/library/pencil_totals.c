/* Reductions on both sides of the size from which NCCL combines them. */
#include "pencil_tests.h"

#include <stdlib.h>
#include <string.h>

enum { NX = 128, NZ = 4, FEWEST_ROWS_FOR_NCCL = 64 };

/* Bit n of `askers` says whether rank n wants the values. */
static void expect_means(const pencil_field *field, int ny, unsigned askers) {
    const pencil_reduction mean = {.op = PENCIL_MEAN, .keep = {true, true, false}};
    double *values = askers >> world_rank & 1 ? calloc((size_t)NX * ny, sizeof *values) : NULL;
    OK(pencil_reduce(field, &mean, values));
    for (int i = 0; values && i < NX * ny; i++)
        EXPECT(values[i] == i + NX * ny * (NZ - 1) / 2.0);
    free(values);
    pencil_report report;
    OK(pencil_last_report(context, &report));
    EXPECT(!several_gpus ||
           strcmp(report.backend, ny < FEWEST_ROWS_FOR_NCCL ? "mpi" : "nccl") == 0);
}

void any_ranks_may_ask_for_the_values_of_a_reduction(void) {
    start((pencil_context_options){0});
    for (int ny = FEWEST_ROWS_FOR_NCCL - 1; ny <= FEWEST_ROWS_FOR_NCCL; ny++) {
        pencil_grid *planes;
        pencil_field *field;
        OK(pencil_grid_create(context, &(pencil_grid_settings){.gdims = {NX, ny, NZ}}, &planes));
        OK(pencil_field_create(planes, &(pencil_field_settings){.dtype = I32}, &field));
        OK(pencil_fill(field, &INDEX));
        for (unsigned askers = 0; askers < 1U << world_size; askers++)
            expect_means(field, ny, askers);
        pencil_field_destroy(field);
        pencil_grid_destroy(planes);
    }
    stop();
}
