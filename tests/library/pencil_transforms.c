/* The transforms on created and wrapped fields, against waves whose transforms are known. */
#include "pencil_waves.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of both waves, but for the real one's mode at minus WAVE, which halving leaves out. */
static double complex modes(const int64_t at[3]) {
    if (memcmp(at, WAVE, sizeof WAVE) == 0)
        return POINTS;
    return at[0] + at[1] + at[2] == 0 ? 5 * POINTS : 0;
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
