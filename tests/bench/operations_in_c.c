/* Usage: operations_in_c cpu|cuda NX NY NZ FILE.npy
   Prints the median ms of each operation of operation_tables.py, as blocking calls of pencil.h. */
#include <pencil.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WARMUP = 3, TRIALS = 9 };

static const pencil_pattern RANDOM = {.kind = PENCIL_PATTERN_RANDOM};
static const pencil_dtype F64 = {PENCIL_F64, 1};
static pencil_context *context;
static int rank;

static void check(pencil_status status) {
    if (status == PENCIL_OK)
        return;
    (void)fprintf(stderr, "%s\n", pencil_last_error()->message);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_median(const char *name, double seconds[TRIALS]) {
    qsort(seconds, TRIALS, sizeof *seconds, compare_times);
    if (rank == 0)
        printf("%s %g\n", name, 1e3 * seconds[TRIALS / 2]);
}

#define TIME(name, call)                                                                           \
    do {                                                                                           \
        double seconds[WARMUP + TRIALS];                                                           \
        for (int trial = 0; trial < WARMUP + TRIALS; trial++) {                                    \
            MPI_Barrier(MPI_COMM_WORLD);                                                           \
            double start = MPI_Wtime();                                                            \
            check(call);                                                                           \
            MPI_Barrier(MPI_COMM_WORLD);                                                           \
            seconds[trial] = MPI_Wtime() - start;                                                  \
        }                                                                                          \
        print_median(name, seconds + WARMUP);                                                      \
    } while (0)

static pencil_field *filled(const int64_t gdims[3], pencil_field_settings settings) {
    pencil_description description = {.grid.gdims = {gdims[0], gdims[1], gdims[2]},
                                      .settings = settings};
    pencil_field *field;
    check(pencil_field_allocate(context, &description, &field));
    check(pencil_fill(field, &RANDOM));
    return field;
}

static void time_movements(const int64_t gdims[3], const pencil_field *u) {
    pencil_field *turned = filled(gdims, (pencil_field_settings){.dtype = F64, .axis = 1}),
                 *edged = filled(gdims, (pencil_field_settings){.dtype = F64, .halo = {1, 1, 1}}),
                 *single = filled(gdims, (pencil_field_settings){.dtype = {PENCIL_F32, 1}});
    const pencil_halo_options periodic = {.periodic = {true, true, true}};
    TIME("transpose", pencil_transpose(u, turned, PENCIL_TRANSPOSE_AUTO, PENCIL_BLOCKING));
    TIME("halo", pencil_update_halos(edged, &periodic, PENCIL_BLOCKING));
    TIME("copy", pencil_copy(u, single, NULL, PENCIL_BLOCKING));
    pencil_field_destroy(turned);
    pencil_field_destroy(edged);
    pencil_field_destroy(single);
}

static void time_analysis(const pencil_field *u, pencil_field *v) {
    pencil_variable variable = {.name = "u", .field = u};
    variable.boundary.rules[1][0].kind = PENCIL_BEYOND_PERIODIC;
    variable.boundary.rules[1][1].kind = PENCIL_BEYOND_PERIODIC;
    pencil_expression expression = {.text = "u[0,1,0] - u", &variable, .variable_count = 1};
    const pencil_reduction profile = {.op = PENCIL_MEAN, .keep = {false, false, true}};
    pencil_mismatches mismatches;
    pencil_histogram_result counts = {0};
    TIME("fill", pencil_fill(v, &RANDOM));
    TIME("verify", pencil_verify(u, &RANDOM, &mismatches));
    TIME("compute", pencil_compute(&expression, v, PENCIL_BLOCKING));
    TIME("reduce", pencil_reduce(u, &profile, NULL));
    expression.text = "u";
    TIME("histogram", pencil_histogram(context, &expression, NULL, &counts));
}

static void time_fft(const char *name, const pencil_field *u, pencil_basis_kind kind) {
    const pencil_fft_options options = {.kinds = {kind, kind, kind}};
    pencil_description description;
    pencil_field *modes;
    check(pencil_fft_result(u, &options, &description));
    check(pencil_field_allocate(context, &description, &modes));
    TIME(name, pencil_fft(u, modes, &options, PENCIL_BLOCKING));
    pencil_field_destroy(modes);
}

static void time_solvers(const int64_t gdims[3], const pencil_field *u, pencil_field *v) {
    const pencil_poisson_options channel = {.laplacian = PENCIL_LAPLACIAN_FD2,
                                            .walls[2] = {PENCIL_WALL_NEUMANN, PENCIL_WALL_NEUMANN}};
    const pencil_solve_options bands = {
        .axis = 2, .band_count = 3, .bands = {{.number = 1}, {.number = 4}, {.number = 1}}};
    pencil_field *coarse = filled((int64_t[]){gdims[0] / 2, gdims[1] / 2, gdims[2] / 2},
                                  (pencil_field_settings){.dtype = F64});
    TIME("poisson", pencil_poisson(u, v, NULL, NULL));
    TIME("channel", pencil_poisson(u, v, &channel, NULL));
    TIME("solve", pencil_solve(u, v, &bands, PENCIL_BLOCKING));
    TIME("spectrum", pencil_spectrum(u, NULL, NULL));
    TIME("resample", pencil_resample(u, coarse, NULL));
    pencil_field_destroy(coarse);
    double points[3 * 100], samples[100];
    for (int i = 0; i < 3 * 100; i++)
        points[i] = 9.5;
    const pencil_sample_options probes = {.points = points, .count = 100};
    TIME("sample", pencil_sample(u, NULL, &probes, samples, NULL));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc != 6)
        MPI_Abort(MPI_COMM_WORLD, 2);
    const pencil_context_options options = {
        .device = strcmp(argv[1], "cuda") == 0 ? PENCIL_DEVICE_CUDA : PENCIL_DEVICE_CPU};
    int64_t gdims[3];
    for (int dim = 0; dim < 3; dim++)
        gdims[dim] = strtoll(argv[2 + dim], NULL, 10);
    check(pencil_context_create(MPI_COMM_WORLD, &options, &context));
    pencil_field *u = filled(gdims, (pencil_field_settings){.dtype = F64}),
                 *v = filled(gdims, (pencil_field_settings){.dtype = F64});
    time_movements(gdims, u);
    time_analysis(u, v);
    time_fft("fft", u, PENCIL_BASIS_FOURIER);
    time_fft("dct2", u, PENCIL_BASIS_DCT2);
    time_solvers(gdims, u, v);
    const pencil_file file = {.path = argv[5], .overwrite = true};
    TIME("save", pencil_save(u, &file, NULL, NULL));
    TIME("load", pencil_load(v, &(pencil_file){.path = argv[5]}, NULL, NULL));
    pencil_field_destroy(u);
    pencil_field_destroy(v);
    pencil_context_destroy(context);
    return MPI_Finalize();
}
