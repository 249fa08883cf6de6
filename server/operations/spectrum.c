#include "operations/spectrum.h"
#include "geometry/basis_kinds.h"
#include "geometry/description.h"
#include "operations/delivery.h"
#include "operations/domain.h"
#include "operations/operation.h"
#include "request/document.h"
#include "request/results.h"
#include "request/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SPECTRUM_FIELDS = 64 };

typedef struct {
    Name fields[MAX_SPECTRUM_FIELDS], out;
    int count;
    bool has_width;
    pencil_spectrum_options options;
} Spectrum;

/* What the fields of a request have in common. */
typedef struct {
    Field fields[MAX_SPECTRUM_FIELDS];
    pencil_description first;
    int64_t points[3], shells, spectra;
} Inputs;

static pencil_status read_fields(const json_t *fields, Spectrum *spectrum) {
    if (!fields)
        return REFUSE(MISSING_KEY, "fields", "fields is missing; give names, as in [\"u\",\"v\"]");
    size_t count = list_length(fields);
    if (count < 1 || count > MAX_SPECTRUM_FIELDS)
        return FAIL_PARAM("fields", "fields has %zu names; give 1 to %d", count,
                          MAX_SPECTRUM_FIELDS);
    spectrum->count = (int)count;
    for (size_t i = 0; i < count; i++)
        TRY(form_parse(NAME, "fields", list_item(fields, i), &spectrum->fields[i]));
    return PENCIL_OK;
}

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Spectrum *spectrum = arguments;
    pencil_spectrum_options *options = &spectrum->options;
    const json_t *fields = read_any(reader, "fields"), *keep = read_any(reader, "keep");
    bool axes[3];
    options->shell_width = 1;
    read_lengths(reader, options->lengths);
    spectrum->has_width = read_key(reader, "shell_width", LENGTH, &options->shell_width);
    read_key(reader, "out", NAME, &spectrum->out);
    bool has_axes = read_key(reader, "axes", AXES, axes);
    TRY(reader_finish(reader));
    TRY(read_fields(fields, spectrum));
    if (list_length(keep) > 0)
        TRY(form_parse(AXES, "keep", keep, options->keep));
    for (int dim = 0; dim < 3; dim++) {
        if (has_axes && axes[dim] && options->keep[dim])
            return FAIL_PARAM("keep",
                              "%s is in both axes and keep; an axis that is kept is not "
                              "transformed, so leave it out of one",
                              AXIS_NAMES[dim]);
        options->skip[dim] = has_axes ? !axes[dim] : options->keep[dim];
    }
    return check_fft_library(cluster, "");
}

/* The mode numbers of a cosine transform are not those of another kind. */
static pencil_basis_kind wall_kind(const pencil_description *field, int dim) {
    return kind_is_cosine(field->basis[dim].kind) ? field->basis[dim].kind : PENCIL_BASIS_POINTS;
}

static pencil_status check_alike(const Spectrum *spectrum, const Inputs *inputs, int i,
                                 const pencil_description *field) {
    const char *first = spectrum->fields[0].text, *name = spectrum->fields[i].text;
    int64_t points[3];
    description_points(field, points);
    if (memcmp(inputs->points, points, sizeof points) != 0)
        return FAIL_PARAM("fields",
                          "\"%s\" has %s points and \"%s\" has %s; give fields of one size", first,
                          phrase_triple(inputs->points).text, name, phrase_triple(points).text);
    for (int dim = 0; dim < 3; dim++)
        if (!spectrum->options.skip[dim] && wall_kind(field, dim) != wall_kind(&inputs->first, dim))
            return FAIL_PARAM("fields",
                              "along %s the basis of \"%s\" is %s and that of \"%s\" is %s, so "
                              "their modes differ; ask for their spectra one by one",
                              AXIS_NAMES[dim], first, BASIS_NAMES[inputs->first.basis[dim].kind],
                              name, BASIS_NAMES[field->basis[dim].kind]);
    return PENCIL_OK;
}

static pencil_status check_size(const Run *run, const Spectrum *spectrum, SpectrumSize size) {
    /* Each shell has its energies, its k and its modes. */
    bool fits = run_has_room_for(run, size.shells * ((double)size.spectra + 2));
    double listed = spectrum->out.text[0] || fits ? 0 : (double)size.spectra;
    double most = floor(MAX_RESULT_NUMBERS / (listed + 2));
    if (size.shells <= most)
        return spectrum_check_size(size);
    if (listed > 1)
        return REFUSE(LIMIT_EXCEEDED, "keep",
                      "the result has %" PRId64 " spectra of %.15g shells, and JSON takes at most "
                      "%d numbers; name a field for it with out, or keep fewer axes",
                      size.spectra, size.shells, MAX_RESULT_NUMBERS);
    return REFUSE(LIMIT_EXCEEDED, spectrum->has_width ? "shell_width" : "lengths",
                  "these lengths and points make %.15g shells, and a result holds %d; give a "
                  "larger shell_width",
                  size.shells, (int)most);
}

static pencil_status find_inputs(Run *run, const Spectrum *spectrum, Inputs *inputs) {
    SpectrumSize size = {1, 1};
    for (int i = 0; i < spectrum->count; i++) {
        Field field;
        TRY(catalog_get(&run->dispatcher->fields, "fields", spectrum->fields[i].text, &field));
        pencil_description description = describe(&field);
        pencil_spectrum_options options = spectrum->options;
        TRY(spectrum_result(&description, "fields", &options, &size));
        if (i == 0) {
            inputs->first = description;
            description_points(&description, inputs->points);
        }
        TRY(check_alike(spectrum, inputs, i, &description));
        inputs->fields[i] = field;
    }
    TRY(check_size(run, spectrum, size));
    inputs->shells = (int64_t)size.shells;
    inputs->spectra = size.spectra;
    return PENCIL_OK;
}

