#include "graph.h"

#include "base/failure.h"

#include <stdlib.h>
#include <string.h>
#include <tgmath.h>

static const uint8_t OPERAND_COUNTS[] = {
#define COUNT_THEM(name, operands, formula) [OP_##name] = (operands),
    FOR_EACH_OPERATION(COUNT_THEM)
#undef COUNT_THEM
};

static double fold(Op op, double a, double b, double c) {
    switch (op) {
#define CASE(name, operands, formula)                                                              \
    case OP_##name:                                                                                \
        return (formula);
        FOR_EACH_OPERATION(CASE)
#undef CASE
    default:
        return NAN;
    }
}

void graph_free(Graph *graph) {
    free(graph->nodes);
    free(graph->table);
}

/* The table's entry for this step, or the empty one where it belongs. */
static NodeId *find_entry(const Graph *graph, const ProgramStep *step) {
    uint64_t words[sizeof *step / 8], other[sizeof *step / 8], hash = 0;
    memcpy(words, step, sizeof words);
    for (size_t i = 0; i < sizeof words / 8; i++) {
        hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    for (;; hash++) {
        NodeId *entry = &graph->table[hash % (2 * (uint64_t)graph->capacity)];
        if (*entry == 0)
            return entry;
        memcpy(other, &graph->nodes[*entry - 1].step, sizeof other);
        if (memcmp(words, other, sizeof words) == 0)
            return entry;
    }
}

static pencil_status grow(Graph *graph) {
    if (graph->count == MAX_EXPRESSION_STEPS)
        return FAIL(PENCIL_INVALID,
                    "the expression takes more than %d steps of real arithmetic; compute a part of "
                    "it into a field first",
                    MAX_EXPRESSION_STEPS);
    int capacity = graph->capacity ? 4 * graph->capacity : 64;
    Node *nodes = reallocarray(graph->nodes, capacity, sizeof *nodes);
    if (nodes)
        graph->nodes = nodes;
    NodeId *table = nodes ? calloc(capacity, 2 * sizeof *table) : NULL;
    if (!table)
        return FAIL_NO_MEMORY("an expression", capacity * (int64_t)sizeof *nodes, -1);
    free(graph->table);
    graph->table = table;
    graph->capacity = capacity;
    for (NodeId id = 0; id < graph->count; id++)
        *find_entry(graph, &nodes[id].step) = id + 1;
    return PENCIL_OK;
}

static NodeId intern(Graph *graph, Node node) {
    if (graph->status == PENCIL_OK && graph->count == graph->capacity)
        graph->status = grow(graph);
    if (graph->status != PENCIL_OK)
        return 0;
    NodeId *entry = find_entry(graph, &node.step);
    if (*entry == 0) {
        graph->nodes[graph->count] = node;
        *entry = ++graph->count;
    }
    return *entry - 1;
}

NodeId graph_literal(Graph *graph, double value) {
    return intern(graph, (Node){{.op = OP_LITERAL, .literal = value}, ON_LITERALS, value});
}

NodeId graph_number(Graph *graph, int identity, double value) {
    return intern(graph, (Node){{.op = OP_NUMBER, .operands = {identity}}, ON_NUMBERS, value});
}

NodeId graph_leaf(Graph *graph, ProgramStep step) {
    return intern(graph, (Node){step, ON_POINT, 0});
}

NodeId graph_apply(Graph *graph, Op op, NodeId a, NodeId b, NodeId c) {
    if (graph->status != PENCIL_OK)
        return 0;
    const NodeId operands[3] = {a, b, c};
    Node node = {.step = {.op = op, .operand_count = OPERAND_COUNTS[op]}};
    double values[3] = {0};
    for (int i = 0; i < 3 && i < node.step.operand_count; i++) {
        const Node *operand = &graph->nodes[operands[i]];
        node.step.operands[i] = operands[i];
        values[i] = operand->value;
        if (operand->dependence > node.dependence)
            node.dependence = operand->dependence;
    }
    if (node.dependence != ON_POINT)
        node.value = fold(op, values[0], values[1], values[2]);
    return node.dependence == ON_LITERALS ? graph_literal(graph, node.value) : intern(graph, node);
}

bool graph_is_literal(const Graph *graph, NodeId node, double *value) {
    if (graph->status != PENCIL_OK || graph->nodes[node].dependence != ON_LITERALS)
        return false;
    *value = graph->nodes[node].value;
    return true;
}

/* What graph_emit() notes of each node. */
typedef struct {
    NodeId last_user; /* 0: none, which is no user's number; the graph's count: a result */
    int step;
    int free_slot; /* not of this node: the array's room for a stack of slots */
} Note;

static int note_users(const Graph *graph, Note *notes) {
    int needed = 0;
    for (NodeId id = graph->count - 1; id >= 0; id--) {
        const Node *node = &graph->nodes[id];
        if (notes[id].last_user == 0)
            continue;
        needed++;
        for (int i = 0; node->dependence == ON_POINT && i < node->step.operand_count; i++)
            if (notes[node->step.operands[i]].last_user == 0)
                notes[node->step.operands[i]].last_user = id;
    }
    return needed;
}

/* Past MAX_NUMBERS a number becomes a literal, which is as right, and compiles again. */
static ProgramStep constant_step(const Node *node, Program *program) {
    ProgramStep step = {.op = OP_LITERAL};
    if (node->dependence == ON_LITERALS || program->number_count == MAX_NUMBERS) {
        step.literal = node->value;
        return step;
    }
    step.op = OP_NUMBER;
    step.which = (uint8_t)program->number_count;
    program->numbers[program->number_count++] = node->value;
    return step;
}

/* No step shares a slot with its own operands. */
static void write_steps(const Graph *graph, Note *notes, Program *program) {
    int free_slots = 0;
    for (NodeId id = 0; id < graph->count; id++) {
        const Node *node = &graph->nodes[id];
        if (notes[id].last_user == 0)
            continue;
        notes[id].step = program->step_count++;
        ProgramStep *step = &program->steps[notes[id].step];
        if (node->dependence != ON_POINT) {
            *step = constant_step(node, program);
            continue;
        }
        *step = node->step;
        step->slot = free_slots > 0 ? notes[--free_slots].free_slot : program->slot_count++;
        for (int i = 0; i < step->operand_count; i++) {
            NodeId operand = node->step.operands[i];
            step->operands[i] = notes[operand].step;
            if (notes[operand].last_user == id && graph->nodes[operand].dependence == ON_POINT) {
                notes[free_slots++].free_slot = program->steps[step->operands[i]].slot;
                notes[operand].last_user = 0;
            }
        }
    }
    program->first_constant_slot = program->slot_count;
    for (ProgramStep *step = program->steps; step < program->steps + program->step_count; step++)
        if (step->op == OP_LITERAL || step->op == OP_NUMBER)
            step->slot = program->slot_count++;
}

pencil_status graph_emit(const Graph *graph, const NodeId *results, int count, Program *program) {
    TRY(graph->status);
    Note *notes = calloc(graph->count, sizeof *notes);
    if (!notes)
        return FAIL_NO_MEMORY("an expression", graph->count * (int64_t)sizeof *notes, -1);
    for (int i = 0; i < count; i++)
        notes[results[i]].last_user = graph->count;
    int needed = note_users(graph, notes);
    program->steps = calloc(needed + 1, sizeof *program->steps);
    if (program->steps) {
        write_steps(graph, notes, program);
        for (int i = 0; i < count; i++)
            program->results[program->result_count++] = notes[results[i]].step;
    }
    free(notes);
    return program->steps
               ? PENCIL_OK
               : FAIL_NO_MEMORY("an expression", needed * (int64_t)sizeof(ProgramStep), -1);
}
