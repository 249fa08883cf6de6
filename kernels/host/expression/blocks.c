/* The host interprets a program over blocks: pieces of a row, short enough for all the steps'
   values to stay in the first cache. An input that has the program's type is read where it lies,
   and the last step writes straight into a field that is small enough for the caches. */
#include "host/host.h"
#include "loops.h"

#include "elements/dtype.h"
#include "geometry/boundary.h"

#include <math.h>
#include <stddef.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    SHORTEST_BLOCK = 16,
    SLOTS_BYTES = 32 << 10,     /* what all slots should take, at most */
    SHORTEST_STREAMED_ROW = 64, /* a shorter one is mostly parts of cache lines */
    LINE_BYTES = 64
};

typedef struct {
    const Evaluation *evaluation;
    const Program *program;
    const Loops *loops;
    pencil_scalar real;
    int64_t real_bytes, longest;
    char *slots;
    const char **values; /* by step: where its values for the block lie */
    const Zone *zone;
    int along; /* the axis of the rows */
    int64_t start[3];
    int count;
    bool streams; /* the results go past the caches */
} Block;

static int64_t real_bytes(const Program *program) {
    return program->is_single ? sizeof(float) : sizeof(double);
}

static int64_t block_length(const Program *program) {
    int64_t length = LONGEST_BLOCK;
    while (length > SHORTEST_BLOCK &&
           length * program->slot_count * real_bytes(program) > SLOTS_BYTES)
        length /= 2;
    return length;
}

static char *slot_of(const Block *block, const ProgramStep *step) {
    return block->slots + step->slot * block->longest * block->real_bytes;
}

static void put(const Block *block, char *slot, int i, double value) {
    if (block->program->is_single)
        ((float *)slot)[i] = (float)value;
    else
        ((double *)slot)[i] = value;
}

static double get(const Block *block, const char *values, int i) {
    return block->program->is_single ? ((const float *)values)[i] : ((const double *)values)[i];
}

static void repeat_first(const Block *block, char *slot, int64_t count) {
    block->loops->copy(block->program->is_single, (int)count - 1, slot + block->real_bytes,
                       block->real_bytes, slot, 0);
}

/* Scalars a stride apart. */
typedef struct {
    char *data;
    int64_t stride;
    pencil_scalar scalar;
} Strip;

static void convert(const Block *block, Strip from, Strip to, int64_t count) {
    if (from.scalar == to.scalar) {
        block->loops->copy(block->program->is_single, (int)count, to.data, to.stride, from.data,
                           from.stride);
        return;
    }
    Box box = {.count = {count, 1, 1}};
    (void)host_convert(NULL, NULL, &(Cells){from.data, box, {from.stride}, {from.scalar, 1}},
                       &(Cells){to.data, box, {to.stride}, {to.scalar, 1}});
}

static int64_t source_index(const Reading *reading, int dim, int64_t index, int64_t points) {
    pencil_beyond fold = reading->folds[dim][index >= 0];
    return fold && (index < 0 || index >= points) ? boundary_source(fold, index, points) : index;
}

/* Most likely the next block lies right behind this one. Memory then works while the steps do. */
static void prefetch_next(uintptr_t first, int64_t stride, int count) {
    int64_t bytes = stride <= LINE_BYTES ? stride * count : 0;
    for (int64_t at = 0; at < bytes; at += LINE_BYTES)
        __builtin_prefetch((const char *)(first + bytes + at), 0, 2);
}

static int64_t first_index(const Block *block, const ProgramStep *step, int dim) {
    return evaluation_index(block->evaluation, dim, block->start[dim]) + step->offset[dim];
}

/* How many of a row's points, from the one at `index` on, lie evenly spaced in the view. */
static int64_t run_length(const Block *block, const Reading *reading, int64_t index) {
    int along = block->along;
    int64_t points = block->evaluation->points[along];
    int64_t source = source_index(reading, along, index, points);
    if (source != index && reading->folds[along][index >= 0] != PENCIL_BEYOND_PERIODIC)
        return 1;
    if (source == index && !reading->folds[along][1])
        return block->count;
    int64_t step = evaluation_step(block->evaluation, along);
    return step == 1 ? points - source : ceil_div(points - source, step);
}

static const char *load(const Block *block, const ProgramStep *step) {
    const Reading *reading = &block->evaluation->readings[step->which];
    const View *view = &block->zone->views[step->which];
    const int64_t *points = block->evaluation->points;
    int along = block->along;
    uintptr_t row = view->origin + (step->lane ? step->lane * scalar_bytes(reading->scalar) : 0);
    for (int dim = 0; dim < 3; dim++)
        if (dim != along)
            row += source_index(reading, dim, first_index(block, step, dim), points[dim]) *
                   view->stride[dim];
    int64_t first = first_index(block, step, along),
            apart = evaluation_step(block->evaluation, along);
    int64_t stride = apart * view->stride[along];
    prefetch_next(row + first * view->stride[along], stride, block->count);
    char *slot = slot_of(block, step);
    for (int64_t i = 0, length; i < block->count; i += length) {
        int64_t index = first + i * apart;
        char *from = (char *)(row + source_index(reading, along, index, points[along]) *
                                        view->stride[along]);
        length = stride ? min64(run_length(block, reading, index), block->count - i) : 1;
        if (length == block->count && reading->scalar == block->real && stride == block->real_bytes)
            return from;
        convert(block, (Strip){from, stride, reading->scalar},
                (Strip){slot + i * block->real_bytes, block->real_bytes, block->real}, length);
        if (stride == 0) {
            repeat_first(block, slot, block->count);
            break;
        }
    }
    return slot;
}