/* Shells suit the modes if they are about as far apart as those are along some axis. */
static void warn_of_default_width(Run *run, const Spectrum *spectrum, const Inputs *inputs) {
    const double most_ratio = 2.001;
    double closest = INFINITY, widest = 0;
    for (int dim = 0; dim < 3; dim++) {
        if (spectrum->options.skip[dim] || inputs->points[dim] == 1)
            continue;
        double apart =
            (wall_kind(&inputs->first, dim) ? 1 : 2) * M_PI / spectrum->options.lengths[dim];
        closest = fmin(closest, apart);
        widest = fmax(widest, apart);
    }
    if (widest > 0 && (closest > most_ratio || widest < 1 / most_ratio))
        run_warn(run,
                 "Shells are 1 wide, and with these lengths the wavenumbers lie %.3g apart, so %s; "
                 "give a shell_width of %.17g for one shell to each.",
                 closest, closest > 1 ? "most shells are empty" : "each shell lumps many together",
                 closest);
}

/* In several sums, so that no addition waits for the one before. */
static double sum_of(const double *values, int64_t count) {
    enum { SUMS = 8 };
    double sums[SUMS] = {0}, total = 0;
    int64_t done = 0;
    for (; done + SUMS <= count; done += SUMS)
        for (int i = 0; i < SUMS; i++)
            sums[i] += values[done + i];
    for (; done < count; done++)
        total += values[done];
    for (int i = 0; i < SUMS; i++)
        total += sums[i];
    return total;
}

/* `energies` may be taken. After `modes` is room for the wavenumbers. */
static void report(Run *run, const Spectrum *spectrum, const Inputs *inputs, void **energies,
                   double *modes) {
    const pencil_spectrum_options *options = &spectrum->options;
    int64_t count = inputs->shells;
    double width = options->shell_width, *wavenumbers = modes + count;
    double total = sum_of(*energies, count * inputs->spectra);
    for (int64_t shell = 0; shell < count; shell++)
        wavenumbers[shell] = (double)shell * width;
    bool axes[3];
    for (int dim = 0; dim < 3; dim++)
        axes[dim] = !options->keep[dim] && !options->skip[dim];
    Results k =
        results_list(wavenumbers, count, width == 1 ? RESULTS_LOOK_WHOLE : RESULTS_AS_THEY_ARE);
    Results energy = {*energies, .dtype = {PENCIL_F64, 1}};
    results_nest_axes(&energy, options->keep, inputs->points, count * (int64_t)sizeof(double));
    results_nest(&energy, count, sizeof(double));
    if (!spectrum->out.text[0])
        json_object_set_new(run->result, "energy", run_array(run, energy, energies));
    json_object_set_new(run->result, "k", run_array(run, k, NULL));
    run_report(run,
               json_pack("{so so so so so so ss}", "modes",
                         run_array(run, results_list(modes, count, RESULTS_ARE_COUNTS), NULL),
                         "total", real_json(total / (double)inputs->spectra), "lengths",
                         lengths_json(options->lengths), "shell_width", real_json(width), "axes",
                         axes_json(axes), "keep", axes_json(options->keep), "convention",
                         "a shell's energy is the sum of |FFT(u) / points|^2 / 2 over the fields "
                         "and the modes m whose |2 pi m / lengths| is nearest to its k"));
}

static pencil_status measure(Run *run, const Spectrum *spectrum, const Inputs *inputs) {
    SCOPED(delivery_close) Delivery delivery = {0};
    FREED void *energies = NULL;
    TRY(allocate_result(run, inputs->shells * inputs->spectra * (int64_t)sizeof(double),
                        &energies));
    FREED double *modes = reallocarray(NULL, 2 * (size_t)inputs->shells, sizeof *modes);
    if (!modes)
        return FAIL_ALLOCATION("the result");
    double ms = 0;
    const Consignment consignment = {spectrum->out,
                                     &inputs->first,
                                     spectrum->options.keep,
                                     inputs->fields,
                                     spectrum->count,
                                     {{"the shells", inputs->shells, -1}},
                                     1};
    TRY(spectrum->out.text[0] ? delivery_open(run, &consignment, &delivery) : PENCIL_OK);
    for (int i = 0; i < spectrum->count; i++) {
        Command command = {.kind = COMMAND_SPECTRUM,
                           .inputs = {inputs->fields[i].id},
                           .payload = PAYLOAD(spectrum->options)};
        CommandResult done = {.values = &(SpectrumSums){energies, modes, .adds = i > 0}};
        TRY(dispatch(run->dispatcher, &command, &done));
        ms += done.report.ms;
    }
    TRY(spectrum->out.text[0] ? delivery_finish(run, &delivery, energies) : PENCIL_OK);
    report(run, spectrum, inputs, &energies, modes);
    json_object_set_new(run->result, "ms", measure_json(ms));
    if (!spectrum->has_width)
        warn_of_default_width(run, spectrum, inputs);
    return PENCIL_OK;
}

static pencil_status run_spectrum(Run *run, const void *arguments) {
    const Spectrum *spectrum = arguments;
    Inputs inputs = {0};
    TRY(find_inputs(run, spectrum, &inputs));
    return measure(run, spectrum, &inputs);
}

static Table table_of(const char *result) {
    return (Table){text_member(result, "keep"), text_member(result, "energy"),
                   .columns = {{.heading = "k", .labels = text_member(result, "k")},
                               {.heading = "energy"},
                               {.heading = "modes", .labels = text_member(result, "modes")}}};
}

const Operation SPECTRUM = {.name = "spectrum",
                            .argument_bytes = sizeof(Spectrum),
                            .decode = decode,
                            .run = run_spectrum,
                            .table = table_of};
