/* Lines reach their work in one of three ways. They lie on the rank already. Or the ranks of a node
   read them from each other, as a transpose would. Or else a transpose brings them first, and the
   work follows it plane by plane. */
#include "lines.h"

#include "elements/dtype.h"
#include "fields.h"
#include "operations/resample.h"
#include "reading.h"

#include <string.h>

/* Steps that read their own rank's memory, and take turns on a few planes each: a part. */
typedef struct {
    LineStep steps[2];
    int count;
    int slowest;    /* the axis that numbers the planes */
    int64_t planes; /* in a part */
} Chain;

static int slowest_of(const pencil_field *field) {
    return field->grid.mem_order[field->settings.axis][2];
}

static pencil_status call_step(const LineStep *step, const Lines *lines, Stream stream) {
    Box box = lines->box;
    box.count[step->axis] = step->to->layout.owned.count[step->axis];
    Cells to = field_cells(step->to, box);
    to.data = step->writes_nothing ? NULL : to.data;
    return step->function(step->state, lines, &to, stream);
}

static pencil_status queue_part(const void *user, int64_t part, Stream stream) {
    const Chain *chain = user;
    for (const LineStep *step = chain->steps; step < chain->steps + chain->count; step++) {
        Box box = step->from->layout.owned;
        if (step->axis != chain->slowest) {
            box.start[chain->slowest] += part * chain->planes;
            box.count[chain->slowest] =
                min64(chain->planes, box.count[chain->slowest] - part * chain->planes);
        }
        if (volume(box.count) == 0)
            continue;
        Cells from = lane_cells(step->from, step->lane, box);
        LinePiece piece = {.data = from.data, .count = box.count[step->axis]};
        memcpy(piece.stride, from.stride, sizeof piece.stride);
        TRY(call_step(step, &(Lines){step->axis, box, from.dtype, &piece, 1}, stream));
    }
    return PENCIL_OK;
}

static int64_t count_parts(const Chain *chain) {
    return ceil_div(chain->steps->from->layout.owned.count[chain->slowest], chain->planes);
}

static pencil_status run_chain(const void *chain, Execution *run) {
    for (int64_t part = 0; part < count_parts(chain); part++) {
        TRY(pulse_check(run->context->team.pulse));
        TRY(queue_part(chain, part, run->stream));
    }
    return PENCIL_OK;
}

/* Whether a step may write its planes while `earlier`, or the peers, still read other planes. */
static bool spares(const Script *script, const LineStep *step, const pencil_field *earlier) {
    return step->writes_nothing || script_is_apart(script, earlier, step->to);
}

static bool is_local(const Script *script, const LineStep *step) {
    return fields_share_splits(step->from, step->to) &&
           (spares(script, step, step->from) || script_is_same(script, step->from, step->to));
}

/* Chains `first` with `next`, which may be NULL, if that can gain anything. `moved` is the step
 * whose movement still runs meanwhile, or NULL. */
static Chain chain_from(const Script *script, LineStep first, const LineStep *next,
                        const LineStep *moved) {
    const pencil_context *context = script->context;
    Chain chain = {{first}, 1, slowest_of(moved ? first.from : first.to), 1};
    if (next && (!context->device->is_cuda || context->team.nodes > 1) && is_local(script, next) &&
        first.axis != chain.slowest && next->axis != chain.slowest &&
        slowest_of(next->to) == chain.slowest && (!moved || spares(script, next, moved->from)) &&
        (spares(script, next, first.from) || script_is_same(script, first.from, next->to)))
        chain.steps[chain.count++] = *next;
    return chain;
}

/* Parts are as small as is worth a call, if there is a reason for them. */
static pencil_status keep_chain(Script *script, Chain chain, bool overlaps, Chain **kept) {
    enum { SMALLEST_CPU_PART = 128 << 10, SMALLEST_GPU_PART = 2 << 20 };
    bool is_cuda = script->context->device->is_cuda;
    TRY(SCRIPT_KEEP(script, chain, kept));
    const Layout *layout = &(*kept)->steps->from->layout;
    int64_t planes = max64(1, layout->owned.count[chain.slowest]);
    if (layout->bytes > 0 && (overlaps || (chain.count > 1 && !is_cuda)))
        planes = ceil_div(is_cuda ? SMALLEST_GPU_PART : SMALLEST_CPU_PART,
                          ceil_div(layout->bytes, planes));
    (*kept)->planes = planes;
    return PENCIL_OK;
}