/* The steps that depend only on where the point is. */
static const char *locate(const Block *block, const ProgramStep *step) {
    int dim = step->which, varying = dim == block->along ? block->count : 1;
    int64_t points = block->evaluation->points[dim];
    char *slot = slot_of(block, step);
    for (int i = 0; i < varying; i++) {
        int64_t index = first_index(block, step, dim) + i * evaluation_step(block->evaluation, dim);
        if (step->op == OP_BEYOND)
            index = index < 0 || index >= points;
        else if (step->op == OP_MODE && index >= block->evaluation->first_negative_mode[dim])
            index -= points;
        put(block, slot, i, (double)index);
    }
    if (varying == 1)
        repeat_first(block, slot, block->count);
    return slot;
}

/* The bin of point `i`, from the edges; -1 if it has none, and then it is counted as a stray. */
static int look_up_bin(const Block *block, int i) {
    const Sink *sink = &block->evaluation->sink;
    const int *results = block->program->results;
    double x = get(block, block->values[results[0]], i);
    double y = get(block, block->values[results[sink->dimensions - 1]], i);
    const Bins *rows = &sink->bins[0], *columns = &sink->bins[sink->dimensions - 1];
    if (!(x >= rows->low && x <= rows->high && y >= columns->low && y <= columns->high)) {
        sink->strays[isnan(x) || isnan(y)]++;
        return -1;
    }
    int bin = bins_find(rows, x);
    return sink->dimensions == 2 ? bin * columns->count + bins_find(columns, y) : bin;
}

static void count_block(const Block *block, char *counts, int64_t stride) {
    const Sink *sink = &block->evaluation->sink;
    const Program *program = block->program;
    int found[2][LONGEST_BLOCK], count = block->count;
    for (int i = 0; i < (sink->dimensions == 2 ? 2 : 1); i++)
        block->loops->guess_bins(&sink->bins[i], program->is_single, count,
                                 block->values[program->results[i]], found[i]);
    for (int i = 0; sink->dimensions == 2 && i < count; i++)
        found[0][i] = found[1][i] < 0 ? -1 : found[0][i] * sink->bins[1].count + found[1][i];
    bool is_weighted = program->result_count > sink->dimensions;
    const char *weights = block->values[program->results[is_weighted ? sink->dimensions : 0]];
    for (int i = 0; i < count; i++)
        if (found[0][i] >= 0 || (found[0][i] = look_up_bin(block, i)) >= 0)
            ((double *)(counts + i * stride))[found[0][i]] +=
                is_weighted ? get(block, weights, i) : 1;
    for (int result = sink->dimensions + 1; result < program->result_count; result++) {
        counts += sink->list_stride;
        weights = block->values[program->results[result]];
        for (int i = 0; i < count; i++)
            if (found[0][i] >= 0)
                ((double *)(counts + i * stride))[found[0][i]] += get(block, weights, i);
    }
}

/* Both ends are multiples of 4 bytes. */
static void stream_out(char *to, const char *from, int64_t bytes) {
#ifdef __SSE2__
    int64_t at = 0;
    for (; at < bytes && (uintptr_t)(to + at) % 16 != 0; at += 4)
        _mm_stream_si32((int *)(to + at), *(const int *)(from + at));
    for (; at + 16 <= bytes; at += 16)
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
    for (; at < bytes; at += 4)
        _mm_stream_si32((int *)(to + at), *(const int *)(from + at));
#else
    memmove(to, from, bytes);
#endif
}

static bool is_stored_as_it_is(const Block *block) {
    const Sink *sink = &block->evaluation->sink;
    return sink->kind == SINK_STORE && sink->dtype.scalar == block->real &&
           sink->to.stride[block->along] == block->real_bytes;
}

static void hand_over(const Block *block, char *to, int64_t stride) {
    static const double ZERO = 0;
    const Sink *sink = &block->evaluation->sink;
    const Program *program = block->program;
    if (sink->kind == SINK_COUNT)
        count_block(block, to, stride);
    for (int i = 0; sink->kind == SINK_REDUCE && i < program->result_count; to += sink->list_stride)
        for (int lane = 0; lane < sink->dtype.lanes; lane++, i++)
            block->loops->join(sink, program->is_single, block->count,
                               block->values[program->results[i]], to + lane * sizeof(double),
                               stride);
    for (int64_t lane = 0; sink->kind == SINK_STORE && lane < sink->dtype.lanes; lane++) {
        Strip from = {(char *)&ZERO, 0, block->real};
        if (lane < program->result_count)
            from = (Strip){(char *)block->values[program->results[lane]], block->real_bytes,
                           block->real};
        Strip out = {to + lane * scalar_bytes(sink->dtype.scalar), stride, sink->dtype.scalar};
        if (block->streams)
            stream_out(out.data, from.data, block->count * block->real_bytes);
        else if (from.data != out.data || from.scalar != out.scalar)
            convert(block, from, out, block->count);
    }
}

