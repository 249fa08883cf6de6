/* Each rank counts its pencil into a whole result of its own, and one allreduce adds those up.
   Counts are doubles, which are exact to 2^53. Bins without a range take a pass of their own. */
#include "operations/histogram.h"
#include "allreduce.h"
#include "expression/evaluator.h"
#include "team/clock.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { STRAYS = 2, EXTREMES = 4 };

/* The workspace holds these one after another, on the device and on the host alike. */
typedef struct {
    double *extremes, *edges[2], *counts, *strays;
} Arrays;

typedef struct {
    pencil_context *context;
    Evaluator evaluator;
    pencil_histogram_options options;
    int dimensions;
    int64_t count_total;
    Buffer *workspace, *pinned;
    Arrays device, host;
    double ms;
} Counter;

static Arrays arrays_in(const Counter *counter, const Buffer *buffer) {
    Arrays arrays = {.extremes = (double *)buffer->allocation.data};
    arrays.edges[0] = arrays.extremes + EXTREMES;
    arrays.edges[1] = arrays.edges[0] + counter->options.bins[0].count + 1;
    arrays.counts = arrays.edges[1] + counter->options.bins[1].count + 1;
    arrays.strays = arrays.counts + counter->count_total;
    return arrays;
}

static pencil_status find_memory(Counter *counter) {
    pencil_context *context = counter->context;
    const pencil_bins *bins = counter->options.bins;
    double counts = histogram_counts(&counter->options, counter->evaluator.walked.grid.gdims);
    if (counts > 0x1p56)
        return FAIL_PARAM("axes",
                          "the result would have more than 2^56 counts; count over more axes");
    counter->count_total = (int64_t)counts;
    int64_t bytes = (EXTREMES + bins[0].count + bins[1].count + 2 + counter->count_total + STRAYS) *
                    (int64_t)sizeof(double);
    TRY(team_vote(&context->team, queue_settle(&context->queue), NULL));
    TRY(pool_acquire_workspace(&context->pool, BUFFER_DEVICE, bytes, &counter->workspace));
    if (context->device->is_cuda)
        TRY(pool_acquire_workspace(&context->pool, BUFFER_PINNED, bytes, &counter->pinned));
    counter->device = arrays_in(counter, counter->workspace);
    counter->host = arrays_in(counter, counter->pinned ? counter->pinned : counter->workspace);
    return PENCIL_OK;
}

static pencil_status cross(const Counter *counter, double *to, const double *from, int64_t count) {
    return to == from ? PENCIL_OK
                      : DEVICE_CALL(counter->context, copy_bytes, counter->context->queue.stream,
                                    to, from, count * (int64_t)sizeof *to);
}

/* Sends all that lies before the counts, clears the rest, runs, and fetches `count` totals. */
static pencil_status queue_pass(const Counter *counter, double *totals, int64_t count) {
    const Arrays *device = &counter->device, *host = &counter->host;
    Stream stream = counter->context->queue.stream;
    TRY(cross(counter, device->extremes, host->extremes, host->counts - host->extremes));
    if (totals == host->counts)
        TRY(DEVICE_CALL(counter->context, set_bytes, stream, device->counts, 0,
                        count * (int64_t)sizeof *totals));
    TRY(evaluator_run(&counter->evaluator, stream));
    return cross(counter, totals, device->extremes + (totals - host->extremes), count);
}

static pencil_status run_pass(Counter *counter, const Program *program, const Sink *sink,
                              double *totals, int64_t count) {
    pencil_context *context = counter->context;
    int64_t start_ns;
    TRY(evaluator_prepare(&counter->evaluator, program, sink, &start_ns));
    TRY(complete(context, queue_pass(counter, totals, count)));
    Combination combination = {context, PENCIL_F64, sink->op, count};
    TRY(context_finish(context, combine_on_host(&combination, totals), start_ns));
    counter->ms += context->report.ms;
    return PENCIL_OK;
}

static pencil_status find_edges(Counter *counter) {
    double *extremes = counter->host.extremes; /* each value's greatest, and its negated least */
    bool needs_extremes = false;
    for (int i = 0; i < EXTREMES; i++)
        extremes[i] = -INFINITY;
    for (int i = 0; i < counter->dimensions; i++)
        needs_extremes |= !counter->options.bins[i].edges && !counter->options.bins[i].has_range;
    if (needs_extremes) {
        Program program = counter->evaluator.formula.extremes;
        program.result_count = 2 * counter->dimensions;
        Sink sink = {.kind = SINK_REDUCE,
                     .to.origin = (uintptr_t)counter->device.extremes,
                     .op = PENCIL_MAX};
        TRY(run_pass(counter, &program, &sink, extremes, EXTREMES));
    }
    for (int64_t i = 0; i < counter->dimensions; i++)
        histogram_edges(&counter->options.bins[i], -extremes[2 * i + 1], extremes[2 * i],
                        counter->evaluator.formula.precisions[i], counter->host.edges[i]);
    return PENCIL_OK;
}

