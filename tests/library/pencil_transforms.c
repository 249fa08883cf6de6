/* The transforms on created and wrapped fields, against waves whose transforms are known. */
#include "pencil_tests.h"

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 1 << 19, POINTS = 37 * 22 * 19 };

static const pencil_dtype F64 = {PENCIL_F64, 1}, C128 = {PENCIL_C128, 1};
static const int64_t WAVE[3] = {3, 2, 6}; /* its length is 7 */

typedef double complex Formula(const int64_t at[3]);

static double phase(const int64_t at[3]) {
    return 2 * M_PI *
           ((double)(WAVE[0] * at[0]) / 37 + (double)(WAVE[1] * at[1]) / 22 +
            (double)(WAVE[2] * at[2]) / 19);
}

static double complex real_wave(const int64_t at[3]) {
    return 5 + 2 * cos(phase(at));
}

static double complex complex_wave(const int64_t at[3]) {
    return 5 + cexp(I * phase(at));
}

/* Of both waves, but for the real one's mode at minus WAVE, which halving leaves out. */
static double complex modes(const int64_t at[3]) {
    if (memcmp(at, WAVE, sizeof WAVE) == 0)
        return POINTS;
    return at[0] + at[1] + at[2] == 0 ? 5 * POINTS : 0;
}

static double complex potential(const int64_t at[3]) {
    return -2 * cos(phase(at)) / 49;
}

/* Writes the owned cells and fills the margins with ones, or checks both. */
static void visit(const pencil_field *field, Formula *formula, bool writes, bool margins_kept) {
    static double host[ROOM / sizeof(double)];
    pencil_field_settings settings;
    pencil_info info;
    void *data;
    OK(pencil_field_describe(field, &settings, &info, &data));
    int64_t lanes = settings.dtype.scalar == PENCIL_C128 ? 2 : 1;
    if (!writes)
        download(host, data, info.bytes);
    for (int64_t cell = 0; cell < info.size; cell++) {
        int64_t at[3], rest = cell;
        bool is_owned = true;
        for (int i = 0; i < 3; rest /= info.shape[info.order[i++]]) {
            int dim = info.order[i];
            int64_t local = rest % info.shape[dim] - settings.halo[dim];
            is_owned = is_owned && local >= 0 && local < info.count[dim];
            at[dim] = info.start[dim] + local;
        }
        double complex value = is_owned ? formula(at) : 1 + I;
        for (int lane = 0; lane < lanes; lane++) {
            double part = lane ? cimag(value) : creal(value);
            if (writes)
                host[lanes * cell + lane] = part;
            else if (is_owned || margins_kept)
                EXPECT(fabs(host[lanes * cell + lane] - part) < 1e-9);
        }
    }
    if (writes)
        upload(data, host, info.bytes);
}

static pencil_field *wrap(const pencil_description *description, char *data) {
    pencil_grid *own;
    pencil_field *field;
    OK(pencil_grid_create(context, &description->grid, &own));
    OK(pencil_field_wrap(own, &description->settings, data, &field));
    pencil_grid_destroy(own);
    return field;
}

typedef enum { APART, OVERLAPPING, ODD_ADDRESS, ODD_PADDING, HALOS, PLACEMENTS } Placement;

/* A signal, and a field for its transform. */
static void wrap_both(pencil_description signal, const pencil_fft_options *options,
                      Placement placement, char *memory, pencil_field **from, pencil_field **to) {
    bool is_odd = world_rank == 1;
    signal.settings.padding[1] = placement == ODD_PADDING && is_odd;
    signal.settings.halo[0] = placement == HALOS;
    char *data = memory + (placement == ODD_ADDRESS && is_odd ? 8 : 0);
    *from = wrap(&signal, data);
    pencil_description result;
    OK(pencil_fft_result(*from, options, &result));
    *to = wrap(&result, placement == OVERLAPPING ? data + 256 : data + ROOM);
}

static void there_and_back(pencil_description signal, Placement placement, char *memory) {
    pencil_field *from, *to;
    wrap_both(signal, NULL, placement, memory, &from, &to);
    pencil_description result;
    OK(pencil_fft_result(from, NULL, &result));
    bool is_real = signal.settings.dtype.scalar == PENCIL_F64;
    EXPECT(result.grid.gdims[0] == (is_real ? 19 : 37) &&
           result.settings.dtype.scalar == PENCIL_C128);
    Formula *wave = is_real ? real_wave : complex_wave;
    visit(to, potential, true, true);
    delay_stream();
    visit(from, wave, true, true);
    OK(pencil_fft(from, to, NULL, own_stream()));
    visit(to, modes, false, placement != OVERLAPPING);
    if (placement != OVERLAPPING)
        visit(from, potential, true, true);
    OK(pencil_fft(to, from, &(pencil_fft_options){.inverse = true}, own_stream()));
    visit(from, wave, false, placement != OVERLAPPING);
    pencil_field_destroy(from);
    pencil_field_destroy(to);
}