static void use_fields(Script *script, const Chain *chain) {
    for (int i = 0; i < chain->count; i++) {
        script_use(script, chain->steps[i].from);
        script_use(script, chain->steps[i].to);
    }
}

static pencil_status add_chain(Script *script, Chain chain) {
    Chain *kept;
    TRY(keep_chain(script, chain, false, &kept));
    TRY(script_work(script, run_chain, kept, NULL, NULL));
    use_fields(script, kept);
    return PENCIL_OK;
}

/* The step's lines as it reads them, laid out like those that it writes. */
static pencil_field gathered_outline(const LineStep *step) {
    const pencil_field *from = step->from, *to = step->to;
    pencil_grid_settings grid = grid_resized(to->grid, step->axis, from->grid.gdims[step->axis]);
    pencil_field_settings settings = {.dtype = {from->settings.dtype.scalar, 1},
                                      .axis = to->settings.axis};
    return field_outline(from->context, &grid, &settings);
}

static MoveRequest gathering(const LineStep *step, const pencil_field *gathered) {
    MoveRequest request = redistribution(step->from, gathered, step->from->grid.transpose_backend);
    request.movement.element_bytes = dtype_bytes(gathered->settings.dtype);
    if (step->from->settings.dtype.lanes > 1)
        request.movement.from.lane_offset = (int64_t)step->lane * request.movement.element_bytes;
    return request;
}

/* Where a transpose can leave the lines: in the step's own result if they fit there. */
static pencil_status find_landing(Script *script, const LineStep *step,
                                  const pencil_field **landing) {
    const pencil_field *from = step->from, *to = *landing = step->to;
    if (!step->writes_nothing && dtype_equal(from->settings.dtype, to->settings.dtype) &&
        from->grid.gdims[step->axis] == to->grid.gdims[step->axis] &&
        script_is_regular(script, to) && script_is_apart(script, from, to))
        return PENCIL_OK;
    return script_scratch(script, gathered_outline(step), landing);
}

static bool can_overlap(const Script *script, const LineStep *step) {
    return script->context->team.nodes > 1 && step->axis != slowest_of(step->to);
}

/* The transpose for `step`, with a chain that makes its source or works on what it brings. A rank
   without messages to overlap keeps its pencil in one part. */
static pencil_status add_transpose(Script *script, const LineStep *step,
                                   const pencil_field *landing, Chain chain, PlanesInOrder order) {
    MoveRequest request = gathering(step, landing);
    request.planes_in_order = order;
    TRY(script_move(script, &request, (Holder){.field = step->from}, (Holder){.field = landing}));
    Transfer *transfer = &script->last_step->transfer;
    const Plan *plan = transfer->plan;
    bool is_made = order == SOURCE_PLANES;
    const Layout *planes = &(is_made ? step->from : landing)->layout;
    Chain *kept;
    TRY(keep_chain(script, chain,
                   order != ANY_PLANES && (is_made ? &plan->outgoing : &plan->incoming)->count > 0,
                   &kept));
    use_fields(script, kept);
    transfer->work = (LocalWork){.queue = queue_part,
                                 .user = kept,
                                 .parts = volume(planes->owned.count) > 0 ? count_parts(kept) : 0,
                                 .part_bytes = kept->planes * planes->stride[kept->slowest]};
    return PENCIL_OK;
}

/* Whether every rank finds each of its lines in the same few peers, which it can read. */
static bool is_readable(const Script *script, const LineStep *step) {
    pencil_context *context = script->context;
    Distribution from = field_spread(step->from), to = field_spread(step->to);
    for (int dim = 0; dim < 3; dim++)
        for (int part = 0; dim != step->axis && part < to.split[dim].parts; part++) {
            int64_t start = split_start(&to.split[dim], part),
                    count = split_count(&to.split[dim], part);
            if (count > 0 && split_owner(&from.split[dim], start) !=
                                 split_owner(&from.split[dim], start + count - 1))
                return false;
        }
    return context->team.nodes == 1 && spares(script, step, step->from) &&
           transpose_backend(context, step->from->grid.transpose_backend).reads_node &&
           (!context->device->is_cuda || from.split[step->axis].parts <= MOST_GPU_PIECES);
}

