/* Reading inputs at offsets. Any other value is shifted by building it again, from inputs that are
   read that much further away, and so each by its own rule. */
#include "base/failure.h"
#include "base/integers.h"
#include "base/names.h"
#include "elements/dtype.h"
#include "exactness.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MOST_SHIFTED_NODES = 1 << 24, /* a fraction of a second */
    NEEDED = -1
};

/* Beyond an edge a load gives some point within: see boundary_source(). For a constant or a wall,
   this puts the right value in its place. Their numbers are real. */
static NodeId apply_rule(Graph *graph, const Input *input, const Term *term, int dim, NodeId loaded,
                         bool is_imaginary) {
    int side = term->offset[dim] > 0;
    const pencil_rule *rule = &input->variable.boundary.rules[dim][side];
    if (term->offset[dim] == 0 || rule->kind < PENCIL_BEYOND_CONSTANT)
        return loaded;
    int identity = -1 - (6 * term->input + 2 * dim + side); /* clear of the names' */
    NodeId value =
        is_imaginary ? graph_literal(graph, 0) : graph_number(graph, identity, rule->value);
    if (rule->kind == PENCIL_BEYOND_WALL)
        value =
            graph_apply(graph, OP_SUBTRACT, graph_apply(graph, OP_ADD, value, value, 0), loaded, 0);
    ProgramStep beyond = {.op = OP_BEYOND, .which = (uint8_t)dim};
    beyond.offset[dim] = term->offset[dim];
    return graph_apply(graph, OP_WHERE, graph_leaf(graph, beyond), value, loaded);
}

static NodeId load(Graph *graph, const Input *input, const Term *term, bool is_imaginary) {
    ProgramStep step = {.op = OP_LOAD,
                        .which = (uint8_t)term->input,
                        .lane = (uint8_t)(term->lane < 0 ? is_imaginary : term->lane)};
    for (int dim = 0; dim < 3; dim++)
        step.offset[dim] = term->offset[dim];
    NodeId node = graph_leaf(graph, step);
    for (int dim = 0; dim < 3; dim++)
        node = apply_rule(graph, input, term, dim, node, is_imaginary);
    return node;
}

static pencil_status check_offsets(Parser *parser, const Input *input, const Term *term) {
    for (int dim = 0; dim < 3; dim++) {
        int offset = term->offset[dim];
        pencil_beyond rule = input->variable.boundary.rules[dim][offset > 0].kind;
        int64_t points = input->variable.description.grid.gdims[dim];
        if (offset != 0 && !rule)
            return MISTAKE(parser, term->place,
                           "\"%s\" is read past the %s edge along %s, which has no rule; give one "
                           "in boundary, such as \"periodic\", \"edge\" or a number",
                           input->name, offset > 0 ? "high" : "low", AXIS_NAMES[dim]);
        if (abs(offset) > max64(points, SHORT_OFFSET) && points > 1 &&
            rule != PENCIL_BEYOND_PERIODIC)
            return MISTAKE(parser, term->place,
                           "\"%s\" is read %d points away along %s, where it has %" PRId64
                           "; only the rule periodic goes further than that",
                           input->name, offset, AXIS_NAMES[dim], points);
    }
    return PENCIL_OK;
}

pencil_status term_read(Parser *parser, Term *term) {
    if (!term->is_input)
        return PENCIL_OK;
    const Input *input = &parser->formula->inputs[term->input];
    pencil_dtype dtype = input->variable.description.settings.dtype;
    if (dtype.lanes > 1 && term->lane < 0)
        return MISTAKE(parser, term->place, "\"%s\" is %s; take one lane, as in lane(%s, 0)",
                       input->name, dtype_name(dtype).text, input->name);
    TRY(check_offsets(parser, input, term));
    term->is_input = false;
    term->value = (Value){.re = load(&parser->graph, input, term, false),
                          .is_complex = scalar_kind(dtype.scalar) == 'c',
                          .is_byte = dtype.scalar == PENCIL_U8,
                          .whole = whole_of_scalar(dtype.scalar)};
    if (input->variable.kind == VARIABLE_ARRAY) /* which may have been given as integers */
        term->value.whole = WHOLE_NARROW;
    if (term->value.is_complex)
        term->value.im = load(&parser->graph, input, term, true);
    return check_graph(parser, term->place);
}

