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

bool is_list_of_numbers(const json_t *list) {
    for (size_t i = 0; i < list_length(list); i++)
        if (!is_number(list_item(list, i)))
            return false;
    return list_length(list) > 0;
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
        if (!form_takes(item, list_item(list, i), (char *)out + i * form_size(item)))
            return false;
    return true;
}

static bool parse_tuple(const Form *form, const json_t *value, void *out) {
    if (parse_items(form->item, value, form->count, form->count, out))
        return true;
    for (int i = 0; i < form->count; i++)
        if (!form_takes(form->item, value, (char *)out + (size_t)i * form_size(form->item)))
            return false;
    return true;
}

bool form_takes(const Form *form, const json_t *value, void *out) {
    switch (form->kind) {
    case INTEGER_FORM:
        return parse_integer(form, value, out);
    case NUMBER_FORM:
        *(double *)out = number_value(value);
        return is_number(value) && *(double *)out >= 0 && *(double *)out <= (double)form->max;
    case CHOICE_FORM:
        *(int *)out =
            json_is_string(value) ? name_index(form->words, json_string_value(value)) : -1;
        return *(int *)out >= 0;
    case TUPLE_FORM:
        return parse_tuple(form, value, out);
    default:
        return form->parse(value, out);
    }
}

Phrase form_describe(const Form *form) {
    switch (form->kind) {
    case INTEGER_FORM:
        return phrase_of("a whole number from %" PRId64 " to %" PRId64, form->min, form->max);
    case NUMBER_FORM:
        return phrase_of("a number from 0 to %" PRId64, form->max);
    case CHOICE_FORM:
        return phrase_choices(form->words);
    case TUPLE_FORM:
        return phrase_of("%s, or an array of %d of those", form_describe(form->item).text,
                         form->count);
    default:
        return phrase_of("%s", form->description);
    }
}

static bool parse_boolean(const json_t *value, void *out) {
    int number = json_is_true(value);
    bool valid = json_is_boolean(value) || form_takes(INTEGER(int, 0, 1), value, &number);
    *(bool *)out = number;
    return valid;
}

static bool parse_seed(const json_t *value, void *out) {
    return unsigned_number(value, out);
}

static bool parse_name(const json_t *value, void *out) {
    static const char ALLOWED[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789_.-";
    const char *text = json_string_value(value);
    size_t length = json_string_length(value);
    if (length == 0 || length > MAX_NAME_LENGTH || strspn(text, ALLOWED) != length ||
        strchr(".-", text[0]))
        return false;
    memcpy(out, text, length + 1);
    return true;
}

static bool parse_dtype(const json_t *value, void *out) {
    return json_is_string(value) && dtype_parse(json_string_value(value), out);
}

static const char *advise_dtype(const json_t *value) {
    return json_is_string(value) ? dtype_advice(json_string_value(value)) : NULL;
}

static bool parse_axis(const json_t *value, void *out) {
    return form_takes(CHOICE(AXIS_NAMES), value, out) || form_takes(INTEGER(int, 0, 2), value, out);
}

static bool parse_axes(const json_t *value, void *out) {
    int axes[3] = {-1, -1, -1};
    if (!parse_items(AXIS, value, 1, 3, axes))
        return false;
    bool *named = memset(out, 0, sizeof(bool[3]));
    for (int i = 0; i < 3 && axes[i] >= 0; i++) {
        if (named[axes[i]])
            return false;
        named[axes[i]] = true;
    }
    return true;
}

static bool parse_order(const json_t *value, void *out) {
    int *order = out;
    if (json_string_length(value) != 3)
        return false;
    for (int i = 0; i < 3; i++)
        order[i] = name_index(AXIS_NAMES, (char[2]){json_string_value(value)[i]});
    return min64(order[0], min64(order[1], order[2])) == 0 && order[0] + order[1] + order[2] == 3;
}

static bool parse_sizes(const json_t *value, void *out) {
    const Form *size = INTEGER(int64_t, 0, MAX_AXIS_POINTS);
    memcpy(out, (int64_t[]){1, 1, 1}, sizeof(int64_t[3]));
    return json_is_array(value) ? parse_items(size, value, 1, 3, out)
                                : form_takes(TUPLE(3, size), value, out);
}

static bool parse_process_grid(const json_t *value, void *out) {
    return parse_items(INTEGER(int, 0, INT32_MAX), value, 2, 2, out);
}

const Form *const BOOLEAN = FORM(bool, parse_boolean, "true or false");
const Form *const SEED = FORM(uint64_t, parse_seed, "a whole number from 0 to 2^64 - 1");
const Form *const NAME =
    FORM(Name, parse_name,
         "a name of 1 to 64 letters, digits, '_', '.' and '-' that begins with neither '.' nor "
         "'-'");
const Form *const JOB_ID = FORM(Name, parse_name, "the id of a job, as /v1/jobs lists them");
const Form *const DTYPE =
    FORM(pencil_dtype, parse_dtype,
         "i8, i16, i32, i64, u8, u16, u32, u64, f16, f32 or f64, alone or with 2, 3, 4, 8 or 16 "
         "lanes as in f32x3; or c64 or c128",
         .advise = advise_dtype);
const Form *const AXIS = FORM(int, parse_axis, "\"x\", \"y\" or \"z\", or 0, 1 or 2");
const Form *const AXES =
    FORM(bool[3], parse_axes, "one to three different axes, as in [\"x\",\"z\"]");
const Form *const ORDER =
    FORM(int[3], parse_order, "the letters x, y and z once each, as in \"zyx\"");
const Form *const SIZES =
    FORM(int64_t[3], parse_sizes,
         "a whole number from 1 to 2147483647 for a cube, or an array of up to three");
const Form *const PROCESS_GRID =
    FORM(int[2], parse_process_grid,
         "[rows, cols], whose product is the number of ranks; a 0 is chosen for you");

const Form *const WIDTHS = TUPLE(3, INTEGER(int64_t, 0, MAX_AXIS_POINTS - 1));
const Form *const STRIDES = TUPLE(3, INTEGER(int64_t, 1, MAX_AXIS_POINTS));
const Form *const INDICES = TUPLE(3, INTEGER(int64_t, 0, MAX_AXIS_POINTS));

Phrase phrase_value(const json_t *value) {
    enum { SHOWN = 72 };
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15);
    FREED char *text = literal_text(value) ? document_text(value) : json_dumps(value, flags);
    return text ? phrase_of("%.*s%s", SHOWN, text, strlen(text) > SHOWN ? "..." : "")
                : (Phrase){""};
}

pencil_status form_parse(const Form *form, const char *key, const json_t *value, void *out) {
    if (form_takes(form, value, out))
        return PENCIL_OK;
    const char *advice = form->advise ? form->advise(value) : NULL;
    return FAIL_PARAM(key, "%s is %s; give %s", key, phrase_value(value).text,
                      advice ? advice : form_describe(form).text);
}

pencil_status name_parse(const char *key, const char *text, Name *name) {
    json_auto_t *value = foreign_text_json(text);
    return form_parse(NAME, key, value, name);
}
