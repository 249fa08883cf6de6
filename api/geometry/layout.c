#include "layout.h"

#include "base/failure.h"
#include "base/names.h"
#include "decomposition.h"
#include "elements/dtype.h"

#include <inttypes.h>
#include <string.h>

Distribution field_distribution(const pencil_grid_settings *grid,
                                const pencil_field_settings *field) {
    Distribution distribution = {.row_align = field->row_align,
                                 .cell_bytes = dtype_bytes(field->dtype)};
    for (int dim = 0; dim < 3; dim++) {
        distribution.split[dim] = grid_split(grid, field->axis, dim);
        distribution.rank_step[dim] = grid_rank_step(grid, field->axis, dim);
        distribution.order[dim] = grid->mem_order[field->axis][dim];
        distribution.halo[dim] = field->halo[dim];
        distribution.padding[dim] = field->padding[dim];
    }
    return distribution;
}

Distribution single_rank_distribution(int rank, Box box, const int order[3], int cell_bytes) {
    Distribution distribution = {.first_rank = rank, .cell_bytes = cell_bytes};
    for (int dim = 0; dim < 3; dim++) {
        distribution.split[dim] = (Split){.origin = box.start[dim],
                                          .points = box.count[dim],
                                          .shared = box.count[dim],
                                          .parts = 1};
        distribution.rank_step[dim] = 1;
        distribution.order[dim] = order[dim];
    }
    return distribution;
}

bool distribution_parts(const Distribution *distribution, int rank, int parts[3]) {
    int index = rank - distribution->first_rank;
    for (int dim = 0; dim < 3; dim++)
        parts[dim] = index / distribution->rank_step[dim] % distribution->split[dim].parts;
    return index >= 0 && distribution_rank(distribution, parts) == rank;
}

int distribution_rank(const Distribution *distribution, const int parts[3]) {
    int rank = distribution->first_rank;
    for (int dim = 0; dim < 3; dim++)
        rank += parts[dim] * distribution->rank_step[dim];
    return rank;
}

Layout layout_of_box(const Distribution *distribution, Box owned) {
    Layout layout = {
        .owned = owned, .origin = distribution->lane_offset, .bytes = distribution->cell_bytes};
    for (int i = 0; i < 3; i++) {
        int dim = distribution->order[i];
        layout.halo[dim] = distribution->halo[dim];
        layout.shape[dim] = owned.count[dim] + 2 * layout.halo[dim] + distribution->padding[dim];
        layout.stride[dim] = layout.bytes;
        layout.origin += layout.halo[dim] * layout.stride[dim];
        layout.bytes *= layout.shape[dim];
        if (i == 0 && distribution->row_align > 0)
            layout.bytes = round_up(layout.bytes, distribution->row_align);
    }
    return layout;
}

Layout distribution_layout(const Distribution *distribution, const int parts[3]) {
    Box owned;
    for (int dim = 0; dim < 3; dim++) {
        owned.start[dim] = split_start(&distribution->split[dim], parts[dim]);
        owned.count[dim] = split_count(&distribution->split[dim], parts[dim]);
    }
    return layout_of_box(distribution, owned);
}

int64_t layout_offset(const Layout *layout, const int64_t point[3]) {
    int64_t offset = layout->origin;
    for (int dim = 0; dim < 3; dim++)
        offset += (point[dim] - layout->owned.start[dim]) * layout->stride[dim];
    return offset;
}

Box layout_extent(const Layout *layout) {
    Box extent;
    for (int dim = 0; dim < 3; dim++) {
        extent.start[dim] = layout->owned.start[dim] - layout->halo[dim];
        extent.count[dim] = layout->shape[dim];
    }
    return extent;
}

int layout_margins(const Layout *layout, Box margins[6]) {
    Box rest = layout_extent(layout);
    int count = 0;
    for (int dim = 2; dim >= 0; dim--) {
        Box low = rest, high = rest;
        low.count[dim] = layout->halo[dim];
        high.start[dim] = layout->owned.start[dim] + layout->owned.count[dim];
        high.count[dim] -= layout->halo[dim] + layout->owned.count[dim];
        if (volume(low.count) > 0)
            margins[count++] = low;
        if (volume(high.count) > 0)
            margins[count++] = high;
        rest.start[dim] = layout->owned.start[dim];
        rest.count[dim] = layout->owned.count[dim];
    }
    return count;
}

static Box largest_box(const Distribution *distribution) {
    Box box = {0};
    for (int dim = 0; dim < 3; dim++)
        box.count[dim] = split_largest(&distribution->split[dim]);
    return box;
}

