/* A halo update is defined as three passes, x then y then z, but runs as one. Follow a cell back
   through the passes: on each axis where it lies in an updated halo it moves to the owner's
   interior, and on the others it stays. The cell so reached is in no updated halo, so no pass
   writes it, and all boxes can be read at once. */
#include "movement.h"

#include "geometry/boundary.h"

#include <string.h>

typedef struct {
    int64_t begin, end;
} Span;

static Span part_span(const Split *split, int part) {
    return (Span){split_start(split, part), split_start(split, part + 1)};
}

static Span overlap(Span a, Span b) {
    return (Span){max64(a.begin, b.begin), min64(a.end, b.end)};
}

static Span shifted(Span span, int64_t shift) {
    return (Span){span.begin + shift, span.end + shift};
}

static Span wanted_span(const Movement *movement, int dim) {
    return (Span){movement->box.start[dim], movement->box.start[dim] + movement->box.count[dim]};
}

/* From the first to the last of the source's points that `wanted` takes. */
static Span in_source(const Movement *movement, int dim, Span wanted) {
    int64_t stride = movement->stride[dim];
    return shifted((Span){wanted.begin * stride, (wanted.end - 1) * stride + 1},
                   movement->shift[dim]);
}

/* The destination's points whose sources lie in `held`. */
static Span in_destination(const Movement *movement, int dim, Span held) {
    Span span = shifted(held, -movement->shift[dim]);
    return (Span){ceil_div(span.begin, movement->stride[dim]),
                  ceil_div(span.end, movement->stride[dim])};
}

Movement slice_movement(Distribution from, Distribution to, const Slice *slice,
                        const int64_t out_start[3], int element_bytes) {
    Movement movement = {.from = from, .to = to, .element_bytes = element_bytes};
    for (int dim = 0; dim < 3; dim++) {
        movement.box.start[dim] = out_start[dim];
        movement.box.count[dim] = slice->count[dim];
        movement.stride[dim] = slice->stride[dim];
        movement.shift[dim] = slice->start[dim] - out_start[dim] * slice->stride[dim];
    }
    return movement;
}

Movement halo_movement(Distribution field, const pencil_halo_options *options) {
    Movement movement = {
        .from = field, .to = field, .element_bytes = field.cell_bytes, .fills_halos = true};
    for (int dim = 0; dim < 3; dim++) {
        movement.stride[dim] = 1;
        movement.periodic[dim] = options->periodic[dim];
        movement.sides[dim] = options->sides[dim];
    }
    return movement;
}

Movement window_movement(Distribution from, Distribution walked, const Window windows[3]) {
    Movement movement = {
        .from = from, .to = walked, .element_bytes = from.cell_bytes, .fills_windows = true};
    movement.to.cell_bytes = from.cell_bytes;
    movement.to.row_align = 0;
    for (int dim = 0; dim < 3; dim++) {
        movement.to.halo[dim] = movement.to.padding[dim] = 0;
        movement.stride[dim] = 1;
        movement.windows[dim] = windows[dim];
    }
    return movement;
}

static Span slab_span(const Window *window, Span owned) {
    int64_t low_end = min64(owned.begin + window->depths[0], owned.end);
    int64_t high_begin = max64(owned.end - window->depths[1], low_end);
    if (window->slab == SLAB_INNER)
        return (Span){low_end, high_begin};
    return window->slab == SLAB_LOW ? (Span){owned.begin, low_end} : (Span){high_begin, owned.end};
}

Box window_slabs(const Window windows[3], Box owned) {
    for (int dim = 0; dim < 3; dim++) {
        Span span =
            slab_span(&windows[dim], (Span){owned.start[dim], owned.start[dim] + owned.count[dim]});
        owned.start[dim] = span.begin;
        owned.count[dim] = span.end - span.begin;
    }
    return owned;
}

static Span window_span(const Movement *movement, int dim, int part) {
    const Window *window = &movement->windows[dim];
    Span slab = slab_span(window, part_span(&movement->to.split[dim], part));
    if (slab.begin == slab.end || window->is_repeated)
        return (Span){0, slab.begin < slab.end ? movement->from.split[dim].points : 0};
    int64_t points = movement->from.split[dim].points;
    Span read = {slab.begin + window->least, slab.end + window->most},
         hull = {INT64_MAX, INT64_MIN};
    for (int64_t index = read.begin; index < read.end; index++) {
        pencil_beyond fold = window->folds[index >= 0];
        bool is_within = index >= 0 && index < points;
        int64_t source = is_within || fold == PENCIL_BEYOND_PERIODIC
                             ? index
                             : boundary_source(fold, index, points);
        hull = (Span){min64(hull.begin, source), max64(hull.end, source + 1)};
        if (is_within) /* of these, the first and the last are enough */
            index = max64(index, min64(read.end, points) - 2);
    }
    return hull;
}

