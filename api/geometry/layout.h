/* Where an array's points lie: in which rank (a distribution), and at which byte (a layout). */
#ifndef PENCIL_LAYOUT_H
#define PENCIL_LAYOUT_H

#include "box.h"
#include "pencil_types.h"
#include "split.h"

/* One rank's buffer. Points are named by global coordinates, which run on into the halos. */
typedef struct {
    Box owned;
    int64_t halo[3], shape[3];
    int64_t stride[3]; /* bytes */
    int64_t origin;    /* the byte at which the first owned point lies */
    int64_t bytes;
} Layout;

/* An array divided among ranks, one box each: a field's pencils, or a piece of a transfer that a
   single rank holds. It has no padding bytes, so that it can be compared as a cache key. */
typedef struct {
    Split split[3];
    int64_t halo[3], padding[3];
    int64_t row_align;
    int rank_step[3], first_rank; /* rank = first_rank + the sum of part * rank_step */
    int order[3];
    int cell_bytes;      /* from one element to the next along the fastest axis */
    int64_t lane_offset; /* bytes into each cell, where a single lane is meant */
} Distribution;

Distribution field_distribution(const pencil_grid_settings *grid,
                                const pencil_field_settings *field);

/* `box` as a dense array on one rank. */
Distribution single_rank_distribution(int rank, Box box, const int order[3], int cell_bytes);

/* False if the rank holds no part. */
bool distribution_parts(const Distribution *distribution, int rank, int parts[3]);
int distribution_rank(const Distribution *distribution, const int parts[3]);
Layout distribution_layout(const Distribution *distribution, const int parts[3]);

/* The same for any box in place of a part's. */
Layout layout_of_box(const Distribution *distribution, Box owned);

int64_t layout_offset(const Layout *layout, const int64_t point[3]);

/* Every cell of the buffer: the owned ones, halos and padding. */
Box layout_extent(const Layout *layout);

/* The extent less the owned cells, as disjoint boxes. Returns their number. */
int layout_margins(const Layout *layout, Box margins[6]);

/* Checks a field on a resolved grid, naming the setting at fault. Afterwards no count of bytes or
   elements in any rank's pencil of this field's axis can overflow. */
pencil_status field_check(const pencil_grid_settings *grid, const pencil_field_settings *field);

bool field_equal(const pencil_field_settings *a, const pencil_field_settings *b);
Layout field_layout(const pencil_grid_settings *grid, const pencil_field_settings *field, int rank);
pencil_info field_pencil(const pencil_grid_settings *grid, const pencil_field_settings *field,
                         int rank);

/* The most that any rank's halos take. */
int64_t field_largest_halo_bytes(const pencil_grid_settings *grid,
                                 const pencil_field_settings *field);

#endif
