/* Cosines, Poisson solves and banded solves between walls. */
#include "pencil_waves.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double centre(const int64_t at[3], int dim) {
    const double points[3] = {37, 22, 19};
    return ((double)at[dim] + 0.5) / points[dim];
}

/* It meets two Neumann walls in x, two Dirichlet walls in y, and one of each in z. */
static double complex standing_wave(const int64_t at[3]) {
    return cos(3 * M_PI * centre(at, 0)) * sin(2 * M_PI * centre(at, 1)) *
           cos(6.5 * M_PI * centre(at, 2));
}

static double complex standing_modes(const int64_t at[3]) {
    return at[0] == 3 && at[1] == 1 && at[2] == 6 ? POINTS : 0;
}

/* In a box whose sides are pi long. */
static double complex standing_potential(const int64_t at[3]) {
    return standing_wave(at) / -(3 * 3 + 2 * 2 + 6.5 * 6.5);
}

void wrapped_fields_take_cosines_and_walls(void) {
    start((pencil_context_options){0});
    char *memory = device_alloc(3L * ROOM, false);
    const pencil_fft_options cosines = {
        .kinds = {PENCIL_BASIS_DCT2, PENCIL_BASIS_DST2, PENCIL_BASIS_DCT4}};
    const pencil_poisson_options box = {.lengths = {M_PI, M_PI, M_PI},
                                        .walls = {{PENCIL_WALL_NEUMANN, PENCIL_WALL_NEUMANN},
                                                  {PENCIL_WALL_DIRICHLET, PENCIL_WALL_DIRICHLET},
                                                  {PENCIL_WALL_NEUMANN, PENCIL_WALL_DIRICHLET}}};
    for (int i = 0; i < 3 * PLACEMENTS; i++) {
        snprintf(scene, sizeof scene, "in case %d", i);
        Placement placement = i / 3;
        pencil_description signal = {.grid = {.gdims = {37, 22, 19}, .pdims = {1 << i % 3, 0}},
                                     .settings = {.dtype = i % 2 ? F64 : C128, .axis = i % 4 % 3}};
        pencil_field *from, *to;
        wrap_both(signal, &cosines, placement, memory, &from, &to);
        delay_stream();
        visit(from, standing_wave, true, true);
        OK(pencil_fft(from, to, &cosines, own_stream()));
        visit(to, standing_modes, false, false);
        OK(pencil_fft(to, from, &(pencil_fft_options){.inverse = true}, own_stream()));
        visit(from, standing_wave, false, placement != OVERLAPPING);
        double mean[2] = {1, 1};
        OK(pencil_poisson(from, from, &box, mean));
        EXPECT(mean[0] == 0 && mean[1] == 0);
        visit(from, standing_potential, false, placement != OVERLAPPING);
        pencil_field_destroy(from);
        pencil_field_destroy(to);
    }
    stop();
    device_free(memory);
}

static double face(int64_t k) {
    return (double)(k * (k + 9)) / 100;
}

static double height(int64_t k) {
    return (face(k) + face(k + 1)) / 2;
}

/* Three waves along x, which grow from plane to plane. */
static double complex channel(const int64_t at[3]) {
    return height(at[2]) * cos(6 * M_PI * centre(at, 0));
}

/* The slope along z is the same between any two centres, and 0 at the walls. */
static double complex channel_source(const int64_t at[3]) {
    int64_t k = at[2];
    double along_x = -pow(37 / M_PI * sin(3 * M_PI / 37), 2);
    double along_z = ((k < 18) - (k > 0)) / (face(k + 1) - face(k)) / height(k);
    return 4 + (along_x + along_z) * channel(at);
}

void a_stretched_channel_is_solved_and_has_a_spectrum_in_each_plane(void) {
    start((pencil_context_options){0});
    double faces[20], mean[2];
    for (int k = 0; k < 20; k++)
        faces[k] = face(k);
    pencil_field *field;
    OK(pencil_field_create(grid, &(pencil_field_settings){.dtype = F64, .halo = {1, 1, 1}},
                           &field));
    visit(field, channel_source, true, true);
    finish_all_streams();
    const pencil_poisson_options walls = {.walls[2] = {PENCIL_WALL_NEUMANN, PENCIL_WALL_NEUMANN},
                                          .faces[2] = faces};
    OK(pencil_poisson(field, field, &walls, mean));
    EXPECT(fabs(mean[0] - 4) < 1e-12);
    visit(field, channel, false, true);

    enum { SHELLS = 13, WAVES_SHELL = 2 }; /* 18 and 3 waves, in shells that are 1.5 wide */
    const pencil_spectrum_options by_plane = {.shell_width = 1.5, .skip[1] = true, .keep[2] = true};
    pencil_shell shells[19][SHELLS];
    int64_t count;
    OK(pencil_spectrum_shells(field, &by_plane, &count));
    EXPECT(count == SHELLS);
    OK(pencil_spectrum(field, &by_plane, shells[0]));
    for (int k = 0; k < 19; k++)
        for (int shell = 0; shell < SHELLS; shell++)
            EXPECT(fabs(shells[k][shell].energy - (shell == WAVES_SHELL) * pow(height(k), 2) / 4) <
                   1e-10);
    pencil_field_destroy(field);
    stop();
}

static double channel_shift;

