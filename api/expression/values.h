/* NumPy's operators and functions, written out as real steps of a graph. */
#ifndef PENCIL_EXPRESSION_VALUES_H
#define PENCIL_EXPRESSION_VALUES_H

#include "graph.h"

typedef struct {
    NodeId re, im; /* `im` only if it is complex */
    bool is_complex;
    bool is_condition; /* 0 or 1 */
} Value;

typedef enum {
    TAKES_ANY,
    TAKES_REALS,
    TAKES_CONDITIONS,
    TAKES_REAL_FIRST /* and then any */
} Takes;

typedef struct {
    const char *name;
    int argument_count;
    Takes takes;
    Op op; /* for real arguments, if `lower` is NULL or `only_complex` */
    bool only_complex;
    Value (*lower)(Graph *graph, const Value *arguments);
} Function;

/* Operators too, by their symbols; a sign is "-" or "+" with one argument. Ends with a NULL name.
 */
extern const Function FUNCTIONS[];

/* The arguments are what the function takes. */
Value function_apply(const Function *function, Graph *graph, const Value *arguments);

#endif
