/* Runs a formula's `doubts`; expression/exactness.h says why. The sizes are joined as the operation
   will join the values, so that a sum or a product that passes 2^53 on its way is found too. */
#include "evaluator.h"
#include "script/totals.h"

typedef struct {
    Pass *pass;
    Totals sizes;
} Doubts;

static pencil_status refuse(const Formula *formula) {
    bool is_wide = formula->doubted & DOUBT_WIDE, is_mask = formula->doubted & DOUBT_MASK;
    return FAIL_PARAM(
        "expr", "%s%s%s",
        is_wide ? "64-bit integers reach 2^53 here, where an expression's f64 would round them; "
                  "copy and a reduce of the field are exact, and (i / 1) in place of i accepts "
                  "the rounding"
                : "",
        is_wide && is_mask ? ". Or " : "",
        is_mask ? "~ has a u8 value above 1, which is no mask; write (m == 0), or 255 - m" : "");
}

static pencil_status join_sizes(const void *state, Execution *run) {
    const Doubts *doubts = state;
    double *sizes = (double *)doubts->sizes.on_host->data;
    for (int64_t i = 0; i < doubts->sizes.count; i++)
        sizes[i] = doubts->sizes.op == PENCIL_PROD;
    TRY(totals_upload(&doubts->sizes, run));
    return pass_run(doubts->pass, &formula_of(run)->doubts, doubts->sizes.on_device->data, run);
}

static pencil_status judge_sizes(const void *state, Execution *run) {
    const Totals *sizes = state;
    for (int64_t i = 0; i < sizes->count; i++)
        if (!(((const double *)sizes->on_host->data)[i] < EXACT_INTEGERS))
            return refuse(formula_of(run));
    return PENCIL_OK;
}

pencil_status script_check_doubts(Script *script, const Evaluator *evaluator,
                                  const Gathered *gathered, const pencil_reduction *reduction,
                                  bool as_reals) {
    const Formula *formula = &evaluator->formula;
    if (!formula->doubted || (as_reals && formula->only_reads))
        return PENCIL_OK;
    bool accumulates = reduction && formula->is_wide &&
                       (reduction->op == PENCIL_SUM || reduction->op == PENCIL_PROD);
    Sink sink = {.kind = SINK_REDUCE,
                 .dtype = {PENCIL_F64, 1},
                 .op = accumulates ? reduction->op : PENCIL_MAX};
    Doubts doubts = {.sizes = {.scalar = PENCIL_F64, .op = sink.op, .count = 1, .steers = true}},
           *kept;
    for (int dim = 0; accumulates && dim < 3; dim++) {
        sink.keep[dim] = reduction->keep[dim];
        sink.to.stride[dim] = sink.keep[dim] ? doubts.sizes.count * (int64_t)sizeof(double) : 0;
        doubts.sizes.count *= sink.keep[dim] ? evaluator->walked.grid.gdims[dim] : 1;
    }
    sink.list_stride = doubts.sizes.count * (int64_t)sizeof(double);
    doubts.sizes.count *= formula->doubts.result_count;
    TRY(totals_reserve(script, &doubts.sizes));
    TRY(pass_prepare(script, gathered, &formula->doubts, sink, &doubts.pass));
    TRY(SCRIPT_KEEP(script, doubts, &kept));
    TRY(script_work(script, join_sizes, kept, NULL, NULL));
    TRY(script_combine_totals(script, &kept->sizes));
    return script_work(script, judge_sizes, &kept->sizes, NULL, NULL);
}
