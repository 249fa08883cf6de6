#include "walk.h"

#include "arithmetic/lane.h"

#include <stdlib.h>
#include <string.h>

enum {
    WARP = 32,
    LOADS_IN_FLIGHT = 16, /* in each thread */
    LARGEST_BATCH = 8,
    MOST_FETCHED = 32,
    MOST_BATCHED_STEPS = 512, /* a batch repeats the code, and that takes time to compile */
    MOST_INLINED_STEPS = 2048,
    STENCIL_WIDTH = 64,   /* leaves a tile four rows, which read each other's points */
    ENOUGH_BRICKS = 4096, /* for the last ones to keep no large GPU waiting long */
    STORED_LINE = 16,
    STENCIL_LINE = 64,             /* longer, since the planes beyond its ends are read twice */
    SHORTEST_JOINED_LINE = 32,     /* which keeps the partial totals small beside the pencil */
    LONGEST_LINE = 1 << 16,        /* which keeps a brick's counts well within 32 bits */
    RESIDENT_TILES = 4,            /* aiming for more, the compiler keeps fewer loads in flight */
    USUAL_SHARED_BYTES = 40 << 10, /* which leaves room for that many blocks */
    STATIC_SHARED_BYTES = 1 << 10,
    MOST_HELD_EDGES = 1024
};

static bool is_kept(const Evaluation *evaluation, int dim) {
    return evaluation->sink.kind != SINK_STORE && evaluation->sink.keep[dim];
}

bool step_is_long(const ProgramStep *step) {
    return step->op == OP_DIVIDE || step->op >= OP_SQRT;
}

/* In additions, roughly: how much code a step becomes. */
static int step_length(const ProgramStep *step) {
    return step->op > OP_SQRT ? 48 : step_is_long(step) ? 8 : step->op == OP_LOAD ? 4 : 1;
}

/* A stencil walks along the slowest axis, so that the planes on either side are still in the first
   cache. Anything else stays close together in memory. */
static int choose_line_axis(const Evaluation *evaluation, bool is_stencil) {
    const int *order = evaluation->order;
    const int preferred[3] = {order[is_stencil ? 2 : 1], order[is_stencil ? 1 : 2], order[0]};
    const int64_t *count = evaluation->zones[evaluation->zone_count - 1].box.count;
    int64_t enough = evaluation->sink.kind == SINK_STORE ? LARGEST_BATCH : SHORTEST_JOINED_LINE;
    int best = -1;
    for (int i = 0; i < 3; i++)
        if (!is_kept(evaluation, preferred[i]) &&
            (best < 0 || count[best] < min64(enough, count[preferred[i]])))
            best = preferred[i];
    return best;
}

static int sink_scalar_bytes(const Sink *sink) {
    return lane_bytes(sink->kind == SINK_STORE ? sink->dtype.scalar : PENCIL_F64);
}

/* How far the program's offsets go along an axis. */
static int64_t reach_of(const Program *program, int dim) {
    int64_t reach = 0;
    for (int i = 0; i < program->step_count; i++)
        reach = max64(reach, abs(program->steps[i].offset[dim]));
    return reach;
}

/* `folds` may be NULL. Only a periodic one leads further than an offset and its mirror image. */
static bool reaches_far(const Evaluation *evaluation, const Box *box, const int64_t reach[3],
                        const View *view, int scalar_bytes, const pencil_beyond folds[3][2]) {
    double bytes = 0;
    for (int dim = 0; dim < 3; dim++) {
        int64_t points = box->count[dim] * evaluation_step(evaluation, dim) + 2 * reach[dim];
        if (folds &&
            (folds[dim][0] == PENCIL_BEYOND_PERIODIC || folds[dim][1] == PENCIL_BEYOND_PERIODIC))
            points += evaluation->points[dim];
        bytes +=
            (double)min64(points, evaluation->points[dim] + reach[dim]) * (double)view->stride[dim];
    }
    return bytes / scalar_bytes > INT32_MAX;
}