bool windows_are_held(const Movement *movement) {
    for (int dim = 0; dim < 3; dim++) {
        const Split *held = &movement->from.split[dim], *walked = &movement->to.split[dim];
        if (held->parts > 1 && (held->parts != walked->parts ||
                                movement->from.rank_step[dim] != movement->to.rank_step[dim]))
            return false;
        for (int part = 0; part < walked->parts; part++) {
            Span window = window_span(movement, dim, part),
                 own = part_span(held, part % held->parts);
            if (window.begin < window.end && (window.begin < own.begin || window.end > own.end))
                return false;
        }
    }
    return true;
}

Layout movement_destination(const Movement *movement, const int parts[3]) {
    if (!movement->fills_windows)
        return distribution_layout(&movement->to, parts);
    Box box;
    for (int dim = 0; dim < 3; dim++) {
        Span window = window_span(movement, dim, parts[dim]);
        box.start[dim] = window.begin;
        box.count[dim] = window.end - window.begin;
    }
    return layout_of_box(&movement->to, box);
}

static int64_t updated_width(const Movement *movement, int dim) {
    return movement->sides[dim] == PENCIL_SIDES_NONE ? 0 : movement->to.halo[dim];
}

/* `owned` with the halo cells that are updated on either side of it. */
static Span reach(const Movement *movement, int dim, Span owned) {
    int64_t width = updated_width(movement, dim);
    pencil_sides sides = movement->sides[dim];
    Span span = {owned.begin - (sides == PENCIL_SIDES_HIGH ? 0 : width),
                 owned.end + (sides == PENCIL_SIDES_LOW ? 0 : width)};
    return movement->periodic[dim] ? span
                                   : overlap(span, (Span){0, movement->to.split[dim].points});
}

/* Numbers the parts on through the periodic images of the axis. */
static int64_t unwrapped_owner(const Split *split, int64_t point) {
    int64_t image = floor_div(point, split->points);
    return image * split->parts + split_owner(split, point - image * split->points);
}

/* The parts that own `span` or its periodic images. */
static PartRange unwrapped_owners(const Split *split, Span span) {
    if (span.begin >= span.end)
        return (PartRange){0, 0};
    int64_t first = unwrapped_owner(split, span.begin), last = unwrapped_owner(split, span.end - 1);
    return (PartRange){(int)(first - floor_div(first, split->parts) * split->parts),
                       (int)min64(last - first + 1, split->parts)};
}

/* One point more on each side takes in the empty parts, which own nothing but have halos. */
static PartRange halo_neighbors(const Movement *movement, int dim, int part) {
    const Split *split = &movement->to.split[dim];
    Span owned = part_span(split, part);
    int64_t width = updated_width(movement, dim);
    return unwrapped_owners(split, (Span){owned.begin - width - 1, owned.end + width + 1});
}

static PartRange owners(const Split *split, Span span) {
    if (span.begin >= span.end)
        return (PartRange){0, 0};
    int first = split_owner(split, span.begin);
    return (PartRange){first, split_owner(split, span.end - 1) - first + 1};
}

/* No window reads further from its part than this, even by way of a mirror at an edge. */
static PartRange window_targets(const Movement *movement, int dim, int from_part) {
    const Window *window = &movement->windows[dim];
    Span held = part_span(&movement->from.split[dim], from_part);
    int64_t reach = max64(-window->least, window->most);
    if (window->is_repeated && held.begin < held.end)
        return (PartRange){0, movement->to.split[dim].parts};
    return unwrapped_owners(&movement->to.split[dim],
                            held.begin < held.end ? (Span){held.begin - reach, held.end + reach}
                                                  : held);
}

PartRange movement_sources(const Movement *movement, int dim, int to_part) {
    if (movement->fills_halos)
        return halo_neighbors(movement, dim, to_part);
    if (movement->fills_windows)
        return unwrapped_owners(&movement->from.split[dim], window_span(movement, dim, to_part));
    Span wanted = overlap(part_span(&movement->to.split[dim], to_part), wanted_span(movement, dim));
    return owners(&movement->from.split[dim], in_source(movement, dim, wanted));
}