static void run_block(const Block *block) {
    const Program *program = block->program;
    const Sink *sink = &block->evaluation->sink;
    uintptr_t to = sink->to.origin;
    for (int dim = 0; dim < 3; dim++)
        to += block->start[dim] * sink->to.stride[dim];
    int64_t stride = sink->to.stride[block->along];
    bool stores_last = is_stored_as_it_is(block) && !block->streams;
    for (int i = 0; i < program->step_count; i++) {
        const ProgramStep *step = &program->steps[i];
        if (step->op == OP_LOAD) {
            block->values[i] = load(block, step);
        } else if (step->operand_count > 0) {
            const void *const operands[3] = {block->values[step->operands[0]],
                                             block->values[step->operands[1]],
                                             block->values[step->operands[2]]};
            char *values =
                stores_last && i == program->results[0] ? (char *)to : slot_of(block, step);
            block->loops->apply(step->op, program->is_single, block->count, values, operands);
            block->values[i] = values;
        } else if (step->op != OP_LITERAL && step->op != OP_NUMBER) {
            block->values[i] = locate(block, step);
        }
    }
    hand_over(block, (char *)to, stride);
}

static void run_zone(Block *block, int64_t streaming_bytes) {
    const Box *box = &block->zone->box;
    const int *order = block->evaluation->order;
    int fastest = 0; /* but rows of a few points cost more than a stride does */
    for (int i = 1; i < 3; i++)
        if (box->count[order[fastest]] < min64(SHORTEST_BLOCK / 2, box->count[order[i]]))
            fastest = i;
    int along = order[fastest], inner = order[fastest == 0], outer = 3 - along - inner;
    block->along = along;
    block->streams = is_stored_as_it_is(block) && box->count[along] >= SHORTEST_STREAMED_ROW &&
                     volume(box->count) * block->real_bytes >= streaming_bytes;
    for (int64_t k = 0; k < box->count[outer]; k++)
        for (int64_t j = 0; j < box->count[inner]; j++)
            for (int64_t i = 0; i < box->count[along]; i += block->longest) {
                block->start[outer] = box->start[outer] + k;
                block->start[inner] = box->start[inner] + j;
                block->start[along] = box->start[along] + i;
                block->count = (int)min64(block->longest, box->count[along] - i);
                run_block(block);
            }
}

static const Loops *choose_loops(UNUSED const Device *device) {
#ifdef __x86_64__
    SimdLevel simd = ((const HostDevice *)device)->simd;
    if (simd != SIMD_PORTABLE)
        return simd == SIMD_AVX512 ? &AVX512_LOOPS : &AVX2_LOOPS;
#endif
    return &PORTABLE_LOOPS;
}

static int64_t slots_bytes(const Program *program) {
    return round_up(program->slot_count * block_length(program) * real_bytes(program), LINE_BYTES);
}

static pencil_status run(Device *device, UNUSED Stream stream, const Evaluation *evaluation,
                         const Zone *zone) {
    const Program *program = evaluation->program;
    Block block = {.evaluation = evaluation,
                   .zone = zone,
                   .program = program,
                   .loops = choose_loops(device),
                   .real = program->is_single ? PENCIL_F32 : PENCIL_F64,
                   .real_bytes = real_bytes(program),
                   .longest = block_length(program),
                   .slots = evaluation->scratch,
                   .values = (const char **)(evaluation->scratch + slots_bytes(program))};
    for (int i = 0; i < program->step_count; i++) {
        const ProgramStep *step = &program->steps[i];
        char *slot = slot_of(&block, step);
        block.values[i] = slot;
        if (step->op != OP_LITERAL && step->op != OP_NUMBER)
            continue;
        put(&block, slot, 0, step->op == OP_NUMBER ? program->numbers[step->which] : step->literal);
        repeat_first(&block, slot, block.longest);
    }
    run_zone(&block, ((const HostDevice *)device)->streaming_bytes);
#ifdef __SSE2__
    _mm_sfence(); /* streaming stores could otherwise arrive after a peer is told of them */
#endif
    return PENCIL_OK;
}

static pencil_status prepare(UNUSED Device *device, Evaluation *evaluation,
                             int64_t *scratch_bytes) {
    const Program *program = evaluation->program;
    *scratch_bytes = slots_bytes(program) + program->step_count * (int64_t)sizeof(char *);
    return PENCIL_OK;
}

static pencil_status load_nothing(char version[32]) {
    version[0] = '\0';
    return PENCIL_OK;
}

const ExpressionOps HOST_EXPRESSIONS = {"builtin", load_nothing, prepare, NULL, run};
