/* A rank reads a window: its own part of the source and a rim around it, which runs on periodically
   past the edges of the grid. On one node the kernel reads the rim from the peers. Between nodes
   the whole window is gathered first. */
#include "interpolation.h"

#include "elements/dtype.h"
#include "fourier.h"
#include "script/reading.h"
#include "script/tables.h"

#include <string.h>

typedef struct {
    Interpolation task;
    const pencil_field *from, *to;
    Layout window;
    const Operand *gathered; /* may be NULL */
} Interpolator;

/* The taps of a new point, each at the periodic image of its index that is nearest to the part. */
static Taps taps_near(const Split *held, int part, int dim, int64_t point, TableEntry *entry,
                      const void *user) {
    Taps taps;
    entry(user, dim, point, &taps);
    int64_t start = split_start(held, part), end = start + split_count(held, part);
    const Taps given = taps;
    for (int tap = 0; tap < 2; tap++) {
        int used =
            given.weight[tap] != 0 ? tap : 1 - tap; /* a tap without weight follows the other */
        int64_t index = given.weight[used] != 0 ? given.index[used] : start;
        if (index >= end && start - (index - held->points) < index - (end - 1))
            index -= held->points;
        else if (index < start && index + held->points - (end - 1) < start - index)
            index += held->points;
        taps.index[tap] = index;
    }
    return taps;
}

/* False unless the rim is thin, and lies within the next parts. */
static bool find_window(const Split *held, const Split *made, int dim, TableEntry *entry,
                        const void *user, Window *window) {
    enum { WIDEST_RIM = 8 };
    int64_t below = 0, above = 0, thinnest = WIDEST_RIM;
    for (int part = 0; held->parts > 1 && part < held->parts; part++) {
        int64_t start = split_start(held, part), count = split_count(held, part);
        thinnest = min64(thinnest, count);
        if (count == 0 && split_count(made, part) > 0)
            return false;
        for (int64_t i = 0; i < split_count(made, part); i++) {
            Taps taps = taps_near(held, part, dim, split_start(made, part) + i, entry, user);
            below = max64(below, start - min64(taps.index[0], taps.index[1]));
            above = max64(above, max64(taps.index[0], taps.index[1]) - (start + count - 1));
        }
    }
    *window = (Window){.least = -(int)below,
                       .most = (int)above,
                       .folds = {PENCIL_BEYOND_PERIODIC, PENCIL_BEYOND_PERIODIC}};
    return max64(below, above) <= thinnest;
}

static bool find_windows(const pencil_field *from, const pencil_field *to, TableEntry *entry,
                         const void *user, Window windows[3]) {
    Distribution held = field_spread(from), made = field_spread(to);
    bool is_near = true;
    for (int dim = 0; dim < 3; dim++)
        is_near &= find_window(&held.split[dim], &made.split[dim], dim, entry, user, &windows[dim]);
    return is_near;
}

bool interpolation_is_near(const pencil_field *from, const pencil_field *to, TableEntry *entry,
                           const void *user) {
    return find_windows(from, to, entry, user, (Window[3]){0});
}

static pencil_status interpolate(const Interpolator *interpolator, Interpolation *task,
                                 Stream stream) {
    const pencil_field *to = interpolator->to;
    task->to = field_cells(to, to->layout.owned);
    return volume(task->to.box.count) == 0
               ? PENCIL_OK
               : to->context->device->fourier->interpolate(stream, task);
}

static pencil_status interpolate_own(const void *state, Execution *run) {
    const Interpolator *interpolator = state;
    Interpolation task = interpolator->task;
    task.from_count = 1;
    task.from[0] = field_cells(interpolator->from, interpolator->from->layout.owned);
    if (interpolator->gathered) {
        task.from[0].data = interpolator->gathered->data;
        task.from[0].box = interpolator->window.owned;
        memcpy(task.from[0].stride, interpolator->window.stride, sizeof task.from[0].stride);
    }
    return interpolate(interpolator, &task, run->stream);
}

static pencil_status interpolate_boxes(const void *user, const BoxCopy *boxes, int count,
                                       Stream stream) {
    const Interpolator *interpolator = user;
    const Layout *window = &interpolator->window;
    Interpolation task = interpolator->task;
    int64_t cells = 0;
    for (task.from_count = 0; task.from_count < count; task.from_count++) {
        const BoxCopy *box = &boxes[task.from_count];
        Cells *from = &task.from[task.from_count];
        from->data = (char *)box->from;
        for (int dim = 0; dim < 3; dim++) {
            from->box.start[dim] = window->owned.start[dim] +
                                   unwritten_offset(box) / window->stride[dim] % window->shape[dim];
            from->box.count[dim] = box->count[dim];
            from->stride[dim] = box->from_stride[dim];
        }
        cells += volume(box->count);
    }
    /* Some are missing if a peer has failed, which says so. */
    return cells < volume(window->owned.count) ? PENCIL_OK
                                               : interpolate(interpolator, &task, stream);
}

static pencil_status tabulate(Script *script, const Distribution *held, const int parts[3],
                              TableEntry *entry, const void *user, Interpolator *interpolator) {
    const Box *box = &interpolator->to->layout.owned;
    int64_t bytes = (box->count[0] + box->count[1] + box->count[2]) * (int64_t)sizeof(Taps);
    Taps *entries, *table;
    TRY(script_keep(script, NULL, bytes, NULL, &entries));
    for (int64_t dim = 0, next = 0; dim < 3; dim++)
        for (int64_t i = 0; i < box->count[dim]; i++, next++) {
            entries[next] = taps_near(&held->split[dim], parts[dim], (int)dim, box->start[dim] + i,
                                      entry, user);
            interpolator->task.has_constants |= entries[next].constant != 0;
        }
    TRY(script_table(script, entries, bytes, &table));
    for (int dim = 0; dim < 3; table += box->count[dim++])
        interpolator->task.taps[dim] = table;
    return PENCIL_OK;
}

pencil_status script_interpolate(Script *script, const pencil_field *from, const pencil_field *to,
                                 TableEntry *entry, const void *user) {
    pencil_context *context = script->context;
    Distribution held = field_spread(from);
    Window windows[3];
    int parts[3];
    (void)find_windows(from, to, entry, user, windows);
    (void)distribution_parts(&held, context->team.rank, parts);
    MoveRequest request = {.movement = window_movement(held, held, windows),
                           .backend = transpose_backend(context, from->grid.transpose_backend)};
    Interpolator blank = {.task = {.is_complex = scalar_kind(to->settings.dtype.scalar) == 'c',
                                   .axis = held.order[0]},
                          .from = from,
                          .to = to,
                          .window = movement_destination(&request.movement, parts)},
                 *kept;
    TRY(SCRIPT_KEEP(script, blank, &kept));
    TRY(tabulate(script, &held, parts, entry, user, kept));
    if (windows_are_held(&request.movement))
        return script_work(script, interpolate_own, kept, from, to);
    if (context->team.nodes == 1 && request.backend.reads_node) {
        TRY(script_read(script, &request, from, interpolate_boxes, kept));
        script_use(script, to);
        return PENCIL_OK;
    }
    TRY(script_room(script, WORKSPACE_ROOM, kept->window.bytes, &kept->gathered));
    TRY(script_move(script, &request, (Holder){.field = from}, (Holder){.memory = kept->gathered}));
    return script_work(script, interpolate_own, kept, NULL, to);
}