PartRange movement_targets(const Movement *movement, int dim, int from_part) {
    if (movement->fills_halos)
        return halo_neighbors(movement, dim, from_part);
    if (movement->fills_windows)
        return window_targets(movement, dim, from_part);
    Span held = in_destination(movement, dim, part_span(&movement->from.split[dim], from_part));
    return owners(&movement->to.split[dim], overlap(held, wanted_span(movement, dim)));
}

int64_t movement_most_segments(const Movement *movement, int dim) {
    int64_t width = movement->periodic[dim] ? updated_width(movement, dim) : 0;
    if (movement->fills_windows)
        width = max64(-movement->windows[dim].least, movement->windows[dim].most);
    return 3 + 2 * (width / movement->to.split[dim].points + 2);
}

static int add_segment(Segment *segments, int count, Span span, int64_t shift, bool stays) {
    if (span.begin >= span.end)
        return count;
    Segment *last = count > 0 ? &segments[count - 1] : NULL;
    if (stays && last && last->stays && last->to_start + last->count == span.begin) {
        last->count += span.end - span.begin;
        return count;
    }
    segments[count] = (Segment){span.begin + shift, span.begin, span.end - span.begin, stays};
    return count + 1;
}

/* Adds the parts of `halo` that are periodic images of `held`. */
static int add_images(Segment *segments, int count, Span halo, Span held, int64_t points) {
    for (int64_t image = floor_div(halo.begin, points) * points; image < halo.end; image += points)
        count = add_segment(segments, count, overlap(halo, shifted(held, image)), -image, false);
    return count;
}

int movement_segments(const Movement *movement, int dim, int from_part, int to_part,
                      Segment *segments) {
    Span held = part_span(&movement->from.split[dim], from_part);
    Span owned = part_span(&movement->to.split[dim], to_part);
    if (movement->fills_windows)
        return add_images(segments, 0, window_span(movement, dim, to_part), held,
                          movement->from.split[dim].points);
    if (!movement->fills_halos) {
        Span wanted = overlap(owned, wanted_span(movement, dim));
        Span taken = overlap(wanted, in_destination(movement, dim, held));
        int64_t shift = in_source(movement, dim, taken).begin - taken.begin;
        return add_segment(segments, 0, taken, shift, false);
    }
    Span updated = reach(movement, dim, owned);
    int64_t width = movement->to.halo[dim], points = movement->to.split[dim].points;
    int count = 0;
    if (from_part == to_part) {
        count = add_segment(segments, count, (Span){owned.begin - width, updated.begin}, 0, true);
        count = add_segment(segments, count, owned, 0, true);
        count = add_segment(segments, count, (Span){updated.end, owned.end + width}, 0, true);
    }
    count = add_images(segments, count, (Span){updated.begin, owned.begin}, held, points);
    return add_images(segments, count, (Span){owned.end, updated.end}, held, points);
}

double halo_most_boxes(const Movement *movement) {
    double boxes = 1;
    for (int dim = 0; dim < 3; dim++) {
        const Split *split = &movement->to.split[dim];
        int64_t narrowest = max64(1, split->shared / split->parts);
        boxes *= (double)(3 + 2 * ceil_div(updated_width(movement, dim), narrowest));
    }
    return boxes;
}

Box halo_reach(const Movement *movement, const Layout *layout) {
    Box box;
    for (int dim = 0; dim < 3; dim++) {
        int64_t start = layout->owned.start[dim];
        Span span = reach(movement, dim, (Span){start, start + layout->owned.count[dim]});
        box.start[dim] = span.begin;
        box.count[dim] = span.end - span.begin;
    }
    return box;
}

int64_t halo_bytes(const Movement *movement) {
    int64_t all = 1, staying = 1;
    for (int dim = 0; dim < 3; dim++) {
        const Split *split = &movement->to.split[dim];
        int64_t cells = split->points + 2 * movement->to.halo[dim] * split->parts, moved = 0;
        for (int part = 0; part < split->parts; part++) {
            Span owned = part_span(split, part), updated = reach(movement, dim, owned);
            moved += (owned.begin - updated.begin) + (updated.end - owned.end);
        }
        all *= cells;
        staying *= cells - moved;
    }
    return (all - staying) * movement->element_bytes;
}