typedef struct {
    LineStep step;
    Layout gathered;
    LinePiece *pieces;
} Reading;

static pencil_status read_lines(const void *user, const BoxCopy *boxes, int count, Stream stream) {
    const Reading *reading = user;
    const LineStep *step = &reading->step;
    int64_t points = 0;
    for (int i = 0; i < count; i++) {
        LinePiece *piece = &reading->pieces[i];
        *piece =
            (LinePiece){.data = boxes[i].from,
                        .first = unwritten_offset(&boxes[i]) / reading->gathered.stride[step->axis],
                        .count = boxes[i].count[step->axis]};
        memcpy(piece->stride, boxes[i].from_stride, sizeof piece->stride);
        points += piece->count;
    }
    Box box = reading->gathered.owned;
    if (count == 0 || points < box.count[step->axis]) /* a peer has failed, and says so */
        return PENCIL_OK;
    pencil_dtype dtype = lane_cells(step->from, step->lane, (Box){0}).dtype;
    return call_step(step, &(Lines){step->axis, box, dtype, reading->pieces, count}, stream);
}

static pencil_status add_read(Script *script, const LineStep *step) {
    pencil_field gathered = gathered_outline(step);
    Reading reading = {*step, gathered.layout, NULL}, *kept;
    int64_t pieces = field_spread(step->from).split[step->axis].parts;
    TRY(script_keep(script, NULL, pieces * (int64_t)sizeof(LinePiece), NULL, &reading.pieces));
    TRY(SCRIPT_KEEP(script, reading, &kept));
    MoveRequest request = gathering(step, &gathered);
    TRY(script_read(script, &request, step->from, read_lines, kept));
    script_use(script, step->to);
    return PENCIL_OK;
}

/* These two take some of the `count` steps, and say how many. */
static pencil_status add_moved(Script *script, const LineStep *steps, int count, int *taken) {
    *taken = 1;
    if (is_readable(script, steps))
        return add_read(script, steps);
    LineStep landed = *steps;
    TRY(find_landing(script, steps, &landed.from));
    if (!spares(script, steps, steps->from)) { /* it must wait until the peers have read */
        MoveRequest request = gathering(steps, landed.from);
        TRY(script_move(script, &request, (Holder){.field = steps->from},
                        (Holder){.field = landed.from}));
        return add_chain(script, chain_from(script, landed, NULL, NULL));
    }
    Chain chain = chain_from(script, landed, count > 1 ? steps + 1 : NULL, steps);
    *taken = chain.count;
    return add_transpose(script, steps, landed.from, chain,
                         can_overlap(script, steps) ? DESTINATION_PLANES : ANY_PLANES);
}

/* An exchange can overlap the work on only one side of it. That is the work after it, unless there
   is more before. */
static pencil_status add_local(Script *script, const LineStep *steps, int count, int *taken) {
    Chain chain = chain_from(script, *steps, count > 1 ? steps + 1 : NULL, NULL);
    const LineStep *next = steps + chain.count;
    *taken = chain.count;
    if (chain.count == count || is_local(script, next) || !can_overlap(script, steps) ||
        (chain.count == 1 && can_overlap(script, next)) || !script_is_regular(script, next->from) ||
        !spares(script, next, steps->from) || !spares(script, next, next->from))
        return add_chain(script, chain);
    LineStep landed = *next;
    TRY(find_landing(script, next, &landed.from));
    TRY(add_transpose(script, next, landed.from, chain, SOURCE_PLANES));
    ++*taken;
    return add_chain(script, chain_from(script, landed, NULL, NULL));
}

pencil_status script_lines(Script *script, const LineStep *steps, int count) {
    for (int taken; count > 0; steps += taken, count -= taken)
        TRY((is_local(script, steps) ? add_local : add_moved)(script, steps, count, &taken));
    return PENCIL_OK;
}
