/* A program while it is being built. A node that exists already is not made again, and what is the
   same at every point is worked out at once, in f64 as Python would. A graph remembers its first
   failure and then gives node 0, so that building reads like the formula. */
#ifndef PENCIL_EXPRESSION_GRAPH_H
#define PENCIL_EXPRESSION_GRAPH_H

#include "program.h"

typedef int NodeId;

/* On what a node's value depends. A result depends on the most that its operands do. */
typedef enum { ON_LITERALS, ON_NUMBERS, ON_POINT } Dependence;

typedef struct {
    ProgramStep step;
    Dependence dependence;
    double value; /* unless it depends on the point */
} Node;

/* All zeros are an empty graph. */
typedef struct {
    Node *nodes;
    int count, capacity;
    NodeId *table; /* a hash table of 2 * capacity entries, each a node + 1, or 0 */
    pencil_status status;
} Graph;

void graph_free(Graph *graph);

NodeId graph_literal(Graph *graph, double value);

/* A value that may differ in the next run. Equal `identity` means the same node. */
NodeId graph_number(Graph *graph, int identity, double value);

/* A step without operands that depends on the point. */
NodeId graph_leaf(Graph *graph, ProgramStep step);

/* Operands beyond those that `op` takes are ignored. */
NodeId graph_apply(Graph *graph, Op op, NodeId a, NodeId b, NodeId c);

bool graph_is_literal(const Graph *graph, NodeId node, double *value);

/* Keeps what `results` need. The caller frees program->steps, also after a failure. */
pencil_status graph_emit(const Graph *graph, const NodeId *results, int count, Program *program);

#endif