/* Adds `cells` per unit of `widths` to `shape`, and checks that the buffer can still be counted. */
static pencil_status widen(int64_t shape[3], const char *param, const int64_t widths[3], int cells,
                           const Distribution *distribution) {
    double bytes = distribution->cell_bytes;
    for (int i = 0; i < 3; i++) {
        int dim = distribution->order[i];
        int64_t widest = (MAX_AXIS_POINTS - shape[dim]) / cells;
        if (widths[dim] < 0 || widths[dim] > widest)
            return FAIL_PARAM(param,
                              "%s is %" PRId64 " along %s; give 0 to %" PRId64
                              ", since a pencil has at most %d cells an axis",
                              param, widths[dim], AXIS_NAMES[dim], widest, MAX_AXIS_POINTS);
        shape[dim] += cells * widths[dim];
        bytes = bytes * (double)shape[dim] + (i == 0 ? (double)distribution->row_align : 0);
    }
    if (bytes > (double)MAX_FIELD_BYTES)
        return FAIL_PARAM(param, "with this %s a pencil takes more than 2^61 bytes; use less",
                          param);
    return PENCIL_OK;
}

pencil_status field_check(const pencil_grid_settings *grid, const pencil_field_settings *field) {
    if (!dtype_is_valid(field->dtype))
        return FAIL_PARAM("dtype", "dtype must be a scalar with 1, 2, 3, 4, 8 or 16 lanes, or a "
                                   "complex scalar with one");
    if (field->axis < 0 || field->axis > 2)
        return FAIL_PARAM("axis", "axis is %d; give 0, 1 or 2", field->axis);
    if ((unsigned)field->memory > PENCIL_MEMORY_HOST)
        return FAIL_PARAM("memory", "memory must be device or host");
    int64_t align = field->row_align;
    if (align < 0 || align > MAX_ROW_ALIGN || (align & (align - 1)) != 0)
        return FAIL_PARAM("row_align",
                          "row_align is %" PRId64 "; give a power of two up to %d, or 0", align,
                          MAX_ROW_ALIGN);
    if (volume(grid->gdims) > MAX_FIELD_BYTES / dtype_bytes(field->dtype))
        return FAIL_PARAM(
            "gdims", "a field of %s on these gdims takes more than 2^61 bytes; use a smaller grid",
            dtype_name(field->dtype).text);
    Distribution distribution = field_distribution(grid, field);
    Box largest = largest_box(&distribution);
    TRY(widen(largest.count, "row_align", (int64_t[3]){0}, 1, &distribution));
    TRY(widen(largest.count, "halo", field->halo, 2, &distribution));
    return widen(largest.count, "padding", field->padding, 1, &distribution);
}

bool field_equal(const pencil_field_settings *a, const pencil_field_settings *b) {
    return dtype_equal(a->dtype, b->dtype) && a->axis == b->axis &&
           memcmp(a->halo, b->halo, sizeof a->halo) == 0 &&
           memcmp(a->padding, b->padding, sizeof a->padding) == 0 && a->memory == b->memory &&
           a->row_align == b->row_align;
}

Layout field_layout(const pencil_grid_settings *grid, const pencil_field_settings *field,
                    int rank) {
    Distribution distribution = field_distribution(grid, field);
    int parts[3];
    distribution_parts(&distribution, rank, parts);
    return distribution_layout(&distribution, parts);
}

pencil_info field_pencil(const pencil_grid_settings *grid, const pencil_field_settings *field,
                         int rank) {
    Layout layout = field_layout(grid, field, rank);
    const int *order = grid->mem_order[field->axis];
    pencil_info info = {
        .size = volume(layout.shape), .pitch = layout.stride[order[1]], .bytes = layout.bytes};
    for (int dim = 0; dim < 3; dim++) {
        info.start[dim] = layout.owned.start[dim];
        info.count[dim] = layout.owned.count[dim];
        info.shape[dim] = layout.shape[dim];
        info.stride[dim] = layout.stride[dim];
        info.order[dim] = order[dim];
    }
    return info;
}

int64_t field_largest_halo_bytes(const pencil_grid_settings *grid,
                                 const pencil_field_settings *field) {
    Distribution distribution = field_distribution(grid, field);
    Box largest = largest_box(&distribution);
    int64_t with_halos = 1;
    for (int dim = 0; dim < 3; dim++)
        with_halos *= largest.count[dim] + 2 * field->halo[dim];
    return (with_halos - volume(largest.count)) * distribution.cell_bytes;
}
