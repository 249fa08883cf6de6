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

static void add_doubts(Graph *graph, Value *value, unsigned doubted, NodeId in_doubt) {
    if (!doubted)
        return;
    value->in_doubt =
        value->doubted ? graph_apply(graph, OP_MAXIMUM, value->in_doubt, in_doubt, 0) : in_doubt;
    value->doubted |= doubted;
}

static void doubt_from(Graph *graph, Value *value, Doubt doubt, double limit, NodeId size) {
    add_doubts(graph, value, doubt,
               graph_apply(graph, OP_LESS_EQUAL, graph_literal(graph, limit), size, 0));
}

static Whole whole_of_result(const Function *function, const Value *arguments) {
    Whole whole = WHOLE_NARROW;
    for (int i = function->takes == TAKES_REAL_FIRST; i < function->argument_count; i++) {
        if (arguments[i].whole == NOT_WHOLE || function->on_integers == MAKES_REAL)
            return NOT_WHOLE;
        whole = arguments[i].whole == WHOLE_WIDE ? WHOLE_WIDE : whole;
    }
    return whole;
}

void exactness_follow(Graph *graph, const Function *function, const Value *arguments,
                      Value *result) {
    Whole whole = whole_of_result(function, arguments);
    result->whole = result->is_condition ? WHOLE_NARROW : whole;
    result->doubted = 0;
    for (int i = 0; i < function->argument_count; i++)
        add_doubts(graph, result, arguments[i].doubted, arguments[i].in_doubt);
    if (function->on_integers == INVERTS && !arguments->is_condition)
        doubt_from(graph, result, DOUBT_MASK, 2, arguments->re);
    bool compares = function->on_integers == COMPARES;
    if (whole == WHOLE_WIDE && (compares || function->on_integers == NEEDS_EXACT))
        doubt_from(graph, result, DOUBT_WIDE, EXACT_INTEGERS,
                   graph_apply(graph, compares ? OP_MINIMUM : OP_MAXIMUM,
                               size_of(graph, arguments[0]), size_of(graph, arguments[1]), 0));
}

pencil_status exactness_emit(Parser *parser, const Value *results, int count) {
    Graph *graph = &parser->graph;
    Formula *formula = parser->formula;
    Value all = {0};
    NodeId sizes[MAX_FORMULA_TEXTS], zero = graph_literal(graph, 0);
    int wide = 0;
    formula->only_reads = true;
    for (const Value *result = results; result < results + count; result++) {
        formula->only_reads &= !result->doubted;
        add_doubts(graph, &all, result->doubted, result->in_doubt);
        if (result->whole != WHOLE_WIDE)
            continue;
        formula->only_reads &= graph->nodes[result->re].step.op == OP_LOAD;
        doubt_from(graph, &all, DOUBT_WIDE, EXACT_INTEGERS, size_of(graph, *result));
        /* With 0 for the NaN of a remainder by zero. */
        sizes[wide++] = graph_apply(graph, OP_WHERE, value_is_nan(graph, result).re, zero,
                                    size_of(graph, *result));
    }
    formula->doubted = all.doubted;
    formula->is_wide = wide > 0;
    if (!formula->doubted)
        return PENCIL_OK;
    sizes[0] = graph_apply(graph, OP_WHERE, all.in_doubt, graph_literal(graph, INFINITY),
                           wide > 0 ? sizes[0] : zero);
    TRY(check_graph(parser, parser->lexer.token.place));
    return graph_emit(graph, sizes, wide > 0 ? wide : 1, &formula->doubts);
}

/* The greatest size of a step that is made of indices and whole numbers alone, and otherwise NaN.
 */
static double bound_of(const Formula *formula, const ProgramStep *step, double a, double b) {
    switch (step->op) {
    case OP_INDEX:
    case OP_MODE:
        return (double)formula->points[step->which] + abs(step->offset[step->which]);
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
