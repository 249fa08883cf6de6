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
#include "objects/field.h"

typedef struct {
    pencil_context *context;
    Formula formula;
    pencil_field walked; /* an outline, which says who owns which points */
    Evaluation evaluation;
    Buffer *windows, *scratch;
    int64_t gathering_ns;
} Evaluator;

/* Local. Compiles, and describes the values: on `out`'s layout if that is not NULL. The evaluator
   is to be closed whatever happens. */
pencil_status evaluator_compile(Evaluator *evaluator, const pencil_context *context,
                                const pencil_expression *expression, const FormulaText *texts,
                                int count, bool must_be_real, const pencil_field *out,
                                pencil_description *values);

/* Local. The same for the lanes of a field. */
pencil_status evaluator_of_lanes(Evaluator *evaluator, const pencil_field *field);

/* Collective. Fills the windows. `written` is what the results will overwrite, or NULL; `purpose`
   is a fingerprint of what else the ranks must agree on. */
pencil_status evaluator_gather(Evaluator *evaluator, const pencil_field *written, uint64_t purpose,
                               pencil_stream stream);

/* Collective. Gets ready to run one of the formula's programs, and gives the time at which the
   work would have begun without this set-up. */
pencil_status evaluator_prepare(Evaluator *evaluator, const Program *program, const Sink *sink,
                                int64_t *start_ns);

/* Collective, after gathering. Refuses integers that the program would get wrong. `reduction` is
   what the results are for, or NULL; `as_reals` says that NumPy would convert them to reals there
   too. Waits for the stream if there is anything to check. */
pencil_status evaluator_check_doubts(Evaluator *evaluator, const pencil_reduction *reduction,
                                     bool as_reals, pencil_stream stream);

/* Local. Has the form of a LocalWork. */
pencil_status evaluator_run(const void *evaluator, Stream stream);

/* Collective once it has gathered. */
void evaluator_close(Evaluator *evaluator);

/* The view in which `data` is the point `start`. */
View view_at(const char *data, const int64_t start[3], const int64_t stride[3]);

#endif
