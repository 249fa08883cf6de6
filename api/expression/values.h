/* NumPy's operators and functions, written out as real steps of a graph. */
#ifndef PENCIL_EXPRESSION_VALUES_H
#define PENCIL_EXPRESSION_VALUES_H

#include "graph.h"

/* Whether NumPy would hold a value as an integer. A wide one comes from a field of 64 bits. */
typedef enum { NOT_WHOLE, WHOLE_NARROW, WHOLE_WIDE } Whole;

typedef struct {
    NodeId re, im; /* `im` only if it is complex */
    bool is_complex;
    bool is_condition; /* 0 or 1 */
    bool is_byte;      /* a u8, as a mask is once it has been stored or uploaded */
    Whole whole;
    unsigned doubted; /* a bit for each Doubt that it or any of its parts may have */
    NodeId in_doubt;  /* if it is doubted: 1 at the points where an integer would be wrong */
} Value;

typedef enum {
    TAKES_ANY,
    TAKES_REALS,
    TAKES_CONDITIONS, /* or bytes */
    TAKES_REAL_FIRST  /* and then any */
} Takes;

/* What a function does where its arguments are integers; see exactness.h. */
typedef enum {
    MAKES_REAL,  /* NumPy rounds them to f64 too */
    STAYS_WHOLE, /* a rounded argument gives the right result, or one that is past 2^53 itself */
    NEEDS_EXACT, /* both arguments must be exact */
    COMPARES,    /* one of them must be */
    INVERTS      /* a byte must be 0 or 1, since it may stand for NumPy's bool or for its uint8 */
} OnIntegers;

typedef struct {
    const char *name;
    int argument_count;
    Takes takes;
    OnIntegers on_integers;
    Op op; /* for real arguments, if `lower` is NULL or `only_complex` */
    bool only_complex;
    Value (*lower)(Graph *graph, const Value *arguments);
} Function;

/* Operators too, by their symbols; a sign is "-" or "+" with one argument. Ends with a NULL name.
 */
extern const Function FUNCTIONS[];

Value value_is_nan(Graph *graph, const Value *z);

/* The arguments are what the function takes. */
Value function_apply(const Function *function, Graph *graph, const Value *arguments);

#endif
