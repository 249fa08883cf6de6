/* Each rank first reduces its own pencil, of a field or of an expression. There are two ways to
   join what the ranks then have: whole.c and plane.c. */
#ifndef PENCIL_REDUCER_H
#define PENCIL_REDUCER_H

#include "operations/expression/evaluator.h"

/* The arguments of a call. */
typedef struct {
    Evaluator evaluator; /* unused unless `is_expression` */
    bool is_expression;
    int listed; /* the expressions, or 0 if they are no list */
    pencil_reduction reduction;
    void *values;
} Reduce;

typedef struct {
    const pencil_field *field; /* for an expression, only an outline */
    Pass *pass;                /* gives the values in the field's place; or NULL */
    pencil_reduction reduction;
    double scale; /* of a norm's values */
} Reducer;

pencil_status reducer_open(Script *script, const Reduce *reduce, Reducer *reducer);

/* For totals with this type and these strides, and those of a list `list_stride` bytes apart. */
pencil_status reducer_prepare(Script *script, const Reduce *reduce, const Cells *totals,
                              int64_t list_stride, Reducer *reducer);

/* Writes the identity into so many scalars. An expression's totals need it first. */
pencil_status reducer_clear(const Reducer *reducer, char *totals, int64_t count,
                            const Execution *run);
pencil_status reducer_run(const Reducer *reducer, const Cells *totals, const Execution *run);

/* What joins the totals of two ranks. */
pencil_reduce_op combining_op(pencil_reduce_op op);

/* Whether the totals are sums, which the second function turns into means or norms on the host. */
bool needs_finishing(pencil_reduce_op op);
void finish_totals(pencil_reduce_op op, double *totals, int64_t count, int64_t terms);

/* Whether a norm's squares may leave the range of f64. */
bool may_need_scale(const Reducer *reducer);

/* Each writes the rest of the script. */
pencil_status write_whole_reduction(Script *script, const Reduce *reduce, Reducer reducer);
pencil_status write_plane_reduction(Script *script, const Reduce *reduce, Reducer reducer);

#endif
