/* Chooses how a GPU's threads walk through a zone. task.h explains the words. Only sizes and
   offsets count, so a reduction of the same zone always adds in the same order. */
#ifndef PENCIL_CUDA_EXPRESSION_WALK_H
#define PENCIL_CUDA_EXPRESSION_WALK_H

#include "expression.h"
#include "task.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    int processors;
    int shared_bytes; /* the most that a block can ask for */
} GpuSize;

/* What is compiled into the kernel, and so holds for all zones. */
typedef struct {
    int line_axis;
    int batch;    /* the points of a line whose inputs a thread loads before it works on any */
    int fetched;  /* how many of a point's loads it does so; later ones come as they are needed */
    bool is_huge; /* indices or distances need 64 bits */
    bool is_stencil;
    bool holds_edges; /* a histogram's are few enough for shared memory */
    int crews, resident_blocks;
    GpuSize gpu;

    bool is_long; /* the program is, so its parts and long steps are called, not inlined */
} Walk;

/* Whether the step takes dozens of instructions. */
bool step_is_long(const ProgramStep *step);

/* The evaluation has at least one zone. */
Walk walk_choose(const Evaluation *evaluation, GpuSize gpu);

/* The most shared memory that any of its launches asks for. */
int walk_shared_room(const Walk *walk);

Bricks walk_bricks(const Evaluation *evaluation, const Walk *walk, const Box *box);

ExpressionTask walk_task(const Evaluation *evaluation, const Walk *walk, const Zone *zone);

#ifdef __cplusplus
}
#endif
#endif
