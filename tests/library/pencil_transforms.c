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

static void there_and_back(pencil_description signal, Placement placement, char *memory) {
    bool is_odd = world_rank == 1;
    signal.settings.padding[1] = placement == ODD_PADDING && is_odd;
    signal.settings.halo[0] = placement == HALOS;
    char *data = memory + (placement == ODD_ADDRESS && is_odd ? 8 : 0);
    pencil_field *from = wrap(&signal, data);
    pencil_description result;
    OK(pencil_fft_result(from, NULL, &result));
    bool is_real = signal.settings.dtype.scalar == PENCIL_F64;
    EXPECT(result.grid.gdims[0] == (is_real ? 19 : 37) &&
           result.settings.dtype.scalar == PENCIL_C128);
    pencil_field *to = wrap(&result, placement == OVERLAPPING ? data + 256 : data + ROOM);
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

void wrapped_fields_transform_on_a_stream(void) {
    start((pencil_context_options){0});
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
    REFUSED(pencil_field_set_basis(real, (pencil_basis[3]){{.kind = PENCIL_BASIS_FOURIER}}));
    REFUSED(pencil_field_set_basis(
        field, (pencil_basis[3]){{.kind = PENCIL_BASIS_HALVED, .real_points = 37}}));
    OK(pencil_fft(field, field, NULL, PENCIL_BLOCKING));
    visit(field, modes, false, true);
    pencil_field_destroy(field);
    pencil_field_destroy(real);
    stop();
}