static void transform_in_every_placement(pencil_context_options options) {
    start(options);
    char *memory = device_alloc(3L * ROOM, false);
    for (int i = 0; i < 2 * 3 * PLACEMENTS; i++) {
        snprintf(scene, sizeof scene, "in case %d", i);
        int rows = 1 << i / 2 % 3;
        pencil_description signal = {
            .grid = {.gdims = {37, 22, 19},
                     .pdims = {rows, 0},
                     .transpose_backend = i % 7 < 2 ? PENCIL_TRANSPOSE_MPI_P2P : 0},
            .settings = {.dtype = i % 2 ? F64 : C128, .axis = i % 5 % 3}};
        there_and_back(signal, i / 6, memory);
    }
    stop();
    device_free(memory);
}

void wrapped_fields_transform_on_a_stream(void) {
    transform_in_every_placement((pencil_context_options){0});
    /* Between nodes a stage goes with its exchange, here over many rounds. */
    setenv("PENCIL_NODE_ID", world_rank >= 2 ? "1" : "0", true);
    transform_in_every_placement((pencil_context_options){.max_message_bytes = 4000});
    unsetenv("PENCIL_NODE_ID");
}

static void expect_spectrum(const pencil_field *field) {
    pencil_shell shells[24];
    int64_t count;
    OK(pencil_spectrum_shells(field, NULL, &count));
    EXPECT(count == 24); /* |(18, 11, 9)| is 22.9 */
    OK(pencil_spectrum(field, NULL, shells));
    for (int shell = 0; shell < count; shell++)
        EXPECT(fabs(shells[shell].energy - (shell == 0 ? 12.5 : shell == 7)) < 1e-12);
    EXPECT(shells[0].modes == 1 && shells[1].modes == 18);
}

void created_fields_give_spectra_and_potentials(void) {
    start((pencil_context_options){0});
    pencil_field *signal, *transform;
    pencil_description description;
    const pencil_fft_options ortho = {.norm = PENCIL_NORM_ORTHO};
    OK(pencil_field_create(grid, &(pencil_field_settings){.dtype = F64, .halo = {1}}, &signal));
    visit(signal, real_wave, true, true);
    finish_all_streams();
    expect_spectrum(signal);
    OK(pencil_fft_result(signal, &ortho, &description));
    OK(pencil_field_allocate(context, &description, &transform));
    OK(pencil_fft(signal, transform, &ortho, PENCIL_BLOCKING));
    expect_spectrum(transform);

    visit(transform, modes, true, true);
    finish_all_streams();
    for (int dim = 0; dim < 3; dim++)
        description.basis[dim].norm = PENCIL_NORM_BACKWARD;
    OK(pencil_field_set_basis(transform, description.basis));
    expect_spectrum(transform);

    double mean[2];
    OK(pencil_poisson(signal, signal, NULL, mean));
    EXPECT(fabs(mean[0] - 5) < 1e-12 && mean[1] == 0);
    visit(signal, potential, false, true);
    pencil_field_destroy(signal);
    pencil_field_destroy(transform);
    stop();
}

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

static double complex ramp(const int64_t at[3]) {
    return (double)(at[0] + 40 * at[1] + 900 * at[2]);
}

/* At 74 cell centres along x, with `edge` beyond, and at the positions k^2 / 2 along z. */
static double complex resampled_ramp(const int64_t at[3]) {
    return fmin(36, fmax(0, (double)at[0] / 2 - 0.25)) + (double)(40 * at[1] + 450 * at[2] * at[2]);
}

/* real_wave() on 74x22x7 points, where its 6 waves along z are too many. */
static double complex resampled_wave(const int64_t at[3]) {
    (void)at;
    return 5;
}

/* And on 8x11x19 points, which hold them all. */
static double complex coarse_wave(const int64_t at[3]) {
    return 5 + 2 * cos(2 * M_PI *
                       ((double)(WAVE[0] * at[0]) / 8 + (double)(WAVE[1] * at[1]) / 11 +
                        (double)(WAVE[2] * at[2]) / 19));
}

