/* Times FFTW-MPI's forward transform of N^3 complex doubles, out of place, with measured plans and
   transposed output, and prints the median in ms. With dct2 it is that transform of N^3 reals:

       mpirun -n 2 fftw_fft N [dct2] */
#include <fftw3-mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS = 7 };

static double time_trial(fftw_plan plan, double *input, ptrdiff_t reals) {
    for (ptrdiff_t i = 0; i < reals; i++)
        input[i] = (double)(i % 1009);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    fftw_execute(plan);
    MPI_Barrier(MPI_COMM_WORLD);
    return 1e3 * (MPI_Wtime() - start);
}

int main(int argc, char **argv) {
    bool is_cosine = argc == 3 && strcmp(argv[2], "dct2") == 0;
    if (argc != 2 + is_cosine)
        return 2;
    MPI_Init(&argc, &argv);
    fftw_mpi_init();
    ptrdiff_t n = strtol(argv[1], NULL, 10), planes, first_plane, unused[2];
    ptrdiff_t points = fftw_mpi_local_size_3d_transposed(n, n, n, MPI_COMM_WORLD, &planes,
                                                         &first_plane, &unused[0], &unused[1]);
    fftw_complex *from = fftw_alloc_complex(points), *to = fftw_alloc_complex(points);
    unsigned flags = FFTW_MEASURE | FFTW_DESTROY_INPUT | FFTW_MPI_TRANSPOSED_OUT;
    fftw_plan plan =
        is_cosine ? fftw_mpi_plan_r2r_3d(n, n, n, *from, *to, MPI_COMM_WORLD, FFTW_REDFT10,
                                         FFTW_REDFT10, FFTW_REDFT10, flags)
                  : fftw_mpi_plan_dft_3d(n, n, n, from, to, MPI_COMM_WORLD, FFTW_FORWARD, flags);
    double rising[TRIALS];
    for (int trial = 0; trial < TRIALS; trial++) {
        double ms = time_trial(plan, *from, is_cosine ? points : 2 * points);
        int at = trial;
        for (; at > 0 && rising[at - 1] > ms; at--)
            rising[at] = rising[at - 1];
        rising[at] = ms;
    }
    if (first_plane == 0 && planes > 0)
        printf("%f\n", rising[TRIALS / 2]);
    return MPI_Finalize();
}
