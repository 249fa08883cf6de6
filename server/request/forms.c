#include "request/forms.h"

#include "base/integers.h"
#include "elements/dtype.h"
#include "geometry/decomposition.h"
#include "request/document.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define EXACT_DOUBLES 0x1p53

size_t list_length(const json_t *list) {
    return json_is_array(list) ? json_array_size(list) : list && !json_is_null(list);
}

json_t *list_item(const json_t *list, size_t index) {
    return json_is_array(list) ? json_array_get(list, index) : (json_t *)list;
}

bool is_number(const json_t *value) {
    return json_is_number(value) || literal_text(value);
}

double number_value(const json_t *value) {
    return literal_text(value) ? strtod(literal_text(value), NULL) : json_number_value(value);
}

bool whole_number(const json_t *value, int64_t *number) {
    double real = json_real_value(value);
    if (json_is_integer(value))
        *number = json_integer_value(value);
    else if (json_is_real(value) && real == trunc(real) && fabs(real) <= EXACT_DOUBLES)
        *number = (int64_t)real;
    else
        return false;
    return true;
}

bool unsigned_number(const json_t *value, uint64_t *number) {
    const char *digits = literal_text(value) ? literal_text(value) : json_string_value(value);
    if (!digits) {
        int64_t small = -1;
        whole_number(value, &small);
        *number = (uint64_t)small;
        return small >= 0;
    }
    char *end;
    errno = 0;
    *number = strtoull(digits, &end, 10);
    return isdigit((unsigned char)digits[0]) && *end == '\0' && errno == 0;
}

static bool parse(const Form *form, const json_t *value, void *out) {
    return form->rules->parse(form, value, out);
}

static bool parse_integer(const Form *form, const json_t *value, void *out) {
    int64_t number;
    if (!whole_number(value, &number) || number < form->min || number > form->max)
        return false;
    if (form->size == sizeof(int))
        *(int *)out = (int)number;
    else
        *(int64_t *)out = number;
    return true;
}

static void describe_integer(const Form *form, Phrase *phrase) {
    phrase_append(phrase, "a whole number from %" PRId64 " to %" PRId64, form->min, form->max);
}

static bool parse_number(const Form *form, const json_t *value, void *out) {
    double number = number_value(value);
    *(double *)out = number;
    return is_number(value) && number >= 0 && number <= (double)form->max;
}

static void describe_number(const Form *form, Phrase *phrase) {
    phrase_append(phrase, "a number from 0 to %" PRId64, form->max);
}

static bool parse_choice(const Form *form, const json_t *value, void *out) {
    int index = json_is_string(value) ? name_index(form->words, json_string_value(value)) : -1;
    memcpy(out, &index, sizeof index);
    return index >= 0;
}

static void describe_choice(const Form *form, Phrase *phrase) {
    phrase_append(phrase, "%s", phrase_choices(form->words).text);
}

static size_t form_size(const Form *form) {
    size_t items = 1;
    for (; form->item; form = form->item)
        items *= (size_t)form->count;
    return items * form->size;
}

/* Every item of a list, which must have `least` to `most` of them. */
static bool parse_items(const Form *item, const json_t *list, int least, int most, void *out) {
    size_t length = list_length(list);
    if (length < (size_t)least || length > (size_t)most)
        return false;
    for (size_t i = 0; i < length; i++)
        if (!parse(item, list_item(list, i), (char *)out + i * form_size(item)))
            return false;
    return true;
}

static bool parse_tuple(const Form *form, const json_t *value, void *out) {
    if (parse_items(form->item, value, form->count, form->count, out))
        return true;
    for (int i = 0; i < form->count; i++)
        if (!parse(form->item, value, (char *)out + (size_t)i * form_size(form->item)))
            return false;
    return true;
}

static void describe_tuple(const Form *form, Phrase *phrase) {
    form->item->rules->describe(form->item, phrase);
    phrase_append(phrase, ", or an array of %d of those", form->count);
}

const FormRules INTEGER_RULES = {parse_integer, describe_integer};
const FormRules NUMBER_RULES = {parse_number, describe_number};
const FormRules CHOICE_RULES = {parse_choice, describe_choice};
const FormRules TUPLE_RULES = {parse_tuple, describe_tuple};

static void describe_fixed(const Form *form, Phrase *phrase) {
    phrase_append(phrase, "%s", form->description);
}

/* A form without parameters, whose parser is parse_NAME(value, out). Its description comes last,
   followed by any other members. */
