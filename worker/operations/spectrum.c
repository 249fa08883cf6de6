#include "operations/spectrum.h"
#include "geometry/basis_kinds.h"
#include "operations/spectra.h"
#include "operations/transforms/modes.h"
#include "script/call.h"

#include <string.h>

typedef struct {
    pencil_spectrum_options options;
    int64_t shells, spectra;
    Modes modes;
    int lanes;
    pencil_shell *result;     /* or NULL */
    const SpectrumSums *sums; /* likewise */
} Spectrum;

/* A mode is counted once, where the axes that are not transformed have the index 0. */
static void table_entry(const void *user, int dim, int64_t index, void *entry) {
    const Spectrum *spectrum = user;
    pencil_basis basis = spectrum->modes.basis[dim];
    int64_t points = spectrum->modes.points[dim];
    bool has_conjugate = basis.kind == PENCIL_BASIS_HALVED && index > 0 && 2 * index < points;
    *(ShellEntry *)entry = (ShellEntry){
        .square = spectrum_square(&spectrum->options, dim, kind_waves(basis.kind, index, points)),
        .weight = spectrum->options.keep[dim] ? 1 : mode_weight(basis, index, points),
        .count = spectrum->options.skip[dim] ? index == 0 : 1 + has_conjugate};
}

/* The last transform adds its modes to the shells. Without one, a pass along any axis that is not
   kept does, and best along the fastest. */
static Passes binning(const Spectrum *spectrum, const pencil_field *field, const Totals *sums) {
    const bool *keep = spectrum->options.keep;
    const int *order = field->grid.mem_order[field->settings.axis];
    Passes passes = spectrum->modes.passes;
    Pass *last = passes_last(&passes, order[!keep[order[0]] ? 0 : !keep[order[1]] ? 1 : 2]);
    last->totals = sums;
    last->line.step = MODES_BINNED;
    last->line.scale = 0.5;
    last->line.entry = table_entry;
    last->line.user = spectrum;
    last->line.shells = spectrum->shells;
    last->line.spectra = spectrum->spectra;
    for (int64_t dim = 0, step = 1; dim < 3; dim++) {
        last->line.spectrum_step[dim] = keep[dim] ? step : 0;
        step *= keep[dim] ? spectrum->modes.points[dim] : 1;
        passes.mixes[dim] = !keep[dim];
    }
    return passes;
}

static void hand_over_sums(const Spectrum *spectrum, const double *totals) {
    const SpectrumSums *sums = spectrum->sums;
    int64_t count = spectrum->shells * spectrum->spectra;
    if (sums->adds)
        for (int64_t i = 0; i < count; i++)
            sums->energies[i] += totals[i];
    else
        memcpy(sums->energies, totals, (size_t)count * sizeof *totals);
    for (int64_t i = 0; i < spectrum->shells; i++)
        sums->modes[i] = totals[count + i] / spectrum->lanes;
}

static pencil_status hand_over(const void *state, Execution *run) {
    const double *sums = (const double *)((const Totals *)state)->on_host->data;
    const Spectrum *spectrum = run->arguments;
    int64_t shells = spectrum->shells, total = shells * spectrum->spectra;
    if (spectrum->sums)
        hand_over_sums(spectrum, sums);
    pencil_shell *result = spectrum->result;
    for (int64_t i = 0; result && i < total; i++)
        result[i] = (pencil_shell){sums[i], i < shells ? sums[total + i] / spectrum->lanes
                                                       : result[i - shells].modes};
    return PENCIL_OK;
}

static pencil_status write_spectrum(Script *script, void *arguments) {
    Spectrum *spectrum = arguments;
    const pencil_field *field = script->inputs[0];
    pencil_basis_kind kinds[3];
    for (int dim = 0; dim < 3; dim++)
        kinds[dim] = spectrum->options.skip[dim] ? PENCIL_BASIS_POINTS : PENCIL_BASIS_FOURIER;
    spectrum->modes = modes_of(field, kinds);
    /* The energy of every shell of every spectrum, and then the modes of each shell. */
    Totals blank = {.scalar = PENCIL_F64,
                    .op = PENCIL_SUM,
                    .count = spectrum->shells * (spectrum->spectra + 1)},
           *sums;
    TRY(SCRIPT_KEEP(script, blank, &sums));
    TRY(totals_reserve(script, sums));
    TRY(script_clear_totals(script, sums));
    Passes passes = binning(spectrum, field, sums);
    for (int lane = 0; lane < spectrum->lanes; lane++)
        TRY(script_passes(script, &passes, field, lane, NULL));
    TRY(script_combine_totals(script, sums));
    return script_work(script, hand_over, sums, NULL, NULL);
}

static pencil_status resolve(const pencil_field *field, const pencil_spectrum_options *options,
                             Spectrum *spectrum) {
    *spectrum = (Spectrum){.lanes = field->settings.dtype.lanes};
    if (options)
        spectrum->options = *options;
    pencil_description input = field_description(field);
    SpectrumSize size;
    TRY(spectrum_result(&input, "field", &spectrum->options, &size));
    TRY(spectrum_check_size(size));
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

static pencil_status measure(const pencil_field *field, const pencil_spectrum_options *options,
                             pencil_shell *shells, const SpectrumSums *sums) {
    Spectrum spectrum;
    TRY(team_object(&field->context->team, resolve(field, options, &spectrum)));
    spectrum.result = shells;
    spectrum.sums = sums;
    const pencil_spectrum_options *asked = &spectrum.options;
    uint64_t settings = FINGERPRINT(FINGERPRINT(0, asked->lengths), asked->shell_width);
    return perform(&(Call){.name = "spectrum",
                           .context = field->context,
                           .inputs = {field},
                           .settings = FINGERPRINT(FINGERPRINT(settings, asked->skip), asked->keep),
                           .write = write_spectrum,
                           .arguments = &spectrum,
                           .stream = PENCIL_BLOCKING});
}

pencil_status pencil_spectrum(const pencil_field *field, const pencil_spectrum_options *options,
                              pencil_shell *shells) {
    REQUIRE(field);
    return measure(field, options, shells, NULL);
}

pencil_status spectrum_into_sums(const pencil_field *field, const pencil_spectrum_options *options,
                                 const SpectrumSums *sums) {
    return measure(field, options, NULL, sums);
}
