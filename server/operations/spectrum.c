#include "description.h"
#include "operations/domain.h"
#include "operations/operation.h"
#include "request/document.h"
#include "request/settings.h"
#include "transforms.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_SPECTRUM_FIELDS = 64 };

static const char *const COLUMNS[] = {"k", "energy", "modes"};

typedef struct {
    Name fields[MAX_SPECTRUM_FIELDS];
    int count;
    pencil_spectrum_options options;
} Spectrum;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Spectrum *spectrum = arguments;
    const json_t *fields = read_any(reader, "fields");
    read_lengths(reader, spectrum->options.lengths);
    TRY(reader_finish(reader));
    if (!fields)
        return REFUSE(MISSING_KEY, "fields", "fields is missing; give names, as in [\"u\",\"v\"]");
    size_t count = list_length(fields);
    if (count < 1 || count > MAX_SPECTRUM_FIELDS)
        return FAIL_PARAM("fields", "fields has %zu names; give 1 to %d", count,
                          MAX_SPECTRUM_FIELDS);
    spectrum->count = (int)count;
    for (size_t i = 0; i < count; i++)
        TRY(form_parse(NAME, "fields", list_item(fields, i), &spectrum->fields[i]));
    return check_fft_library(cluster, "");
}

static pencil_status find_fields(Dispatcher *dispatcher, const Spectrum *spectrum, ObjectId *ids,
                                 double *shells) {
    int64_t first[3], points[3];
    for (int i = 0; i < spectrum->count; i++) {
        Field field;
        TRY(catalog_get(&dispatcher->fields, "fields", spectrum->fields[i].text, &field));
        pencil_description description = describe(&field);
        pencil_spectrum_options options = spectrum->options;
        TRY(spectrum_result(&description, "fields", &options, shells));
        description_points(&description, i == 0 ? first : points);
        if (i > 0 && memcmp(first, points, sizeof points) != 0)
            return FAIL_PARAM("fields",
                              "\"%s\" has %s points and \"%s\" has %s; give fields of one size",
                              spectrum->fields[0].text, phrase_triple(first).text, field.name.text,
                              phrase_triple(points).text);
        ids[i] = field.id;
    }
    return PENCIL_OK;
}

/* `shells` has room for one field's, and then for their sums over all fields. */
static pencil_status measure(Run *run, const Spectrum *spectrum, const ObjectId *ids, int64_t count,
                             pencil_shell *shells) {
    pencil_shell *sums = shells + count;
    double ms = 0, total = 0;
    for (int i = 0; i < spectrum->count; i++) {
        Command command = {
            .kind = COMMAND_SPECTRUM, .inputs = {ids[i]}, .payload = PAYLOAD(spectrum->options)};
        CommandResult done = {.values = shells};
        TRY(dispatch(run->dispatcher, &command, &done));
        ms += done.report.ms;
        for (int64_t shell = 0; shell < count; shell++)
            sums[shell].energy += shells[shell].energy;
    }
    json_t *k = json_array(), *energy = json_array(), *modes = json_array();
    for (int64_t shell = 0; shell < count; shell++) {
        json_array_append_new(k, json_integer(shell));
        json_array_append_new(energy, real_json(sums[shell].energy));
        json_array_append_new(modes, json_integer((json_int_t)shells[shell].modes));
        total += sums[shell].energy;
    }
    run_report(run, json_pack("{so so so so so ss so}", "k", k, "energy", energy, "modes", modes,
                              "total", real_json(total), "lengths",
                              lengths_json(spectrum->options.lengths), "convention",
                              "energy[k] is the sum of |FFT(u) / points|^2 / 2 over the fields and "
                              "the modes m whose |2 pi m / lengths| rounds to k",
                              "ms", measure_json(ms)));
    return PENCIL_OK;
}

static pencil_status run_spectrum(Run *run, const void *arguments) {
    const Spectrum *spectrum = arguments;
    ObjectId ids[MAX_SPECTRUM_FIELDS];
    int64_t most = MAX_RESULT_NUMBERS / COUNT_OF(COLUMNS);
    double count = 1;
    TRY(find_fields(run->dispatcher, spectrum, ids, &count));
    if (count > (double)most)
        return REFUSE(LIMIT_EXCEEDED, "lengths",
                      "these lengths and points make %.15g shells, and a result holds %d; give "
                      "lengths in a smaller unit",
                      count, (int)most);
    pencil_shell *shells = calloc(2 * (size_t)count, sizeof *shells);
    if (!shells)
        return FAIL_ALLOCATION("the result");
    pencil_status status = measure(run, spectrum, ids, (int64_t)count, shells);
    free(shells);
    return status;
}

static void print_csv(FILE *out, const json_t *result) {
    fputs("k,energy,modes\n", out);
    for (size_t shell = 0; shell < json_array_size(json_object_get(result, "k")); shell++)
        for (int i = 0; i < COUNT_OF(COLUMNS); i++) {
            const json_t *cell = json_array_get(json_object_get(result, COLUMNS[i]), shell);
            if (json_is_string(cell))
                fputs(json_string_value(cell), out);
            else
                json_dumpf(cell, out, JSON_ENCODE_ANY);
            fputc(i + 1 < COUNT_OF(COLUMNS) ? ',' : '\n', out);
        }
}

const Operation SPECTRUM = {.name = "spectrum",
                            .argument_bytes = sizeof(Spectrum),
                            .decode = decode,
                            .run = run_spectrum,
                            .print_csv = print_csv};