static void expect_resampled(Formula *old, pencil_grid_settings new_grid,
                             const pencil_resample_options *options, Formula *expected) {
    char *memory = device_alloc(2L * ROOM, false);
    for (int offset = 8; offset <= ROOM; offset += ROOM - 8) { /* overlapping, then apart */
        pencil_field *from = wrap(&(pencil_description){.grid.gdims = {37, 22, 19},
                                                        .settings = {.dtype = F64, .halo = {1}}},
                                  memory);
        pencil_field *to =
            wrap(&(pencil_description){.grid = new_grid, .settings = {.dtype = F64, .axis = 2}},
                 memory + offset);
        visit(from, old, true, true);
        finish_all_streams();
        OK(pencil_resample(from, to, options));
        visit(to, expected, false, false);
        pencil_field_destroy(from);
        pencil_field_destroy(to);
    }
    device_free(memory);
}

void wrapped_fields_are_resampled(void) {
    start((pencil_context_options){0});
    const double heights[7] = {0, 0.5, 2, 4.5, 8, 12.5, 18};
    const pencil_resample_options spectral = {.method = PENCIL_RESAMPLE_SPECTRAL};
    const pencil_resample_options linear = {
        .positions[2] = heights,
        .boundary.rules[0] = {{.kind = PENCIL_BEYOND_EDGE}, {.kind = PENCIL_BEYOND_EDGE}}};
    expect_resampled(ramp, (pencil_grid_settings){.gdims = {74, 22, 7}}, &linear, resampled_ramp);
    expect_resampled(real_wave, (pencil_grid_settings){.gdims = {74, 22, 7}}, &spectral,
                     resampled_wave);
    expect_resampled(real_wave, (pencil_grid_settings){.gdims = {8, 11, 19}}, &spectral,
                     coarse_wave);
    stop();
}

#define REFUSED(call) EXPECT((call) == PENCIL_INVALID)

void one_ranks_bad_transform_is_refused_on_all(void) {
    start((pencil_context_options){0});
    bool odd = world_rank == 1;
    pencil_field *field, *real;
    OK(pencil_field_create(grid, &(pencil_field_settings){.dtype = C128}, &field));
    OK(pencil_field_create(grid, &(pencil_field_settings){.dtype = F64}, &real));
    visit(field, complex_wave, true, true);
    finish_all_streams();
    REFUSED(pencil_fft(field, odd ? NULL : field, NULL, PENCIL_BLOCKING));
    REFUSED(pencil_fft(field, odd ? real : field, NULL, PENCIL_BLOCKING));
    REFUSED(pencil_fft(field, field, &(pencil_fft_options){.skip = {odd}}, PENCIL_BLOCKING));
    REFUSED(pencil_fft(field, field, &(pencil_fft_options){.norm = odd ? 9 : 0}, PENCIL_BLOCKING));
    REFUSED(pencil_poisson(field, field, &(pencil_poisson_options){.lengths = {odd}}, NULL));
    REFUSED(pencil_spectrum(field, &(pencil_spectrum_options){.lengths = {-odd}}, NULL));
    REFUSED(pencil_fft(field, field, &(pencil_fft_options){.kinds[1] = odd ? PENCIL_BASIS_DCT2 : 0},
                       PENCIL_BLOCKING));
    const pencil_wall wall = odd ? PENCIL_WALL_NEUMANN : PENCIL_WALL_DIRICHLET;
    REFUSED(
        pencil_poisson(field, field, &(pencil_poisson_options){.walls[2] = {wall, wall}}, NULL));
    REFUSED(pencil_spectrum(field, &(pencil_spectrum_options){.keep[2] = odd}, NULL));
    REFUSED(pencil_resample(field, odd ? real : field, NULL));
    REFUSED(pencil_resample(field, odd ? NULL : field, NULL));
    const double positions[19] = {odd};
    REFUSED(pencil_resample(field, field, &(pencil_resample_options){.positions[2] = positions}));
    REFUSED(pencil_field_set_basis(real, (pencil_basis[3]){[1] = {.kind = PENCIL_BASIS_HALVED}}));
    REFUSED(pencil_field_set_basis(
        field, (pencil_basis[3]){{.kind = PENCIL_BASIS_HALVED, .real_points = 37}}));
    OK(pencil_fft(field, field, NULL, PENCIL_BLOCKING));
    visit(field, modes, false, true);
    pencil_field_destroy(field);
    pencil_field_destroy(real);
    stop();
}
