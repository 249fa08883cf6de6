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

typedef struct Form Form;

typedef struct {
    bool (*parse)(const Form *form, const json_t *value, void *out);
    void (*describe)(const Form *form, Phrase *phrase);
} FormRules;

struct Form {
    const FormRules *rules;
    size_t size; /* of what it writes */
    int64_t min, max;
    const char *const *words;
    const char *description;
    const char *(*advise)(const json_t *value); /* optional: what to give for this very value */
    const Form *item;
    int count;
};

extern const FormRules INTEGER_RULES, NUMBER_RULES, CHOICE_RULES, TUPLE_RULES;

/* `type` is int or int64_t. */
#define INTEGER(type, low, high)                                                                   \
    (&(const Form){.rules = &INTEGER_RULES, .size = sizeof(type), .min = (low), .max = (high)})

/* A double from 0 to `high`. */
#define NUMBER(high) (&(const Form){.rules = &NUMBER_RULES, .size = sizeof(double), .max = (high)})

/* An int or an enumeration: the position in `list`. */
#define CHOICE(list) (&(const Form){.rules = &CHOICE_RULES, .size = sizeof(int), .words = (list)})

/* An array of `length` values of a form, or one value for them all. */
#define TUPLE(length, form)                                                                        \
    (&(const Form){.rules = &TUPLE_RULES, .item = (form), .count = (length)})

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

/* Refuses a value that does not have the form, naming `key` and what would work. */
pencil_status form_parse(const Form *form, const char *key, const json_t *value, void *out);

/* For every list in a request. MATLAB writes a list of one as its only item, so a value that is
   no array is a list of itself. A null or absent list is empty. */
size_t list_length(const json_t *list);
json_t *list_item(const json_t *list, size_t index);

/* In place of jansson's own, which do not know a request's integers from 2^63 to 2^64 - 1. */
bool is_number(const json_t *value);
double number_value(const json_t *value); /* 0 for anything else */

/* An integer, also where it is written 64.0. */
bool whole_number(const json_t *value, int64_t *number);

/* The same from 0 to 2^64 - 1, or a string of digits. */
bool unsigned_number(const json_t *value, uint64_t *number);

/* A value as a message quotes it. */
Phrase phrase_value(const json_t *value);

pencil_status name_parse(const char *key, const char *text, Name *name);

#endif
