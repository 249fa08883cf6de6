/* What the benchmarks that use cudecomp.h alone have in common. */
#ifndef PENCIL_CUDECOMP_BENCH_H
#define PENCIL_CUDECOMP_BENCH_H

#include <cudecomp.h>

#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check((call) == 0, #call)

static const __typeof__(&cudecompTransposeXToY) TRANSPOSES[4] = {
    cudecompTransposeXToY, cudecompTransposeYToZ, cudecompTransposeZToY, cudecompTransposeYToX};

static inline void check(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static inline int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median over the trials, of the slowest rank's time in each. */
static inline double slowest_median(double *times, int trials) {
    MPI_Allreduce(MPI_IN_PLACE, times, trials, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    qsort(times, trials, sizeof *times, compare_doubles);
    return times[trials / 2];
}

static inline void choose_gpu(void) {
    MPI_Comm node;
    int local_rank, gpus = 1;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_free(&node);
    CHECK(cudaGetDeviceCount(&gpus));
    CHECK(cudaSetDevice(local_rank % gpus));
}

#endif