static pencil_status add_offsets(Parser *parser, Place place, const double added[3],
                                 int offset[3]) {
    for (int dim = 0; dim < 3; dim++) {
        double sum = offset[dim] + added[dim];
        if (fabs(sum) > MAX_OFFSET)
            return MISTAKE(parser, place, "the offset along %s is %.15g; give -%d to %d",
                           AXIS_NAMES[dim], sum, MAX_OFFSET, MAX_OFFSET);
        offset[dim] = (int)sum;
    }
    return PENCIL_OK;
}

/* If the node is one that load() gave, the step within it that loads; or else NULL. */
static const ProgramStep *load_within(const Graph *graph, NodeId node) {
    const ProgramStep *step = &graph->nodes[node].step;
    while (step->op == OP_WHERE && graph->nodes[step->operands[0]].step.op == OP_BEYOND)
        step = &graph->nodes[step->operands[2]].step;
    return step->op == OP_LOAD ? step : NULL;
}

static pencil_status load_again(Parser *parser, Place place, const double offset[3],
                                ProgramStep step, NodeId *moved) {
    const Input *input = &parser->formula->inputs[step.which];
    bool is_complex = scalar_kind(input->variable.description.settings.dtype.scalar) == 'c';
    Term term = {.input = step.which, .lane = step.lane, .place = place};
    TRY(add_offsets(parser, place, offset, step.offset));
    for (int dim = 0; dim < 3; dim++)
        term.offset[dim] = step.offset[dim];
    TRY(check_offsets(parser, input, &term));
    *moved = load(&parser->graph, input, &term, is_complex && step.lane == 1);
    return PENCIL_OK;
}

/* `moved` has the shifted counterparts of its operands, and gets its own. */
static pencil_status shift_node(Parser *parser, Place place, const double offset[3], NodeId id,
                                NodeId *moved) {
    Graph *graph = &parser->graph;
    const ProgramStep *loading = load_within(graph, id);
    ProgramStep step = graph->nodes[id].step;
    if (loading)
        return load_again(parser, place, offset, *loading, &moved[id]);
    if (graph->nodes[id].dependence != ON_POINT) {
        moved[id] = id;
    } else if (step.operand_count > 0) {
        moved[id] = graph_apply(graph, step.op, moved[step.operands[0]], moved[step.operands[1]],
                                moved[step.operands[2]]);
    } else { /* an index or a mode */
        double along[3] = {0};
        along[step.which] = offset[step.which];
        TRY(add_offsets(parser, place, along, step.offset));
        moved[id] = graph_leaf(graph, step);
    }
    return PENCIL_OK;
}

static pencil_status shift_root(Parser *parser, Place place, const double offset[3], NodeId *root) {
    const Graph *graph = &parser->graph;
    TRY(check_graph(parser, place));
    if ((parser->shifted_nodes += *root) > MOST_SHIFTED_NODES)
        return MISTAKE(parser, place,
                       "this shifts too many long values; compute one into a field first");
    NodeId *moved = calloc(*root + 1, sizeof *moved);
    if (!moved)
        return FAIL_NO_MEMORY("an expression", (*root + 1) * (int64_t)sizeof *moved, -1);
    moved[*root] = NEEDED;
    for (NodeId id = *root; id >= 0; id--) {
        const Node *node = &graph->nodes[id];
        if (moved[id] == NEEDED && node->dependence == ON_POINT && !load_within(graph, id))
            for (int i = 0; i < node->step.operand_count; i++)
                moved[node->step.operands[i]] = NEEDED;
    }
    pencil_status status = PENCIL_OK;
    for (NodeId id = 0; id <= *root && status == PENCIL_OK; id++)
        if (moved[id] == NEEDED)
            status = shift_node(parser, place, offset, id, moved);
    *root = moved[*root];
    free(moved);
    return status;
}

pencil_status term_shift(Parser *parser, Place place, const double offset[3], Term *term) {
    if (term->is_input || term->is_unknown)
        return add_offsets(parser, place, offset, term->offset);
    Value *value = &term->value;
    TRY(shift_root(parser, place, offset, &value->re));
    if (value->is_complex)
        TRY(shift_root(parser, place, offset, &value->im));
    if (value->doubted)
        TRY(shift_root(parser, place, offset, &value->in_doubt));
    return check_graph(parser, place);
}