static pencil_status count(Counter *counter) {
    const pencil_bins *bins = counter->options.bins;
    Sink sink = {.kind = SINK_COUNT,
                 .to.origin = (uintptr_t)counter->device.counts,
                 .op = PENCIL_SUM,
                 .bins[1].count = 1,
                 .dimensions = counter->dimensions,
                 .strays = counter->device.strays};
    for (int i = 0; i < counter->dimensions; i++)
        sink.bins[i] =
            bins_of_edges(counter->host.edges[i], bins[i].count, counter->device.edges[i]);
    int64_t stride = bins[0].count * bins[1].count * (int64_t)sizeof(double);
    for (int dim = 0; dim < 3; dim++) {
        sink.keep[dim] = counter->options.keep[dim];
        sink.to.stride[dim] = sink.keep[dim] ? stride : 0;
        stride *= sink.keep[dim] ? counter->evaluator.walked.grid.gdims[dim] : 1;
    }
    return run_pass(counter, &counter->evaluator.formula.program, &sink, counter->host.counts,
                    counter->count_total + STRAYS);
}

static void divide_into_densities(const Counter *counter) {
    int64_t columns = counter->options.bins[1].count,
            bins = counter->options.bins[0].count * columns;
    double *const *edges = counter->host.edges;
    for (double *counts = counter->host.counts; counts < counter->host.strays; counts += bins) {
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

static void hand_over(const Counter *counter, pencil_histogram_result *result) {
    const Arrays *host = &counter->host;
    if (counter->options.density)
        divide_into_densities(counter);
    for (int i = 0; i < counter->dimensions; i++)
        if (result->edges[i])
            memcpy(result->edges[i], host->edges[i],
                   (counter->options.bins[i].count + 1) * sizeof(double));
    if (result->counts)
        memcpy(result->counts, host->counts, counter->count_total * sizeof(double));
    result->outside = (int64_t)host->strays[0];
    result->nan = (int64_t)host->strays[1];
}

static uint64_t options_fingerprint(const pencil_histogram_options *options) {
    uint64_t hash = fingerprint(SINK_COUNT, options->keep, sizeof options->keep);
    for (int i = 0; i < 2; i++) {
        const pencil_bins *bins = &options->bins[i];
        const int64_t shape[] = {bins->count, bins->has_range, options->density, !options->second};
        hash = fingerprint(hash, shape, sizeof shape);
        if (bins->has_range)
            hash = fingerprint(hash, bins->range, sizeof bins->range);
        if (bins->edges)
            hash = fingerprint(hash, bins->edges, (bins->count + 1) * sizeof(double));
    }
    return hash;
}

static pencil_status compile(Counter *counter, const pencil_expression *expression) {
    FormulaText texts[MAX_FORMULA_TEXTS];
    TRY(histogram_resolve(&counter->options));
    int text_count = histogram_texts(expression->text, &counter->options, texts);
    return evaluator_compile(&counter->evaluator, counter->context, expression, texts, text_count,
                             true, NULL, &(pencil_description){0});
}

static pencil_status histogram(Counter *counter, const pencil_expression *expression,
                               pencil_histogram_result *result) {
    pencil_context *context = counter->context;
    TRY(team_object(&context->team, compile(counter, expression)));
    TRY(evaluator_gather(&counter->evaluator, NULL, options_fingerprint(&counter->options),
                         PENCIL_BLOCKING));
    bool are_even = !counter->options.bins[0].edges && !counter->options.bins[1].edges;
    TRY(evaluator_check_doubts(&counter->evaluator, NULL, are_even, PENCIL_BLOCKING));
    TRY(find_memory(counter));
    TRY(find_edges(counter));
    TRY(count(counter));
    hand_over(counter, result);
    context->report.ms = counter->ms;
    snprintf(context->report.backend, sizeof context->report.backend, "mpi");
    return PENCIL_OK;
}

pencil_status pencil_histogram(pencil_context *context, const pencil_expression *expression,
                               const pencil_histogram_options *options,
                               pencil_histogram_result *result) {
    REQUIRE(context);
    REQUIRE_ON_ALL(context, expression);
    REQUIRE_ON_ALL(context, result);
    Counter counter = {.context = context,
                       .options = options ? *options : (pencil_histogram_options){0}};
    counter.dimensions = counter.options.second ? 2 : 1;
    pencil_status status = histogram(&counter, expression, result);
    pool_release(&context->pool, counter.workspace);
    pool_release(&context->pool, counter.pinned);
    evaluator_close(&counter.evaluator);
    return status;
}
