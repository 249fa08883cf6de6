/* The forms that a value in a request can have. A form both parses a value and says what it would
   accept, so that a message can never disagree with the parser. */
#ifndef PENCILD_FORMS_H
#define PENCILD_FORMS_H

#include "base/limits.h"
#include "base/names.h"
#include "base/problem.h"
#include "base/text.h"

typedef struct {
    char text[MAX_NAME_LENGTH + 1];
} Name;

/* The macros below make them. */
typedef struct Form {
    enum { OWN_FORM, INTEGER_FORM, NUMBER_FORM, CHOICE_FORM, TUPLE_FORM } kind;
    size_t size; /* of what it writes */
    bool (*parse)(const json_t *value, void *out);
    const char *description;
    const char *(*advise)(const json_t *value); /* optional: what to give for this very value */
    int64_t min, max;
    const char *const *words;
    const struct Form *item;
    int count;
} Form;

/* One with a parser of its own. Its description comes last, followed by any other members. */
#define FORM(type, parser, ...)                                                                    \
    (&(const Form){.size = sizeof(type), .parse = (parser), .description = __VA_ARGS__})

/* `type` is int or int64_t. */
#define INTEGER(type, low, high)                                                                   \
    (&(const Form){.kind = INTEGER_FORM, .size = sizeof(type), .min = (low), .max = (high)})

/* A double from 0 to `high`. */
#define NUMBER(high) (&(const Form){.kind = NUMBER_FORM, .size = sizeof(double), .max = (high)})

/* An int or an enumeration: the position in `list`. */
#define CHOICE(list) (&(const Form){.kind = CHOICE_FORM, .size = sizeof(int), .words = (list)})

/* An array of `length` values of a form, or one value for them all. */
#define TUPLE(length, form) (&(const Form){.kind = TUPLE_FORM, .item = (form), .count = (length)})

extern const Form *const BOOLEAN;      /* bool */
extern const Form *const SEED;         /* uint64_t */
extern const Form *const NAME;         /* Name */
extern const Form *const JOB_ID;       /* Name */
extern const Form *const DTYPE;        /* pencil_dtype */
extern const Form *const AXIS;         /* int */
extern const Form *const AXES;         /* bool[3], true for those named */
extern const Form *const ORDER;        /* int[3], from three letters */
extern const Form *const SIZES;        /* int64_t[3]: one for a cube, or up to three */
extern const Form *const PROCESS_GRID; /* int[2] */
extern const Form *const WIDTHS;       /* int64_t[3], of halos or padding */
extern const Form *const STRIDES;      /* int64_t[3] */
extern const Form *const INDICES;      /* int64_t[3], a position or a count of points */

bool form_takes(const Form *form, const json_t *value, void *out);
Phrase form_describe(const Form *form);

/* Refuses a value that does not have the form, naming `key` and what would work. */
pencil_status form_parse(const Form *form, const char *key, const json_t *value, void *out);

/* For every list in a request. MATLAB writes a list of one as its only item, so a value that is
   no array is a list of itself. A null or absent list is empty. */
size_t list_length(const json_t *list);
json_t *list_item(const json_t *list, size_t index);

/* In place of jansson's own, which do not know a request's integers from 2^63 to 2^64 - 1. */
bool is_number(const json_t *value);
double number_value(const json_t *value);    /* 0 for anything else */
bool is_list_of_numbers(const json_t *list); /* an empty one is not */

/* An integer, also where it is written 64.0. */
bool whole_number(const json_t *value, int64_t *number);

/* The same from 0 to 2^64 - 1, or a string of digits. */
bool unsigned_number(const json_t *value, uint64_t *number);

/* A value as a message quotes it. */
Phrase phrase_value(const json_t *value);

pencil_status name_parse(const char *key, const char *text, Name *name);

#endif
