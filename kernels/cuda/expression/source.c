#include "source.h"

#include "arithmetic/lane.h"
#include "base/failure.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS_OF_A_PART = 128 };

static const char *const OP_NAMES[] = {
#define NAME_IT(name, operands, formula) [OP_##name] = #name,
    FOR_EACH_OPERATION(NAME_IT)
#undef NAME_IT
};

static void write_constants(FILE *out, const Evaluation *evaluation, const Walk *walk) {
    static const char *const SINKS[] = {
        [SINK_STORE] = "STORES", [SINK_REDUCE] = "REDUCES", [SINK_COUNT] = "COUNTS"};
    const Sink *sink = &evaluation->sink;
    const int *order = evaluation->order;
    const char *integer = walk->is_huge ? "long long" : "int";
    fprintf(out, "typedef %s Real;\ntypedef %s Index;\ntypedef unsigned %s Wrapping;\n",
            evaluation->program->is_single ? "float" : "double", integer, integer);
    fprintf(out, "#define %s\n", SINKS[sink->kind]);
    fprintf(out, "constexpr int FASTEST = %d, MIDDLE = %d, SLOWEST = %d, KEPT = %d;\n", order[0],
            order[1], order[2], sink->keep[0] | sink->keep[1] << 1 | sink->keep[2] << 2);
    fprintf(out, "constexpr int LINE = %d, BATCH = %d, FETCHED = %d, RESULTS = %d;\n",
            walk->line_axis, walk->batch, walk->fetched, evaluation->program->result_count);
    fprintf(out, "constexpr int CREWS = %d, RESIDENT_BLOCKS = %d, IS_SLICED = %d;\n", walk->crews,
            walk->resident_blocks, evaluation->is_sliced);
    if (sink->kind == SINK_STORE)
        fprintf(out, "constexpr int STORED_SCALAR = %d, STORED_LANES = %d;\n",
                (int)sink->dtype.scalar, sink->dtype.lanes);
    else if (sink->kind == SINK_REDUCE)
        fprintf(out, "constexpr int REDUCE_OP = %d, TOTAL_LANES = %d;\n",
                (int)(sink->op == PENCIL_MEAN ? PENCIL_SUM : sink->op), sink->dtype.lanes);
    else
        fprintf(out, "constexpr int DIMENSIONS = %d, HOLDS_EDGES = %d;\n", sink->dimensions,
                walk->holds_edges);
}

static void write_load(FILE *out, const Evaluation *evaluation, const ProgramStep *step) {
    const Reading *reading = &evaluation->readings[step->which];
    fprintf(out, "load<%d, %d>(task.views[%d]", (int)reading->scalar, step->lane, step->which);
    for (int dim = 0; dim < 3; dim++) {
        int offset = step->offset[dim];
        pencil_beyond fold = offset ? reading->folds[dim][offset > 0] : PENCIL_BEYOND_UNSET;
        if (fold)
            fprintf(out, ", folded<%d, %d, %d>(point.at[%d], task.points[%d])", (int)fold, offset,
                    evaluation->points[dim] <= abs(offset), dim, dim);
        else
            fprintf(out, ", point.at[%d] + %d", dim, offset);
    }
    fputc(')', out);
}

static bool is_constant(const ProgramStep *step) {
    return step->op == OP_LITERAL || step->op == OP_NUMBER;
}

static void write_operand(FILE *out, const ProgramStep *step) {
    if (step->op == OP_LITERAL)
        fprintf(out, "double_of_bits(0x%" PRIx64 "ULL)", bits_of_double(step->literal));
    else if (step->op == OP_NUMBER)
        fprintf(out, "task.numbers[%d]", step->which);
    else
        fprintf(out, "slots[%d]", step->slot);
}

