/* fill and verify. */
#include "operations/pattern.h"
#include "operations/operation.h"
#include "request/document.h"
#include "request/element.h"
#include "request/results.h"

#include <inttypes.h>

typedef struct {
    Name field;
    pencil_pattern pattern;
    const json_t *value; /* read once the field's type is known */
} PatternArguments;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    (void)cluster;
    PatternArguments *request = arguments;
    pencil_pattern *pattern = &request->pattern;
    require_key(reader, "field", NAME, &request->field);
    bool has_seed = read_key(reader, "seed", SEED, &pattern->seed);
    request->value = read_any(reader, "value");
    if (request->value || has_seed)
        pattern->kind = request->value ? PENCIL_PATTERN_CONSTANT : PENCIL_PATTERN_RANDOM;
    bool has_kind = read_key(reader, "pattern", CHOICE(PATTERN_NAMES), &pattern->kind);
    TRY(reader_finish(reader));
    /* MATLAB and JavaScript write NaN and the infinities as null. */
    if (!has_kind && !has_seed && json_is_null(json_object_get(reader->object, "value")))
        return FAIL_PARAM(
            "value",
            "value is null; write \"nan\", \"inf\" or \"-inf\" with the quotes, or give a pattern");
    bool is_constant = pattern->kind == PENCIL_PATTERN_CONSTANT;
    if (is_constant && !request->value)
        return REFUSE(MISSING_KEY, "value", "value is missing; the pattern constant needs one");
    if (!is_constant && request->value)
        return FAIL_PARAM("value", "the pattern %s has no value; leave it out, or use constant",
                          PATTERN_NAMES[pattern->kind]);
    return PENCIL_OK;
}

static pencil_status resolve(Run *run, const PatternArguments *request, Field *field,
                             pencil_pattern *pattern) {
    TRY(catalog_get(&run->dispatcher->fields, "field", request->field.text, field));
    *pattern = request->pattern;
    return request->value
               ? element_parse("value", request->value, field->settings.dtype, pattern->value)
               : PENCIL_OK;
}

static pencil_status run_fill(Run *run, const void *arguments) {
    Field field;
    pencil_pattern pattern;
    TRY(resolve(run, arguments, &field, &pattern));
    pencil_description before = describe(&field);
    Product product = {.name = field.name};
    TRY(fill_result(&before, &pattern, &product.description));
    Command command = {.kind = COMMAND_FILL, .payload = PAYLOAD(pattern)};
    return produce(run->dispatcher, &product, &command, NULL, NULL);
}

static pencil_status refuse_mismatches(Run *run, const Field *field,
                                       const pencil_mismatches *found) {
    json_t *expected = results_json((Results){found->expected, .dtype = field->settings.dtype});
    json_t *actual = results_json((Results){found->actual, .dtype = field->settings.dtype});
    FREED char *expected_text = document_text(expected);
    FREED char *actual_text = document_text(actual);
    record_failure((pencil_status)VERIFY_MISMATCH, "",
                   "%" PRId64 " of the %" PRId64 " elements of \"%s\" differ from the pattern; the "
                   "first is at %s, which holds %.80s instead of %.80s",
                   found->count, volume(field->grid.settings.gdims), field->name.text,
                   phrase_triple(found->first).text, actual_text ? actual_text : "?",
                   expected_text ? expected_text : "?");
    run->evidence =
        json_pack("{si sI so so so}", "rank", found->rank, "mismatches", (json_int_t)found->count,
                  "first", triple_json(found->first), "expected", expected, "actual", actual);
    return (pencil_status)VERIFY_MISMATCH;
}

static pencil_status run_verify(Run *run, const void *arguments) {
    Field field;
    pencil_pattern pattern;
    TRY(resolve(run, arguments, &field, &pattern));
    Command command = {.kind = COMMAND_VERIFY, .inputs = {field.id}, .payload = PAYLOAD(pattern)};
    pencil_mismatches found;
    TRY(dispatch(run->dispatcher, &command, &(CommandResult){.values = &found}));
    json_object_set_new(run->result, "mismatches", json_integer(found.count));
    return found.count ? refuse_mismatches(run, &field, &found) : PENCIL_OK;
}

const Operation FILL = {
    .name = "fill", .argument_bytes = sizeof(PatternArguments), .decode = decode, .run = run_fill};

const Operation VERIFY = {.name = "verify",
                          .argument_bytes = sizeof(PatternArguments),
                          .decode = decode,
                          .run = run_verify};
