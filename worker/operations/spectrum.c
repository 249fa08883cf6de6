#include "operations/spectrum.h"
#include "geometry/basis_kinds.h"
#include "operations/transforms/modes.h"

#include <limits.h>
#include <stdlib.h>

typedef struct {
    pencil_spectrum_options options;
    int64_t shells, spectra;
    Analysis analysis;
} Spectrum;

/* A mode is counted once, where the axes that are not transformed have the index 0. */
static void table_entry(const void *user, int dim, int64_t index, void *entry) {
    const Spectrum *spectrum = user;
    pencil_basis basis = spectrum->analysis.modes.basis[dim];
    int64_t points = spectrum->analysis.points[dim];
    bool has_conjugate = basis.kind == PENCIL_BASIS_HALVED && index > 0 && 2 * index < points;
    *(ShellEntry *)entry = (ShellEntry){
        .square = spectrum_square(&spectrum->options, dim, kind_waves(basis.kind, index, points)),
        .weight = spectrum->options.keep[dim] ? 1 : mode_weight(basis, index, points),
        .count = spectrum->options.skip[dim] ? index == 0 : 1 + has_conjugate};
}

/* `sums` is the energy of every shell of every spectrum, and then the modes of each shell. */
static ModeTask binning(const Spectrum *spectrum, const pencil_field *modes, double *sums) {
    ModeTask task = {.op = MODES_BIN,
                     .factor = 0.5,
                     .bin = {.shells = spectrum->shells, .spectra = spectrum->spectra}};
    task.bin.energy = sums;
    task.bin.modes = sums + spectrum->shells * spectrum->spectra;
    int64_t step = 1;
    for (int dim = 0; dim < 3; dim++) {
        int64_t points = spectrum->analysis.points[dim];
        pencil_basis_kind kind = spectrum->analysis.modes.basis[dim].kind;
        bool is_skipped = spectrum->options.skip[dim];
        task.bin.peak[dim] = kind_is_periodic(kind) && !is_skipped ? points / 2 : points;
        task.bin.mirrors[dim] = kind_is_periodic(kind) && kind != PENCIL_BASIS_HALVED &&
                                !spectrum->options.keep[dim] &&
                                (is_skipped || modes->layout.owned.count[dim] == points);
        task.bin.step[dim] = spectrum->options.keep[dim] ? step : 0;
        step *= spectrum->options.keep[dim] ? points : 1;
    }
    return task;
}

static pencil_status bin_lane(Spectrum *spectrum, const pencil_field *field, int lane,
                              double *sums) {
    Analysis *analysis = &spectrum->analysis;
    pencil_field modes = field_lane(field, lane);
    if (analysis_transforms(analysis)) {
        TRY(analysis_forward(analysis, field, lane));
        modes = analysis->modes;
    }
    return analysis_count(analysis, field_visit_modes(&modes, binning(spectrum, &modes, sums),
                                                      table_entry, spectrum));
}

static pencil_status bin_lanes(Spectrum *spectrum, const pencil_field *field, double *on_device,
                               double *sums, int64_t count) {
    pencil_context *context = field->context;
    Stream stream = context->queue.stream;
    int64_t bytes = count * (int64_t)sizeof *sums;
    TRY(team_vote(&context->team, queue_settle(&context->queue), NULL));
    TRY(complete(context, DEVICE_CALL(context, set_bytes, stream, on_device, 0, bytes)));
    for (int lane = 0; lane < field->settings.dtype.lanes; lane++)
        TRY(bin_lane(spectrum, field, lane, on_device));
    TRY(complete(context, DEVICE_CALL(context, copy_bytes, stream, sums, on_device, bytes)));
    return sum_over_ranks(context, sums, count);
}

static pencil_status sum_shells(Spectrum *spectrum, const pencil_field *field,
                                pencil_shell *shells) {
    pencil_context *context = field->context;
    int64_t total = spectrum->shells * spectrum->spectra, count = total + spectrum->shells;
    Buffer *on_device;
    TRY(pool_acquire(&context->pool, BUFFER_DEVICE, count * (int64_t)sizeof(double), "the shells",
                     &on_device));
    pencil_status status;
    double *sums = team_calloc(&context->team, count, sizeof *sums, &status);
    if (sums)
        status = bin_lanes(spectrum, field, (double *)on_device->allocation.data, sums, count);
    for (int64_t i = 0; sums && status == PENCIL_OK && shells && i < total; i++)
        shells[i] = (pencil_shell){sums[i], sums[total + i % spectrum->shells] /
                                                field->settings.dtype.lanes};
    free(sums);
    pool_release(&context->pool, on_device);
    return status;
}

static pencil_status resolve(const pencil_field *field, const pencil_spectrum_options *options,
                             Spectrum *spectrum) {
    *spectrum = (Spectrum){0};
    if (options)
        spectrum->options = *options;
    pencil_description input = field_description(field);
    SpectrumSize size;
    TRY(spectrum_result(&input, "field", &spectrum->options, &size));
    if (size.shells * (double)size.spectra > INT_MAX)
        return FAIL_PARAM("lengths",
                          "these lengths and points make %.15g shells in all; give a larger "
                          "shell_width, or keep fewer axes",
                          size.shells * (double)size.spectra);
    spectrum->shells = (int64_t)size.shells;
    spectrum->spectra = size.spectra;
    return PENCIL_OK;
}

pencil_status pencil_spectrum_shells(const pencil_field *field,
                                     const pencil_spectrum_options *options, int64_t *count) {
    REQUIRE(field);
    REQUIRE(count);
    Spectrum spectrum;
    TRY(resolve(field, options, &spectrum));
    *count = spectrum.shells;
    return PENCIL_OK;
}

static uint64_t options_fingerprint(const pencil_spectrum_options *options) {
    uint64_t hash = fingerprint(0, options->lengths, sizeof options->lengths);
    hash = fingerprint(hash, &options->shell_width, sizeof options->shell_width);
    hash = fingerprint(hash, options->skip, sizeof options->skip);
    return fingerprint(hash, options->keep, sizeof options->keep);
}

pencil_status pencil_spectrum(const pencil_field *field, const pencil_spectrum_options *options,
                              pencil_shell *shells) {
    REQUIRE(field);
    Spectrum spectrum;
    TRY(team_object(&field->context->team, resolve(field, options, &spectrum)));
    pencil_basis_kind kinds[3];
    for (int dim = 0; dim < 3; dim++)
        kinds[dim] = spectrum.options.skip[dim] ? PENCIL_BASIS_POINTS : PENCIL_BASIS_FOURIER;
    TRY(analysis_open(&spectrum.analysis, field, kinds, options_fingerprint(&spectrum.options)));
    return analysis_close(&spectrum.analysis, sum_shells(&spectrum, field, shells));
}
