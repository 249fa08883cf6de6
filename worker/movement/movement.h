/* Every data movement is one problem: intersect the boxes that ranks have with those that ranks
   want. Distributions are products of three splits, so it is solved one axis at a time. */
#ifndef PENCIL_MOVEMENT_H
#define PENCIL_MOVEMENT_H

#include "geometry/layout.h"
#include "geometry/slice.h"

/* Of a part's points on an axis: the first few, the last few, or those between. */
typedef enum { SLAB_INNER, SLAB_LOW, SLAB_HIGH } Slab;

/* Along one axis, the points that are read from a slab at some offsets. They run on beyond a
   periodic edge; past another, the points within that stand for them count. All zeros are the
   part's own points. */
typedef struct {
    Slab slab;
    int depths[2]; /* of the low slab and the high one */
    int least, most;
    pencil_beyond folds[2];
    int is_repeated; /* each part reads all the source's points, as where one stands for all */
} Window;

typedef struct {
    Distribution from, to;
    Box box; /* what is wanted, in the destination's coordinates */
    /* Its point i is the source's point i * stride + shift. */
    int64_t stride[3], shift[3];
    int element_bytes;
    int fills_halos; /* instead of `box`; `from` and `to` are then the same */
    int periodic[3];
    pencil_sides sides[3];
    int64_t fills_windows; /* instead of `box`; a rank's buffer is then its window, densely */
    Window windows[3];
} Movement;

/* Consecutive points on one axis that one part wants, and that another has a stride apart. */
typedef struct {
    int64_t from_start, to_start, count;
    bool stays; /* a halo update does not move these along this axis */
} Segment;

/* Parts of a split, counted around its end. */
typedef struct {
    int first, count;
} PartRange;

Movement slice_movement(Distribution from, Distribution to, const Slice *slice,
                        const int64_t out_start[3], int element_bytes);
Movement halo_movement(Distribution field, const pencil_halo_options *options);

/* Of `walked`, only the splits and the order count. */
Movement window_movement(Distribution from, Distribution walked, const Window windows[3]);

/* Whether each rank has its whole window in its own part of the source. */
bool windows_are_held(const Movement *movement);

/* The part of `owned` for which the windows are. */
Box window_slabs(const Window windows[3], Box owned);

Layout movement_destination(const Movement *movement, const int parts[3]);

/* The parts that may have what `to_part` wants, and that may want what `from_part` has. */
PartRange movement_sources(const Movement *movement, int dim, int to_part);
PartRange movement_targets(const Movement *movement, int dim, int from_part);

/* A bound on what movement_segments() writes. */
int64_t movement_most_segments(const Movement *movement, int dim);
int movement_segments(const Movement *movement, int dim, int from_part, int to_part,
                      Segment *segments);

/* A bound, the same on all ranks, on the boxes that a rank receives in a halo update. */
double halo_most_boxes(const Movement *movement);

/* The owned cells of `layout` and the halo cells that an update gives the value of an owned one. */
Box halo_reach(const Movement *movement, const Layout *layout);

/* What an update writes on all ranks together. */
int64_t halo_bytes(const Movement *movement);

#endif