static bool is_huge(const Evaluation *evaluation) {
    const Sink *sink = &evaluation->sink;
    bool huge = false;
    int64_t reach[3];
    for (int dim = 0; dim < 3; dim++) {
        reach[dim] = reach_of(evaluation->program, dim);
        /* With room for the indices past the end of the last brick. */
        huge |= evaluation->points[dim] > INT32_MAX / 4;
    }
    for (int z = 0; z < evaluation->zone_count; z++) {
        const Zone *zone = &evaluation->zones[z];
        huge |=
            reaches_far(evaluation, &zone->box, reach, &sink->to, sink_scalar_bytes(sink), NULL);
        for (int i = 0; i < evaluation->input_count; i++) {
            const Reading *reading = &evaluation->readings[i];
            huge |= reaches_far(evaluation, &zone->box, reach, &zone->views[i],
                                lane_bytes(reading->scalar), reading->folds);
        }
    }
    return huge;
}

/* Doubles the tile along `dim` until it covers `points` or has all the threads. */
static void widen(int tile[3], int dim, int64_t points) {
    while (tile[dim] < points && tile[0] * tile[1] * tile[2] < TILE_THREADS)
        tile[dim] *= 2;
}

/* A tile is only a warp wide along the fastest axis where more would shorten its lines, leave too
   many partial totals, or need too many histograms. */
static int first_width(const Evaluation *evaluation, const Walk *walk, const Box *box) {
    SinkKind kind = evaluation->sink.kind;
    int fastest = evaluation->order[0];
    if (walk->line_axis == fastest ||
        (is_kept(evaluation, fastest) &&
         (kind == SINK_COUNT || box->count[walk->line_axis] < SHORTEST_JOINED_LINE)))
        return WARP;
    return walk->is_stencil ? STENCIL_WIDTH : TILE_THREADS;
}

static void choose_tile(const Evaluation *evaluation, const Walk *walk, const Box *box,
                        int tile[3]) {
    const int *order = evaluation->order;
    tile[0] = tile[1] = tile[2] = 1;
    widen(tile, order[0], min64(box->count[order[0]], first_width(evaluation, walk, box)));
    for (int kept = 0; kept < 2; kept++)
        for (int i = 1; i < 3; i++)
            if (order[i] != walk->line_axis && is_kept(evaluation, order[i]) == kept)
                widen(tile, order[i], box->count[order[i]]);
    widen(tile, order[0], box->count[order[0]]);
    widen(tile, walk->line_axis, TILE_THREADS);
}

static int64_t edge_count(const Sink *sink) {
    return sink->bins[0].count + 1 + (sink->dimensions == 2 ? sink->bins[1].count + 1 : 0);
}

static int edge_bytes(const Evaluation *evaluation, const Walk *walk) {
    return walk->holds_edges ? (int)(edge_count(&evaluation->sink) * sizeof(double)) : 0;
}

static int weight_count(const Evaluation *evaluation) {
    return evaluation->program->result_count - evaluation->sink.dimensions;
}

static int teams_of(const Evaluation *evaluation, const int tile[3]) {
    int teams = 1;
    for (int dim = 0; dim < 3; dim++)
        teams *= is_kept(evaluation, dim) ? tile[dim] : 1;
    return teams;
}

/* Of one copy of a block's histograms. */
static int64_t count_bytes(const Evaluation *evaluation, const int tile[3]) {
    const Bins *bins = evaluation->sink.bins;
    int weights = weight_count(evaluation);
    return (int64_t)bins[0].count * bins[1].count * teams_of(evaluation, tile) *
           (weights > 0 ? 8 * weights : 4);
}

int walk_shared_room(const Walk *walk) {
    return walk->crews > 1 ? walk->gpu.shared_bytes - STATIC_SHARED_BYTES : USUAL_SHARED_BYTES;
}