static void write_call(FILE *out, const Program *program, const Walk *walk,
                       const ProgramStep *step) {
    if (walk->is_long && step_is_long(step))
        fprintf(out, "called<%s>", OP_NAMES[step->op]);
    else
        fputs(OP_NAMES[step->op], out);
    for (int i = 0; i < step->operand_count; i++) {
        fputs(i == 0 ? "(" : ", ", out);
        write_operand(out, &program->steps[step->operands[i]]);
    }
    fputc(')', out);
}

static void write_value(FILE *out, const Evaluation *evaluation, const Walk *walk,
                        const ProgramStep *step) {
    int which = step->which;
    if (step->op == OP_LOAD)
        write_load(out, evaluation, step);
    else if (step->op == OP_INDEX)
        fprintf(out, "point.at[%d] + %d", which, step->offset[which]);
    else if (step->op == OP_MODE)
        fprintf(out, "mode_number(task, point.at[%d] + %d, %d)", which, step->offset[which], which);
    else if (step->op == OP_BEYOND)
        fprintf(out, "is_beyond(task, point, %d, %d)", which, step->offset[which]);
    else
        write_call(out, evaluation->program, walk, step);
}

static void write_fetch(FILE *out, const Evaluation *evaluation, const Walk *walk) {
    fputs("INLINE void fetch(const ExpressionTask &task, Point point, Real *fetched) {\n", out);
    int loads = 0;
    for (const ProgramStep *step = evaluation->program->steps; loads < walk->fetched; step++) {
        if (step->op != OP_LOAD)
            continue;
        fprintf(out, "fetched[%d] = ", loads++);
        write_load(out, evaluation, step);
        fputs(";\n", out);
    }
    fputs("}\n", out);
}

/* The time to compile a function grows much faster than its length, so a long program is cut into
   parts. Returns their number. */
static int write_parts(FILE *out, const Evaluation *evaluation, const Walk *walk) {
    const Program *program = evaluation->program;
    int parts = 0, loads = 0;
    for (int i = 0; i < program->step_count; fputs("}\n", out)) {
        fprintf(out,
                "%s void part%d(const ExpressionTask &task, Point point, const Real *fetched, Real "
                "*__restrict__ slots) {\n",
                walk->is_long ? "CALLED" : "INLINE", parts++);
        for (int64_t end = min64(i + STEPS_OF_A_PART, program->step_count); i < end; i++) {
            const ProgramStep *step = &program->steps[i];
            if (is_constant(step))
                continue;
            fprintf(out, "slots[%d] = ", step->slot);
            if (step->op == OP_LOAD && loads < walk->fetched)
                fprintf(out, "fetched[%d]", loads++);
            else
                write_value(out, evaluation, walk, step);
            fputs(";\n", out);
        }
    }
    return parts;
}

static void write_work(FILE *out, const Program *program, int parts) {
    fputs("INLINE void work(const ExpressionTask &task, Point point, const Real *fetched, "
          "Real *results) {\n",
          out);
    fprintf(out, "Real slots[%d];\n", program->first_constant_slot + 1);
    for (int part = 0; part < parts; part++)
        fprintf(out, "part%d(task, point, fetched, slots);\n", part);
    for (int i = 0; i < program->result_count; i++) {
        fprintf(out, "results[%d] = ", i);
        write_operand(out, &program->steps[program->results[i]]);
        fputs(";\n", out);
    }
    fputs("}\n", out);
}

pencil_status kernel_source(const Evaluation *evaluation, const Walk *walk, char **text) {
    size_t bytes;
    *text = NULL;
    FILE *out = open_memstream(text, &bytes);
    if (out) {
        write_constants(out, evaluation, walk);
        fputs("#include \"cuda/expression/kernels.cuh\"\n", out);
        write_fetch(out, evaluation, walk);
        write_work(out, evaluation->program, write_parts(out, evaluation, walk));
        bool is_whole = !ferror(out);
        if (fclose(out) == 0 && is_whole && *text)
            return PENCIL_OK;
    }
    free(*text);
    *text = NULL;
    return FAIL_NO_MEMORY("a kernel's source", -1, -1);
}