#define FIXED_FORM(FORM, name, type, ...)                                                          \
    static bool apply_##name(const Form *form, const json_t *value, void *out) {                   \
        (void)form;                                                                                \
        return parse_##name(value, out);                                                           \
    }                                                                                              \
    const Form *const FORM = &(const Form) {                                                       \
        .rules = &(const FormRules){apply_##name, describe_fixed}, .size = sizeof(type),           \
        .description = __VA_ARGS__                                                                 \
    }

static bool parse_boolean(const json_t *value, bool *out) {
    int number = json_is_true(value);
    bool valid = json_is_boolean(value) || parse(INTEGER(int, 0, 1), value, &number);
    *out = number;
    return valid;
}

static bool parse_seed(const json_t *value, uint64_t *out) {
    return unsigned_number(value, out);
}

static bool parse_name(const json_t *value, Name *out) {
    static const char ALLOWED[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789_.-";
    const char *text = json_string_value(value);
    size_t length = json_string_length(value);
    if (length == 0 || length > MAX_NAME_LENGTH || strspn(text, ALLOWED) != length ||
        strchr(".-", text[0]))
        return false;
    memcpy(out->text, text, length + 1);
    return true;
}

static bool parse_dtype(const json_t *value, pencil_dtype *out) {
    return json_is_string(value) && dtype_parse(json_string_value(value), out);
}

static const char *advise_dtype(const json_t *value) {
    return json_is_string(value) ? dtype_advice(json_string_value(value)) : NULL;
}

static bool parse_axis(const json_t *value, int *out) {
    return parse(CHOICE(AXIS_NAMES), value, out) || parse(INTEGER(int, 0, 2), value, out);
}

static bool parse_axes(const json_t *value, bool out[3]) {
    int axes[3] = {-1, -1, -1};
    if (!parse_items(AXIS, value, 1, 3, axes))
        return false;
    memset(out, 0, 3 * sizeof *out);
    for (int i = 0; i < 3 && axes[i] >= 0; i++) {
        if (out[axes[i]])
            return false;
        out[axes[i]] = true;
    }
    return true;
}

static bool parse_order(const json_t *value, int out[3]) {
    if (json_string_length(value) != 3)
        return false;
    for (int i = 0; i < 3; i++)
        out[i] = name_index(AXIS_NAMES, (char[2]){json_string_value(value)[i]});
    return min64(out[0], min64(out[1], out[2])) == 0 && out[0] + out[1] + out[2] == 3;
}

static bool parse_sizes(const json_t *value, int64_t out[3]) {
    const Form *size = INTEGER(int64_t, 0, MAX_AXIS_POINTS);
    out[1] = out[2] = 1;
    return json_is_array(value) ? parse_items(size, value, 1, 3, out)
                                : parse(TUPLE(3, size), value, out);
}

static bool parse_process_grid(const json_t *value, int out[2]) {
    return parse_items(INTEGER(int, 0, INT32_MAX), value, 2, 2, out);
}

FIXED_FORM(BOOLEAN, boolean, bool, "true or false");
FIXED_FORM(SEED, seed, uint64_t, "a whole number from 0 to 2^64 - 1");
FIXED_FORM(NAME, name, Name,
           "a name of 1 to 64 letters, digits, '_', '.' and '-' that begins with neither '.' nor "
           "'-'");
#define parse_job_id parse_name
FIXED_FORM(JOB_ID, job_id, Name, "the id of a job, as /v1/jobs lists them");
FIXED_FORM(DTYPE, dtype, pencil_dtype,
           "i8, i16, i32, i64, u8, u16, u32, u64, f16, f32 or f64, alone or with 2, 3, 4, 8 or 16 "
           "lanes as in f32x3; or c64 or c128",
           .advise = advise_dtype);
FIXED_FORM(AXIS, axis, int, "\"x\", \"y\" or \"z\", or 0, 1 or 2");
FIXED_FORM(AXES, axes, bool[3], "one to three different axes, as in [\"x\",\"z\"]");
FIXED_FORM(ORDER, order, int[3], "the letters x, y and z once each, as in \"zyx\"");
FIXED_FORM(SIZES, sizes, int64_t[3],
           "a whole number from 1 to 2147483647 for a cube, or an array of up to three");
FIXED_FORM(PROCESS_GRID, process_grid, int[2],
           "[rows, cols], whose product is the number of ranks; a 0 is chosen for you");

const Form *const WIDTHS = TUPLE(3, INTEGER(int64_t, 0, MAX_AXIS_POINTS - 1));
const Form *const STRIDES = TUPLE(3, INTEGER(int64_t, 1, MAX_AXIS_POINTS));
const Form *const INDICES = TUPLE(3, INTEGER(int64_t, 0, MAX_AXIS_POINTS));

Phrase phrase_value(const json_t *value) {
    enum { SHOWN = 72 };
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15);
    char *text = literal_text(value) ? document_text(value) : json_dumps(value, flags);
    Phrase phrase = {""};
    if (text)
        phrase_append(&phrase, "%.*s%s", SHOWN, text, strlen(text) > SHOWN ? "..." : "");
    free(text);
    return phrase;
}

pencil_status form_parse(const Form *form, const char *key, const json_t *value, void *out) {
    if (parse(form, value, out))
        return PENCIL_OK;
    Phrase expected = {""};
    form->rules->describe(form, &expected);
    const char *advice = form->advise ? form->advise(value) : NULL;
    return FAIL_PARAM(key, "%s is %s; give %s", key, phrase_value(value).text,
                      advice ? advice : expected.text);
}

pencil_status name_parse(const char *key, const char *text, Name *name) {
    json_t *value = foreign_text_json(text);
    pencil_status status = form_parse(NAME, key, value, name);
    json_decref(value);
    return status;
}