static double complex shifted_source(const int64_t at[3]) {
    return channel_source(at) - 4 - channel_shift * channel(at);
}

void a_solver_repeats_poisson_on_its_stream_with_any_shift(void) {
    start((pencil_context_options){0});
    char *memory = device_alloc(ROOM, false);
    double faces[20], mean[2];
    for (int k = 0; k < 20; k++)
        faces[k] = face(k);
    pencil_poisson_options options = {.walls[2] = {PENCIL_WALL_NEUMANN, PENCIL_WALL_NEUMANN},
                                      .faces[2] = faces};
    for (int rows = 1; rows <= 4; rows *= 2) {
        pencil_field *field =
            wrap(&(pencil_description){.grid = {.gdims = {37, 22, 19}, .pdims = {rows}},
                                       .settings = {.dtype = F64, .halo = {1, 1, 1}}},
                 memory);
        int64_t misses = 0;
        for (int step = 0; step < 3; step++) {
            options.shift = channel_shift = 7.5 * step;
            delay_stream();
            visit(field, shifted_source, true, true);
            OK(pencil_poisson_on_stream(field, field, &options, NULL, own_stream()));
            visit(field, channel, false, true);
            EXPECT(step == 0 || described().plan_misses == misses);
            misses = described().plan_misses;
        }
        options.shift = 0;
        delay_stream();
        visit(field, channel_source, true, true);
        EXPECT(pencil_poisson_on_stream(field, field, &options, world_rank ? mean : NULL,
                                        own_stream()) == PENCIL_INVALID);
        OK(pencil_poisson_on_stream(field, field, &options, mean, own_stream()));
        EXPECT(fabs(mean[0] - 4) < 1e-12);
        visit(field, channel, false, true);
        pencil_field_destroy(field);
    }
    stop();
    device_free(memory);
}

static int64_t bytes_sent;

/* Stands in front of MPI's own. */
int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
    int bytes;
    MPI_Type_size(datatype, &bytes);
    bytes_sent += (int64_t)count * bytes;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

/* By all ranks, since the last call. */
static double fields_sent(const int64_t gdims[3]) {
    double fields = (double)bytes_sent / (double)(8 * gdims[0] * gdims[1] * gdims[2]);
    MPI_Allreduce(MPI_IN_PLACE, &fields, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    bytes_sent = 0;
    return fields;
}

void little_of_a_channel_leaves_its_slab(void) {
    start((pencil_context_options){0});
    pencil_description slabs = {.grid = {.gdims = {32, 8, 192},
                                         .pdims = {1, 4},
                                         .transpose_backend = PENCIL_TRANSPOSE_MPI_P2P},
                                .settings.dtype = F64};
    const pencil_poisson_options options = {.laplacian = PENCIL_LAPLACIAN_FD2,
                                            .walls[2] = {PENCIL_WALL_NEUMANN, PENCIL_WALL_NEUMANN}};
    pencil_field *field, *transposed;
    OK(pencil_field_allocate(context, &slabs, &field));
    slabs.settings.axis = 2;
    OK(pencil_field_allocate(context, &slabs, &transposed));
    OK(pencil_fill(field, &INDEX));
    fields_sent(slabs.grid.gdims);
    OK(pencil_transpose(field, transposed, PENCIL_TRANSPOSE_AUTO, PENCIL_BLOCKING));
    EXPECT(fabs(fields_sent(slabs.grid.gdims) - 0.75) < 0.01); /* so the count is right */
    OK(pencil_poisson(field, field, &options, NULL));
    EXPECT(fields_sent(slabs.grid.gdims) < 0.2);
    pencil_field_destroy(field);
    pencil_field_destroy(transposed);
    stop();
}

static int solved_axis;

/* The periodic bands 1, 5, 2 applied to the wave. */
static double complex banded_wave(const int64_t at[3]) {
    int64_t below[3] = {at[0], at[1], at[2]}, above[3] = {at[0], at[1], at[2]};
    below[solved_axis]--;
    above[solved_axis]++;
    return complex_wave(below) + 5 * complex_wave(at) + 2 * complex_wave(above);
}

void wrapped_fields_are_solved_along_each_axis(void) {
    start((pencil_context_options){0});
    char *memory = device_alloc(3L * ROOM, false);
    for (int i = 0; i < 3 * PLACEMENTS; i++) {
        snprintf(scene, sizeof scene, "in case %d", i);
        solved_axis = i % 3;
        Placement placement = i / 3;
        pencil_description signal = {.grid = {.gdims = {37, 22, 19}, .pdims = {2, 2}},
                                     .settings = {.dtype = C128, .axis = 1}};
        pencil_field *from, *to;
        wrap_both(signal, &(pencil_fft_options){.skip = {true, false, true}}, placement, memory,
                  &from, &to);
        const pencil_solve_options options = {
            solved_axis, 3, {{.number = 1}, {.number = 5}, {.number = 2}}, .periodic = true};
        visit(to, potential, true, true);
        delay_stream();
        visit(from, banded_wave, true, true);
        OK(pencil_solve(from, to, &options, own_stream()));
        visit(to, complex_wave, false, placement != OVERLAPPING);
        pencil_field_destroy(from);
        pencil_field_destroy(to);
    }
    stop();
    device_free(memory);
}
