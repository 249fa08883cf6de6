/* A formula is one or more expressions with their names looked up: a program, the inputs that it
   reads, and the points that it covers. Compiling is pure, so rank 0 and the library refuse in the
   same words, and it is quick enough for every rank to do at every call. */
#ifndef PENCIL_EXPRESSION_FORMULA_H
#define PENCIL_EXPRESSION_FORMULA_H

#include "lexer.h"
#include "program.h"

enum {
    LONGEST_VARIABLE = 64,
    MAX_FORMULA_TEXTS = MAX_LISTED_EXPRESSIONS + 2, /* a joint histogram's, with its weights */
    SHORT_OFFSET = 16 /* any rule goes this far, even along an axis that is shorter */
};

typedef enum {
    VARIABLE_NONE,
    VARIABLE_NUMBER,
    VARIABLE_ARRAY,
    VARIABLE_FIELD,
    VARIABLE_ANY /* not known yet, so that only the grammar is checked */
} VariableKind;

typedef struct {
    VariableKind kind;
    double number;
    pencil_description description; /* of an array, only the gdims and the dtype */
    const void *handle;             /* the scope's own, for the field or the array's values */
    pencil_boundary boundary;
} Variable;

Variable variable_array(int axis, int64_t count, const double *values);

/* Looks for the name that is most like a mistyped one. */
typedef struct {
    const char *typed;
    char name[LONGEST_VARIABLE + 1];
    int64_t distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *name);

/* coordinate(z) is the array that the scope has under the name "coordinate(z)". Ends with NULL. */
extern const char *const COORDINATE_NAMES[];

/* What the names mean. */
typedef struct {
    void *user;
    /* Asked once for each name. `variable` is all zeros, and stays so for an unknown one. */
    pencil_status (*find)(void *user, const char *name, Variable *variable);
    void (*offer_all)(void *user, Nearest *nearest);
} Scope;

typedef struct {
    const char *text;
    const char *param; /* the key that holds it */
    char label[24];    /* how a message calls it */
    /* Unless NULL, the reduction that is to leave its NaN out. All of a formula's have the same. */
    const pencil_reduction *skipping;
} FormulaText;

/* Writes a text for each of `list`, or if `count` is 0 for `single`. Gives their number. */
pencil_status formula_list(const char *param, const char *single, const char *const *list,
                           int count, FormulaText *texts, int *written);

typedef struct {
    char name[LONGEST_VARIABLE + 1];
    Variable variable;
    bool is_read;
    int least[3], most[3]; /* of the offsets at which it is read */
} Input;

/* Below this size, an f64 holds every integer. */
#define EXACT_INTEGERS 0x1p53

/* Why the values of integer fields may be refused; see exactness.h. */
typedef enum { DOUBT_WIDE = 1, DOUBT_MASK = 2 } Doubt;

typedef struct {
    /* The texts' results in turn, with two for each if any is complex. Where NaN is skipped, the
       reduction's identity takes its place, and if that could hide it a tally for each result
       follows them all: the identity for a NaN, and otherwise 1. */
    Program program;
    Program extremes; /* of the first two, if all are real: itself and its negative if finite, or
                         -inf */
    Program
        doubts; /* if `doubted`: each wide result's size, or one 0; the first is inf if in doubt */
    bool has_tallies;
    unsigned doubted; /* a bit for each Doubt */
    bool is_wide;     /* some result is an integer that NumPy would hold in 64 bits */
    bool only_reads;  /* the only doubt is the size of results that are fields as they are */
    bool is_complex;
    bool is_single; /* the results are f32 or c64, even if indices make the arithmetic f64 */
    pencil_scalar precisions[MAX_FORMULA_TEXTS]; /* of each text's values: f16, f32 or f64 */
    Input inputs[MAX_INPUTS];                    /* the fields and arrays, as first named */
    int input_count;
    int64_t points[3]; /* the most that any input has */
    bool uses_mode[3];
    Place discarded; /* of a statement that has no name and is not the last; or zeros */
    Place mistake;   /* after a refusal; zeros if it has no place */
} Formula;

/* `must_be_real` refuses a complex result. Free the formula also after a failure. */
pencil_status formula_compile(const FormulaText *texts, int count, bool must_be_real,
                              const Scope *scope, Formula *formula);

/* What the inputs count along an axis: the first basis other than points. */
pencil_basis formula_basis(const Formula *formula, int dim);

/* Checks all that does not depend on what the names mean. */
pencil_status formula_proofread(const FormulaText *texts, int count, Place *mistake);

void formula_free(Formula *formula);

#endif
