#include "base/failure.h"
#include "exactness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Variable variable_array(int axis, int64_t count, const double *values) {
    Variable array = {.kind = VARIABLE_ARRAY,
                      .description = {.grid.gdims = {1, 1, 1}, .settings.dtype = {PENCIL_F64, 1}},
                      .handle = values};
    array.description.grid.gdims[axis] = count;
    return array;
}

pencil_status formula_list(const char *param, const char *single, const char *const *list,
                           int count, FormulaText *texts, int *written) {
    if (count < 0 || count > MAX_LISTED_EXPRESSIONS || (count > 0 && (single || !list)))
        return FAIL_PARAM(param, "%s has %d expressions; give one, or else a list of 1 to %d",
                          param, count, MAX_LISTED_EXPRESSIONS);
    *written = count > 0 ? count : 1;
    for (int i = 0; i < *written; i++) {
        texts[i] = (FormulaText){.text = count > 0 ? list[i] : single, .param = param};
        snprintf(texts[i].label, sizeof texts[i].label, count > 0 ? "%s[%d]" : "%s", param, i);
    }
    return PENCIL_OK;
}

pencil_basis formula_basis(const Formula *formula, int dim) {
    for (int i = 0; i < formula->input_count; i++) {
        const pencil_description *input = &formula->inputs[i].variable.description;
        if (input->basis[dim].kind != PENCIL_BASIS_POINTS &&
            input->grid.gdims[dim] == formula->points[dim])
            return input->basis[dim];
    }
    return (pencil_basis){0};
}

static bool is_single(const Formula *formula) {
    bool has_field = false;
    for (int i = 0; i < formula->input_count; i++) {
        const Variable *variable = &formula->inputs[i].variable;
        pencil_scalar scalar = variable->description.settings.dtype.scalar;
        if (variable->kind != VARIABLE_FIELD)
            continue;
        if (scalar != PENCIL_F16 && scalar != PENCIL_F32 && scalar != PENCIL_C64)
            return false;
        has_field = true;
    }
    return has_field;
}

/* Takes whole turns out of a periodic offset, and goes the shorter way round. */
static int shortened(const Input *input, int dim, int offset) {
    const pencil_rule *rules = input->variable.boundary.rules[dim];
    int64_t points = input->variable.description.grid.gdims[dim];
    if (abs(offset) <= SHORT_OFFSET || rules[offset > 0].kind != PENCIL_BEYOND_PERIODIC)
        return offset;
    int64_t rest = offset % points;
    if (2 * llabs(rest) > points && rules[offset < 0].kind == PENCIL_BEYOND_PERIODIC)
        rest += offset > 0 ? -points : points;
    return (int)rest;
}

static void note_offsets(Formula *formula, Program *program) {
    for (int i = 0; i < program->step_count; i++) {
        ProgramStep *step = &program->steps[i];
        if (step->op != OP_LOAD)
            continue;
        Input *input = &formula->inputs[step->which];
        for (int dim = 0; dim < 3; dim++) {
            int offset = step->offset[dim] = shortened(input, dim, step->offset[dim]);
            if (!input->is_read || offset < input->least[dim])
                input->least[dim] = offset;
            if (!input->is_read || offset > input->most[dim])
                input->most[dim] = offset;
        }
        input->is_read = true;
    }
}

/* A field that is only read keeps its own, whatever the arithmetic of the other texts is. */
static pencil_scalar precision_of(const Parser *parser, Value value) {
    const Formula *formula = parser->formula;
    const ProgramStep *step = &parser->graph.nodes[value.re].step;
    pencil_scalar read = formula->inputs[step->op == OP_LOAD ? step->which : 0]
                             .variable.description.settings.dtype.scalar;
    if (step->op == OP_LOAD && (read == PENCIL_F16 || read == PENCIL_F32))
        return read;
    return formula->program.is_single ? PENCIL_F32 : PENCIL_F64;
}

static pencil_status emit_extremes(Parser *parser, const NodeId *results, int count) {
    Graph *graph = &parser->graph;
    NodeId extremes[4], lowest = graph_literal(graph, -INFINITY);
    for (int i = 0; i < 2 * count; i++) {
        NodeId value = results[i / 2], size = graph_apply(graph, OP_ABS, value, 0, 0);
        NodeId is_finite = graph_apply(graph, OP_LESS, size, graph_literal(graph, INFINITY), 0);
        if (i % 2 == 1)
            value = graph_apply(graph, OP_NEGATE, value, 0, 0);
        extremes[i] = graph_apply(graph, OP_WHERE, is_finite, value, lowest);
    }
    TRY(check_graph(parser, parser->lexer.token.place));
    TRY(graph_emit(graph, extremes, 2 * count, &parser->formula->extremes));
    note_offsets(parser->formula, &parser->formula->extremes);
    return PENCIL_OK;
}

