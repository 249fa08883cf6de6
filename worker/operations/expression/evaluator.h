/* Brings a formula's inputs to the ranks that own its points, and runs it there.

   An input that lies like those points is read in place. Only where its offsets lead out of the
   pencil does a rank need more: a thin zone at each cut then reads from a window, a small copy of
   what that zone touches, which the planner fills. Any other input gets one window for the whole
   pencil. Along an axis that each rank holds whole, the kernel itself applies the boundary rules.
 */
#ifndef PENCIL_EVALUATOR_H
#define PENCIL_EVALUATOR_H

#include "expression.h"
#include "expression/formula.h"
#include "script/call.h"

/* A caller's expression, compiled anew for each call. It must be the first member of the call's
   arguments, where the steps find its numbers and arrays. */
typedef struct {
    Formula formula;
    pencil_field walked; /* an outline, which says who owns which points */
    bool is_sliced;      /* only the points that are `taken` are evaluated */
    Slice taken;
} Evaluator;

/* That of its grid or of any of its fields, or NULL. Accepts NULL. */
pencil_context *expression_context(const pencil_expression *expression);

/* In place of REQUIRE, so that a rank without `handle` still tells the others if it can. */
#define REQUIRE_WITH(handle, expression)                                                           \
    if (!(handle) && expression_context(expression)) {                                             \
        REQUIRE_ON_ALL(expression_context(expression), handle);                                    \
    }                                                                                              \
    REQUIRE(handle)

/* Compiles, and describes the values: on `out`'s layout if that is not NULL. The formula is to be
   freed whatever happens. */
pencil_status evaluator_compile(Evaluator *evaluator, const pencil_context *context,
                                const pencil_expression *expression, const FormulaText *texts,
                                int count, bool must_be_real, const pencil_field *out,
                                pencil_description *values);

/* Collective. If all was `checked` well, performs the call with the expression's fields as its
   inputs. Frees the formula. */
pencil_status evaluator_perform(Evaluator *evaluator, pencil_status checked, Call *call);

/* Where a formula reads its inputs. Each view's origin is counted from the start of its holder. */
typedef struct {
    Evaluation evaluation;
    Holder holders[MAX_ZONES][MAX_INPUTS];
} Gathered;

/* Adds the steps that fill the windows. With `writes_out`, results go to the script's output while
   the inputs are still being read. */
pencil_status script_gather(Script *script, const Evaluator *evaluator, bool writes_out,
                            const Gathered **gathered);

/* One of the formula's programs with a sink, ready to run. */
typedef struct {
    const Gathered *gathered;
    Evaluation evaluation;
    uintptr_t sink_origin;
} Pass;

/* The sink's origin is counted from the `sink_data` of each run. */
pencil_status pass_prepare(Script *script, const Gathered *gathered, const Program *program,
                           Sink sink, Pass **pass);
pencil_status pass_run(Pass *pass, const Program *program, char *sink_data, const Execution *run);

/* Adds steps that refuse integers which the program would get wrong, if it can have any.
   `reduction` is what the results are for, or NULL; `as_reals` says that NumPy would convert them
   to reals there too. Those steps wait for the stream. */
pencil_status script_check_doubts(Script *script, const Evaluator *evaluator,
                                  const Gathered *gathered, const pencil_reduction *reduction,
                                  bool as_reals);

static inline const Formula *formula_of(const Execution *run) {
    return &((const Evaluator *)run->arguments)->formula;
}

/* The view in which the point `start` lies at the origin. */
View view_from(const int64_t start[3], const int64_t stride[3]);

#endif
