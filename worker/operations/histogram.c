/* Each rank counts its pencil into a whole result of its own, and those are then added up. Counts
   are doubles, which are exact to 2^53. Bins without a range take a pass of their own. */
#include "operations/histogram.h"
#include "expression/evaluator.h"
#include "script/totals.h"

#include <math.h>
#include <string.h>

/* After the counts come the points outside the bins, and those that are NaN. */
enum { STRAYS = 2 };

typedef struct {
    Evaluator evaluator;
    pencil_histogram_options options;
    pencil_histogram_result *result;
} Histogram;

typedef struct {
    int dimensions;
    Pass *ranging, *counting; /* the first may be NULL */
    Totals extremes;          /* each value's greatest, and its negated least */
    Totals edges[2];          /* never combined: every rank works them out */
    Totals counts;
} Counter;

static double *on_host(const Totals *totals) {
    return (double *)totals->on_host->data;
}

static Program extremes_program(const Formula *formula, int dimensions) {
    Program program = formula->extremes;
    program.result_count = 2 * dimensions;
    return program;
}

static pencil_status find_extremes(const void *state, Execution *run) {
    const Counter *counter = state;
    for (int i = 0; i < counter->extremes.count; i++)
        on_host(&counter->extremes)[i] = -INFINITY;
    TRY(totals_upload(&counter->extremes, run));
    Program program = extremes_program(formula_of(run), counter->dimensions);
    return pass_run(counter->ranging, &program, counter->extremes.on_device->data, run);
}

static pencil_status count(const void *state, Execution *run) {
    const Counter *counter = state;
    const pencil_bins *bins = ((const Histogram *)run->arguments)->options.bins;
    const Formula *formula = formula_of(run);
    Sink *sink = &counter->counting->evaluation.sink;
    for (int64_t i = 0; i < counter->dimensions; i++) {
        const Totals *edges = &counter->edges[i];
        const double *extremes = on_host(&counter->extremes) + 2 * i;
        histogram_edges(&bins[i], counter->ranging ? -extremes[1] : 0,
                        counter->ranging ? extremes[0] : 0, formula->precisions[i], on_host(edges));
        TRY(totals_upload(edges, run));
        sink->bins[i] =
            bins_of_edges(on_host(edges), bins[i].count, (const double *)edges->on_device->data);
    }
    char *counts = counter->counts.on_device->data;
    sink->strays = (double *)counts + counter->counts.count - STRAYS;
    return pass_run(counter->counting, &formula->program, counts, run);
}

static void divide_into_densities(const Counter *counter, const pencil_bins *asked) {
    int64_t columns = asked[1].count, bins = asked[0].count * columns;
    const double *edges[2] = {on_host(&counter->edges[0]), on_host(&counter->edges[1])};
    double *counts = on_host(&counter->counts), *end = counts + counter->counts.count - STRAYS;
    for (; counts < end; counts += bins) {
        double sum = 0;
        for (int64_t i = 0; i < bins; i++)
            sum += counts[i];
        for (int64_t i = 0; i < bins; i++) {
            counts[i] /= edges[0][i / columns + 1] - edges[0][i / columns];
            if (counter->dimensions == 2)
                counts[i] /= edges[1][i % columns + 1] - edges[1][i % columns];
            counts[i] /= sum;
        }
    }
}

static pencil_status hand_over(const void *state, Execution *run) {
    const Counter *counter = state;
    const Histogram *histogram = run->arguments;
    pencil_histogram_result *result = histogram->result;
    const double *counts = on_host(&counter->counts);
    int64_t total = counter->counts.count - STRAYS;
    if (histogram->options.density && result->counts)
        divide_into_densities(counter, histogram->options.bins);
    for (int i = 0; i < counter->dimensions; i++)
        if (result->edges[i])
            memcpy(result->edges[i], on_host(&counter->edges[i]), counter->edges[i].on_host->bytes);
    if (result->counts)
        memcpy(result->counts, counts, total * sizeof *counts);
    result->outside = (int64_t)counts[total];
    result->nan = (int64_t)counts[total + 1];
    return PENCIL_OK;
}

static pencil_status reserve(Script *script, pencil_reduce_op op, int64_t doubles, Totals *totals) {
    *totals = (Totals){.scalar = PENCIL_F64, .op = op, .count = doubles};
    return totals_reserve(script, totals);
}

