#include "exactness.h"

#include "base/failure.h"
#include "elements/dtype.h"

#include <math.h>
#include <stdlib.h>

Whole whole_of_number(double number) {
    return number == floor(number) && fabs(number) < 0x1p64 ? WHOLE_NARROW : NOT_WHOLE;
}

Whole whole_of_scalar(pencil_scalar scalar) {
    if (scalar == PENCIL_I64 || scalar == PENCIL_U64)
        return WHOLE_WIDE;
    return scalar_kind(scalar) == 'i' || scalar_kind(scalar) == 'u' ? WHOLE_NARROW : NOT_WHOLE;
}

static NodeId size_of(Graph *graph, Value value) {
    return graph_apply(graph, OP_ABS, value.re, 0, 0);
}

static void doubt_from(Parser *parser, Doubt doubt, double limit, NodeId size) {
    Graph *graph = &parser->graph;
    NodeId is_past = graph_apply(graph, OP_LESS_EQUAL, graph_literal(graph, limit), size, 0);
    parser->in_doubt = parser->formula->doubted
                           ? graph_apply(graph, OP_MAXIMUM, parser->in_doubt, is_past, 0)
                           : is_past;
    parser->formula->doubted |= doubt;
}

Whole exactness_follow(Parser *parser, const Function *function, const Value *arguments) {
    Graph *graph = &parser->graph;
    if (function->on_integers == INVERTS && !arguments->is_condition)
        doubt_from(parser, DOUBT_MASK, 2, arguments->re);
    Whole whole = WHOLE_NARROW;
    for (int i = function->takes == TAKES_REAL_FIRST; i < function->argument_count; i++) {
        if (arguments[i].whole == NOT_WHOLE || function->on_integers == MAKES_REAL)
            return NOT_WHOLE;
        whole = arguments[i].whole == WHOLE_WIDE ? WHOLE_WIDE : whole;
    }
    bool compares = function->on_integers == COMPARES;
    if (whole == WHOLE_WIDE && (compares || function->on_integers == NEEDS_EXACT))
        doubt_from(parser, DOUBT_WIDE, EXACT_INTEGERS,
                   graph_apply(graph, compares ? OP_MINIMUM : OP_MAXIMUM,
                               size_of(graph, arguments[0]), size_of(graph, arguments[1]), 0));
    return whole;
}

pencil_status exactness_emit(Parser *parser, const Value *results, int count) {
    Graph *graph = &parser->graph;
    Formula *formula = parser->formula;
    formula->only_reads = !formula->doubted;
    for (int i = 0; i < count; i++)
        if (results[i].whole == WHOLE_WIDE) {
            formula->only_reads &= graph->nodes[results[i].re].step.op == OP_LOAD;
            doubt_from(parser, DOUBT_WIDE, EXACT_INTEGERS, size_of(graph, results[i]));
        }
    if (!formula->doubted)
        return PENCIL_OK;
    formula->is_wide = results->whole == WHOLE_WIDE;
    NodeId size = graph_literal(graph, 0);
    if (formula->is_wide) /* with 0 for the NaN of a remainder by zero */
        size =
            graph_apply(graph, OP_WHERE, graph_apply(graph, OP_EQUAL, results->re, results->re, 0),
                        size_of(graph, *results), size);
    size = graph_apply(graph, OP_WHERE, parser->in_doubt, graph_literal(graph, INFINITY), size);
    TRY(check_graph(parser, parser->lexer.token.place));
    return graph_emit(graph, &size, 1, &formula->doubts);
}

/* The greatest size of a step that is made of indices and whole numbers alone, and otherwise NaN.
 */
static double bound_of(const Formula *formula, const ProgramStep *step, double a, double b) {
    switch (step->op) {
    case OP_INDEX:
    case OP_MODE:
        return (double)formula->points[step->which];
    case OP_LITERAL:
        return whole_of_number(step->literal) ? fabs(step->literal) : NAN;
    case OP_NUMBER: {
        double number = formula->program.numbers[step->which];
        return whole_of_number(number) ? fabs(number) : NAN;
    }
    case OP_NEGATE:
    case OP_ABS:
        return a;
    case OP_ADD:
    case OP_SUBTRACT:
        return a + b;
    case OP_MULTIPLY:
        return a * b;
    default:
        return NAN;
    }
}

pencil_status exactness_needs_doubles(const Formula *formula, bool *needs) {
    const Program *program = &formula->program;
    double *bounds = calloc(program->step_count, sizeof *bounds);
    if (!bounds)
        return FAIL_NO_MEMORY("an expression", program->step_count * (int64_t)sizeof *bounds, -1);
    *needs = false;
    for (int i = 0; i < program->step_count; i++) {
        const ProgramStep *step = &program->steps[i];
        double a = bounds[step->operands[0]], b = bounds[step->operands[1]];
        bounds[i] = bound_of(formula, step, a, b);
        bool compares = step->op >= OP_LESS && step->op <= OP_NOT_EQUAL;
        *needs |= (step->op == OP_FMOD && a > 0x1p24) || (compares && a > 0x1p24 && b > 0x1p24);
    }
    free(bounds);
    return PENCIL_OK;
}
