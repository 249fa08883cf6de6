/* What a device runs at each point: a list of steps, each of which makes one real number from
   earlier ones. Complex numbers, conditions and the values of boundary rules have all been turned
   into such steps, and nothing of the user's text is left. */
#ifndef PENCIL_EXPRESSION_PROGRAM_H
#define PENCIL_EXPRESSION_PROGRAM_H

#include "operations.h"
#include "pencil_types.h"

enum {
    MAX_EXPRESSION_BYTES = 64 << 10,
    MAX_EXPRESSION_FIELDS = 32,
    MAX_EXPRESSION_ARRAYS = 16,
    MAX_EXPRESSION_DEPTH = 64,
    MAX_EXPRESSION_STEPS = 1 << 16,
    MAX_OFFSET = (1 << 30) - 1,
    MAX_LISTED_EXPRESSIONS = 128,
    MAX_INPUTS = MAX_EXPRESSION_FIELDS + MAX_EXPRESSION_ARRAYS,
    MAX_NUMBERS = 128,
    MAX_RESULTS = 4 * MAX_LISTED_EXPRESSIONS /* two parts each, and their tallies */
};

typedef enum {
    OP_LITERAL, /* `literal` */
    OP_NUMBER,  /* numbers[which] */
    OP_LOAD,    /* a `lane` of input `which`, `offset` away from the point */
    OP_INDEX,   /* the point's index along axis `which`, plus the offset there */
    OP_MODE,    /* the signed mode number of that index */
    OP_BEYOND,  /* 1 if offset[which] leads from it out of the domain along that axis, or else 0 */
#define NAME_IT(name, operands, formula) OP_##name,
    FOR_EACH_OPERATION(NAME_IT)
#undef NAME_IT
} Op;

/* Compared byte for byte, so it has no padding, and unused members are zero. */
typedef struct {
    uint8_t op, operand_count;
    uint8_t which, lane;
    int32_t offset[3];   /* along x, y and z */
    int32_t operands[3]; /* earlier steps */
    int32_t slot;        /* steps whose values are never needed at the same time share one */
    double literal;
} ProgramStep;

typedef struct {
    ProgramStep *steps;
    int step_count, slot_count;
    int first_constant_slot; /* the literals and numbers have the last ones, each for good */
    bool is_single;          /* the arithmetic is in f32 */
    int results[MAX_RESULTS], result_count;
    /* The values that may change without changing the steps, and so without compiling again. */
    double numbers[MAX_NUMBERS];
    int number_count;
} Program;

#endif
