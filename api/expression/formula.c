#include "base/failure.h"
#include "elements/dtype.h"
#include "exactness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

Variable variable_array(int axis, int64_t count, const double *values) {
    Variable array = {.kind = VARIABLE_ARRAY,
                      .description = {.grid.gdims = {1, 1, 1}, .settings.dtype = {PENCIL_F64, 1}},
                      .handle = values};
    array.description.grid.gdims[axis] = count;
    return array;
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

static void note_offsets(Formula *formula, const Program *program) {
    for (int i = 0; i < program->step_count; i++) {
        const ProgramStep *step = &program->steps[i];
        if (step->op != OP_LOAD)
            continue;
        Input *input = &formula->inputs[step->which];
        for (int dim = 0; dim < 3; dim++) {
            int offset = (int)step->offset[dim];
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
    NodeId extremes[2 * MAX_FORMULA_TEXTS], lowest = graph_literal(graph, -INFINITY);
    for (int i = 0; i < 2 * count; i++) {
        NodeId value = results[i / 2], size = graph_apply(graph, OP_ABS, value, 0, 0);
        NodeId is_finite = graph_apply(graph, OP_LESS, size, graph_literal(graph, INFINITY), 0);
        if (i % 2 == 1)
            value = graph_apply(graph, OP_NEGATE, value, 0, 0);
        extremes[i] = graph_apply(graph, OP_WHERE, is_finite, value, lowest);
    }
    TRY(check_graph(parser, parser->lexer.token.place));
    return graph_emit(graph, extremes, 2 * count, &parser->formula->extremes);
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

static pencil_status compile(Parser *parser, const FormulaText *texts, int count,
                             bool must_be_real) {
    Formula *formula = parser->formula;
    NodeId results[2 * MAX_FORMULA_TEXTS];
    Value values[MAX_FORMULA_TEXTS] = {0};
    int result_count = 0;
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
        results[result_count++] = term.value.re;
        if (term.value.is_complex)
            results[result_count++] = term.value.im;
        formula->is_complex |= term.value.is_complex;
    }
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
    return must_be_real ? emit_extremes(parser, results, result_count) : PENCIL_OK;
}

pencil_status formula_compile(const FormulaText *texts, int count, bool must_be_real,
                              const Scope *scope, Formula *formula) {
    *formula = (Formula){.points = {1, 1, 1}};
    Parser parser = {.formula = formula, .scope = scope};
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