static void choose_crews(const Evaluation *evaluation, Walk *walk) {
    int tile[3];
    choose_tile(evaluation, walk, &evaluation->zones[evaluation->zone_count - 1].box, tile);
    walk->holds_edges = edge_count(&evaluation->sink) <= MOST_HELD_EDGES;
    Walk alone = *walk;
    alone.crews = RESIDENT_TILES;
    alone.resident_blocks = 1;
    int64_t bytes = edge_bytes(evaluation, walk) + count_bytes(evaluation, tile);
    if (bytes > walk_shared_room(walk) && bytes <= walk_shared_room(&alone))
        *walk = alone;
}

/* Each running total takes two of a thread's registers, and four tiles leave it 64. */
static int blocks_beside_totals(int totals) {
    return totals <= 6 ? RESIDENT_TILES : totals <= 14 ? 3 : totals <= 36 ? 2 : 1;
}

Walk walk_choose(const Evaluation *evaluation, GpuSize gpu) {
    const Program *program = evaluation->program;
    Walk walk = {.batch = LARGEST_BATCH, .crews = 1, .resident_blocks = RESIDENT_TILES, .gpu = gpu};
    int loads = 0, steps = program->result_count - 1;
    for (int i = 0; i < program->step_count; i++) {
        const ProgramStep *step = &program->steps[i];
        steps += step_length(step);
        loads += step->op == OP_LOAD;
        walk.is_stencil |=
            step->op == OP_LOAD && (step->offset[0] || step->offset[1] || step->offset[2]);
    }
    /* Counting needs more registers of its own. */
    int in_flight = LOADS_IN_FLIGHT / (evaluation->sink.kind == SINK_COUNT ? 2 : 1);
    while (walk.batch > 1 &&
           (walk.batch * loads > in_flight || walk.batch * steps > MOST_BATCHED_STEPS))
        walk.batch /= 2;
    walk.is_huge = is_huge(evaluation);
    walk.is_long = steps > MOST_INLINED_STEPS;
    walk.fetched = walk.is_long ? 0 : (int)min64(loads, MOST_FETCHED);
    walk.line_axis = choose_line_axis(evaluation, walk.is_stencil);
    if (evaluation->sink.kind == SINK_REDUCE)
        walk.resident_blocks = blocks_beside_totals(program->result_count);
    if (evaluation->sink.kind == SINK_COUNT)
        choose_crews(evaluation, &walk);
    return walk;
}

/* A weight is added by compare-and-swap, which every other thread at that count has to repeat. The
   hardware adds integers itself. */
static void share_memory(const Evaluation *evaluation, const Walk *walk, Bricks *zone) {
    int edges = edge_bytes(evaluation, walk);
    int64_t bytes = count_bytes(evaluation, zone->tile);
    zone->copies =
        weight_count(evaluation) > 0 ? (int)max64(1, WARP / teams_of(evaluation, zone->tile)) : 1;
    while (edges + zone->copies * bytes > walk_shared_room(walk))
        zone->copies /= 2;
    zone->shared_bytes = edges + (int)(zone->copies * bytes);
}

/* How many blocks share the slices of one target. */
static int64_t counting_shares(const Walk *walk, const Bricks *zone) {
    int64_t brick_points = (int64_t)TILE_THREADS * zone->line_points;
    int64_t blocks = walk->crews > 1 ? walk->gpu.processors : 2 * ENOUGH_BRICKS;
    int64_t each = ceil_div(zone->slices, max64(1, blocks / zone->targets));
    /* A block should count many more points than it has bins to hand over, but fewer than 2^32. */
    each = min64(max64(each, 2L * zone->shared_bytes / brick_points), INT32_MAX / brick_points);
    return ceil_div(zone->slices, round_up(each, walk->crews));
}