static pencil_status check_text(const FormulaText *text) {
    if (!text->text)
        return FAIL_PARAM(text->param, "%s is NULL", text->label);
    size_t length = strlen(text->text);
    if (length > MAX_EXPRESSION_BYTES)
        return FAIL_PARAM(text->param, "%s has %zu bytes; give at most %d (64 KiB)", text->label,
                          length, MAX_EXPRESSION_BYTES);
    return PENCIL_OK;
}

static double identity_of(pencil_reduce_op op) {
    return op == PENCIL_MIN    ? INFINITY
           : op == PENCIL_MAX  ? -INFINITY
           : op == PENCIL_PROD ? 1.0
                               : 0.0;
}

/* As Formula.program says. Returns their number. */
static int list_results(Parser *parser, const Value *values, int count,
                        const pencil_reduction *skipping, NodeId *results) {
    Graph *graph = &parser->graph;
    Formula *formula = parser->formula;
    int parts = 1 + formula->is_complex;
    pencil_reduce_op op = skipping ? skipping->op : PENCIL_SUM;
    formula->has_tallies = op != PENCIL_SUM && op != PENCIL_PROD && op != PENCIL_NORM2;
    for (int i = 0; i < parts * count; i++) {
        const Value *value = &values[i / parts];
        results[i] = i % parts == 0      ? value->re
                     : value->is_complex ? value->im
                                         : graph_literal(graph, 0);
        if (!skipping)
            continue;
        NodeId is_nan = value_is_nan(graph, value).re,
               identity = graph_literal(graph, identity_of(op));
        results[i] = graph_apply(graph, OP_WHERE, is_nan, identity, results[i]);
        results[parts * count + i] =
            graph_apply(graph, OP_WHERE, is_nan, identity, graph_literal(graph, 1));
    }
    return parts * count * (1 + formula->has_tallies);
}

static void settle_mode_weight(Parser *parser) {
    pencil_basis basis = formula_basis(parser->formula, 0);
    int64_t first_lone = basis.kind == PENCIL_BASIS_HALVED ? (basis.real_points + 1) / 2 : 0;
    if (parser->first_lone_mode >= 0 && parser->graph.status == PENCIL_OK)
        parser->graph.nodes[parser->first_lone_mode].value = (double)first_lone;
}

static pencil_status compile(Parser *parser, const FormulaText *texts, int count,
                             bool must_be_real) {
    Formula *formula = parser->formula;
    NodeId results[MAX_RESULTS];
    Value values[MAX_FORMULA_TEXTS] = {0};
    for (int i = 0; i < count; i++) {
        TRY(check_text(&texts[i]));
        parser->text = &texts[i];
        parser->text_number = i + 1;
        Term term = {0};
        TRY(parse_text(parser, &term));
        if (term.value.is_complex && must_be_real)
            return MISTAKE(parser, term.place,
                           "the values are complex; take their abs, real or imag");
        values[i] = term.value;
        formula->is_complex |= term.value.is_complex;
    }
    settle_mode_weight(parser);
    int result_count = list_results(parser, values, count, texts->skipping, results);
    TRY(check_graph(parser, parser->lexer.token.place));
    TRY(graph_emit(&parser->graph, results, result_count, &formula->program));
    TRY(exactness_emit(parser, values, count));
    note_offsets(formula, &formula->program);
    note_offsets(formula, &formula->doubts);
    bool needs_doubles = true;
    formula->is_single = is_single(formula);
    if (formula->is_single)
        TRY(exactness_needs_doubles(formula, &needs_doubles));
    formula->program.is_single = formula->extremes.is_single = !needs_doubles;
    for (int i = 0; i < count; i++)
        formula->precisions[i] = precision_of(parser, values[i]);
    return must_be_real ? emit_extremes(parser, results, count > 1 ? 2 : 1) : PENCIL_OK;
}

pencil_status formula_compile(const FormulaText *texts, int count, bool must_be_real,
                              const Scope *scope, Formula *formula) {
    *formula = (Formula){.points = {1, 1, 1}};
    Parser parser = {.formula = formula, .scope = scope, .first_lone_mode = -1};
    pencil_status status = compile(&parser, texts, count, must_be_real);
    graph_free(&parser.graph);
    free(parser.symbols);
    return status;
}

static pencil_status find_anything(void *user, const char *name, Variable *variable) {
    (void)user, (void)name;
    variable->kind = VARIABLE_ANY;
    return PENCIL_OK;
}

pencil_status formula_proofread(const FormulaText *texts, int count, Place *mistake) {
    Formula formula;
    pencil_status status =
        formula_compile(texts, count, false, &(Scope){.find = find_anything}, &formula);
    *mistake = formula.mistake;
    formula_free(&formula);
    return status;
}

void formula_free(Formula *formula) {
    free(formula->program.steps);
    free(formula->extremes.steps);
    free(formula->doubts.steps);
    formula->program.steps = formula->extremes.steps = formula->doubts.steps = NULL;
}