static pencil_status write_ranging(Script *script, const Histogram *histogram,
                                   const Gathered *gathered, Counter *counter) {
    const pencil_bins *bins = histogram->options.bins;
    TRY(reserve(script, PENCIL_MAX, 2L * counter->dimensions, &counter->extremes));
    bool is_needed = false;
    for (int i = 0; i < counter->dimensions; i++)
        is_needed |= !bins[i].edges && !bins[i].has_range;
    if (!is_needed)
        return PENCIL_OK;
    Program program = extremes_program(&histogram->evaluator.formula, counter->dimensions);
    Sink sink = {
        .kind = SINK_REDUCE, .dtype = {PENCIL_F64, program.result_count}, .op = PENCIL_MAX};
    TRY(pass_prepare(script, gathered, &program, sink, &counter->ranging));
    TRY(script_work(script, find_extremes, counter, NULL, NULL));
    return script_combine_totals(script, &counter->extremes);
}

static Sink counting_sink(const Histogram *histogram, int dimensions) {
    const pencil_histogram_options *options = &histogram->options;
    Sink sink = {
        .kind = SINK_COUNT,
        .op = PENCIL_SUM,
        .bins = {{.count = (int)options->bins[0].count}, {.count = (int)options->bins[1].count}},
        .dimensions = dimensions};
    int64_t stride = options->bins[0].count * options->bins[1].count * (int64_t)sizeof(double);
    for (int dim = 0; dim < 3; dim++) {
        sink.keep[dim] = options->keep[dim];
        sink.to.stride[dim] = sink.keep[dim] ? stride : 0;
        stride *= sink.keep[dim] ? histogram->evaluator.walked.grid.gdims[dim] : 1;
    }
    sink.list_stride = stride;
    return sink;
}

static pencil_status write_histogram(Script *script, void *arguments) {
    const Histogram *histogram = arguments;
    const Evaluator *evaluator = &histogram->evaluator;
    const pencil_bins *bins = histogram->options.bins;
    double counts = histogram_counts(&histogram->options, evaluator->walked.grid.gdims);
    TRY(histogram_check_counts(counts));
    Counter *counter;
    TRY(script_keep(script, NULL, sizeof *counter, NULL, &counter));
    counter->dimensions = histogram->options.second ? 2 : 1;
    TRY(reserve(script, PENCIL_SUM, (int64_t)counts + STRAYS, &counter->counts));
    for (int i = 0; i < 2; i++)
        TRY(reserve(script, PENCIL_MAX, bins[i].count + 1, &counter->edges[i]));
    const Gathered *gathered;
    TRY(script_gather(script, evaluator, false, &gathered));
    TRY(script_check_doubts(script, evaluator, gathered, NULL, !bins[0].edges && !bins[1].edges));
    TRY(write_ranging(script, histogram, gathered, counter));
    TRY(pass_prepare(script, gathered, &evaluator->formula.program,
                     counting_sink(histogram, counter->dimensions), &counter->counting));
    TRY(script_clear_totals(script, &counter->counts));
    TRY(script_work(script, count, counter, NULL, NULL));
    TRY(script_combine_totals(script, &counter->counts));
    return script_work(script, hand_over, counter, NULL, NULL);
}

static pencil_status compile(Histogram *histogram, const pencil_expression *expression,
                             Call *call) {
    pencil_histogram_options *options = &histogram->options;
    TRY(histogram_resolve(options));
    call->settings = FINGERPRINT(!options->second, options->keep);
    call->values = options->density;
    for (int i = 0; i < 2; i++) {
        const pencil_bins *bins = &options->bins[i];
        const int64_t shape[] = {bins->count, bins->has_range, !bins->edges};
        call->settings = FINGERPRINT(call->settings, shape);
        if (bins->has_range)
            call->values = FINGERPRINT(call->values, bins->range);
        if (bins->edges)
            call->values =
                fingerprint(call->values, bins->edges, (bins->count + 1) * sizeof(double));
    }
    FormulaText texts[MAX_FORMULA_TEXTS];
    int text_count;
    TRY(histogram_texts(expression->text, options, texts, &text_count));
    return evaluator_compile(&histogram->evaluator, call->context, expression, texts, text_count,
                             true, NULL, &(pencil_description){0});
}

pencil_status pencil_histogram(pencil_context *context, const pencil_expression *expression,
                               const pencil_histogram_options *options,
                               pencil_histogram_result *result) {
    REQUIRE_WITH(context, expression);
    REQUIRE_ON_ALL(context, expression);
    REQUIRE_ON_ALL(context, result);
    Histogram histogram = {.options = options ? *options : (pencil_histogram_options){0},
                           .result = result};
    Call call = {.name = "histogram",
                 .context = context,
                 .write = write_histogram,
                 .arguments = &histogram,
                 .stream = PENCIL_BLOCKING};
    return evaluator_perform(&histogram.evaluator, compile(&histogram, expression, &call), &call);
}