/* `whole` is the line that would cross the zone, and `bricks` how many there would be then. */
static int choose_line_points(SinkKind kind, const Walk *walk, int64_t whole, int64_t bricks) {
    int64_t pieces = ceil_div((int64_t)ENOUGH_BRICKS * walk->crews, bricks);
    if (kind != SINK_STORE)
        pieces = min64(pieces, max64(1, whole / SHORTEST_JOINED_LINE));
    int64_t stored = walk->is_stencil ? STENCIL_LINE : STORED_LINE;
    int64_t longest = kind == SINK_STORE ? stored : LONGEST_LINE;
    return (int)round_up(min64(ceil_div(whole, pieces), longest), walk->batch);
}

Bricks walk_bricks(const Evaluation *evaluation, const Walk *walk, const Box *box) {
    Bricks zone = {.targets = 1, .slices = 1, .totals = 1, .totals_across = 1};
    memcpy(zone.start, box->start, sizeof zone.start);
    memcpy(zone.count, box->count, sizeof zone.count);
    choose_tile(evaluation, walk, box, zone.tile);
    if (evaluation->sink.kind == SINK_COUNT)
        share_memory(evaluation, walk, &zone);
    int64_t tiles[3];
    for (int dim = 0; dim < 3; dim++)
        tiles[dim] = ceil_div(box->count[dim], zone.tile[dim]);
    int64_t *along = &tiles[walk->line_axis];
    zone.line_points =
        choose_line_points(evaluation->sink.kind, walk, *along, volume(tiles) / *along);
    *along = ceil_div(*along, zone.line_points);
    for (int dim = 0; dim < 3; dim++) {
        zone.bricks[dim] = (uint32_t)tiles[dim];
        zone.totals *= is_kept(evaluation, dim) ? box->count[dim] : 1;
        *(is_kept(evaluation, dim) ? &zone.targets : &zone.slices) *= tiles[dim];
    }
    bool counts = evaluation->sink.kind == SINK_COUNT;
    zone.blocks = zone.targets * (counts ? counting_shares(walk, &zone) : zone.slices);
    /* Up to 8 slices for each thread, and the other threads for further totals. */
    while (zone.totals_across < min64(zone.totals, 8 * (int64_t)TILE_THREADS / zone.slices) &&
           zone.totals_across < TILE_THREADS)
        zone.totals_across *= 2;
    return zone;
}

static TaskView task_view(const View *view, const int64_t start[3], int scalar_bytes) {
    TaskView counted = {0};
    uint64_t first = 0;
    for (int dim = 0; dim < 3; dim++) {
        counted.stride[dim] = view->stride[dim] / scalar_bytes;
        first += (uint64_t)start[dim] * (uint64_t)counted.stride[dim];
    }
    counted.first = (int64_t)first;
    counted.data = (char *)(view->origin + first * scalar_bytes);
    return counted;
}

ExpressionTask walk_task(const Evaluation *evaluation, const Walk *walk, const Zone *zone) {
    const Sink *sink = &evaluation->sink;
    ExpressionTask task = {.zone = walk_bricks(evaluation, walk, &zone->box),
                           .to = task_view(&sink->to, zone->box.start, sink_scalar_bytes(sink)),
                           .list_stride = sink->list_stride / (int64_t)sizeof(double),
                           .scale = sink->scale,
                           .bins = {sink->bins[0], sink->bins[1]},
                           .strays = sink->strays};
    task.zone.partials = (double *)evaluation->scratch;
    memcpy(task.points, evaluation->points, sizeof task.points);
    memcpy(task.first_negative_mode, evaluation->first_negative_mode, sizeof task.points);
    memcpy(task.numbers, evaluation->program->numbers, sizeof task.numbers);
    int64_t start[3];
    for (int dim = 0; dim < 3; dim++) {
        task.taken_start[dim] = evaluation_index(evaluation, dim, 0);
        task.taken_stride[dim] = evaluation_step(evaluation, dim);
        start[dim] = evaluation_index(evaluation, dim, zone->box.start[dim]);
    }
    for (int i = 0; i < evaluation->input_count; i++)
        task.views[i] =
            task_view(&zone->views[i], start, lane_bytes(evaluation->readings[i].scalar));
    return task;
}
