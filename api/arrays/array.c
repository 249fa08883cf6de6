#include "array.h"

#include "base/failure.h"
#include "base/names.h"
#include "elements/dtype.h"
#include "geometry/layout.h"

#include <string.h>

bool format_states_shape(pencil_format format) {
    return format == PENCIL_FORMAT_NPY || format == PENCIL_FORMAT_HDF5;
}

/* Whether the text ends within `room` bytes, and is made of different ones of these letters. */
static bool is_spelt_with(const char *text, size_t room, const char *letters) {
    size_t length = strnlen(text, room);
    for (size_t i = 0; i < length; i++)
        if (!strchr(letters, text[i]) || memchr(text, text[i], i))
            return false;
    return length < room;
}

static pencil_status check_values(const pencil_array_options *options) {
    if ((unsigned)options->format > PENCIL_FORMAT_FORTRAN)
        return FAIL_PARAM("format", "%d is not a format", (int)options->format);
    if ((unsigned)options->lanes > PENCIL_LANES_PLANAR)
        return FAIL_PARAM("lanes", "%d is not a layout of lanes", (int)options->lanes);
    if (!is_spelt_with(options->order, sizeof options->order, "xyz") ||
        strlen(options->order) % 3 != 0)
        return FAIL_PARAM("order", "order is \"%.4s\"; give the letters x, y and z once each",
                          options->order);
    if (!is_spelt_with(options->index_order, sizeof options->index_order, "xyzc") ||
        strcmp(options->index_order, "c") == 0)
        return FAIL_PARAM("index_order",
                          "index_order is \"%.5s\"; give the letters x, y and z at most once each, "
                          "and c for the place of a vector's lanes, as in \"zyx\" or \"cxyz\"",
                          options->index_order);
    return PENCIL_OK;
}

pencil_status check_array_options(const pencil_array_options *options) {
    TRY(check_values(options));
    const char *format = FORMAT_NAMES[options->format];
    bool has_shape = format_states_shape(options->format);
    if (has_shape && options->order[0])
        return FAIL_PARAM("order", "order is for format=raw; for %s use index_order", format);
    if (has_shape && options->lanes != PENCIL_LANES_PACKED)
        return FAIL_PARAM(
            "lanes",
            "lanes is for format=raw; in %s they are a fourth dimension, which a c in "
            "index_order places",
            format);
    if (!has_shape && options->index_order[0])
        return FAIL_PARAM("index_order", "index_order is for format=npy; for %s data use order",
                          format);
    if (options->format != PENCIL_FORMAT_NPY && options->fortran_order)
        return FAIL_PARAM("fortran_order", "fortran_order is for format=npy; for %s data use %s",
                          format, has_shape ? "index_order" : "order");
    return PENCIL_OK;
}

Array array_of_elements(const pencil_array_options *options, const int64_t points[3],
                        pencil_dtype dtype) {
    bool is_planar = options->lanes == PENCIL_LANES_PLANAR && dtype_as_lanes(dtype).lanes > 1;
    Array array = {.slice = slice_of_all(points),
                   .rank = WHOLE_FIELD,
                   .dtype = dtype,
                   .lane_place = is_planar ? LANES_LAST : LANES_FIRST,
                   .pads_lanes = options->lanes == PENCIL_LANES_PADDED && dtype.lanes == 3,
                   .big_endian = options->big_endian};
    for (int i = 0; i < 3; i++)
        array.order[i] = options->order[0] ? options->order[i] - 'x' : i;
    return array;
}

pencil_status array_of_field(const pencil_array_options *options, const pencil_grid_settings *grid,
                             const pencil_field_settings *field, int rank, Array *array) {
    *array = array_of_elements(options, grid->gdims, field->dtype);
    array->rank = rank;
    if (rank == WHOLE_FIELD)
        return slice_resolve(&options->slice, grid->gdims, &array->slice);
    if (!options->order[0])
        memcpy(array->order, grid->mem_order[field->axis], sizeof array->order);
    Layout layout = field_layout(grid, field, rank);
    return slice_resolve(&options->slice, layout.shape, &array->slice);
}

pencil_description array_description(const Array *array, const Slice *slice) {
    pencil_description description = {.settings.dtype = array->dtype};
    memcpy(description.grid.gdims, slice->count, sizeof slice->count);
    return description;
}

int array_planes(const Array *array) {
    return array->lane_place == LANES_FIRST ? 1 : dtype_as_lanes(array->dtype).lanes;
}

int array_cell_bytes(const Array *array) {
    return array->pads_lanes ? 4 * scalar_bytes(array->dtype.scalar)
                             : dtype_bytes(array->dtype) / array_planes(array);
}

int64_t array_bytes(const Array *array) {
    int64_t bytes = (int64_t)array_cell_bytes(array) * array_planes(array);
    for (int dim = 0; dim < 3; dim++)
        if (__builtin_mul_overflow(bytes, array->slice.count[dim], &bytes))
            return INT64_MAX;
    return bytes;
}

/* Counting the planes as axis 3: the axis at a place among the four, fastest first. */
static int axis_at(const Array *array, int place) {
    return place == array->lane_place ? 3 : array->order[place - (place > array->lane_place)];
}

void array_strides(const Array *array, const int64_t points[3], int planes, int64_t strides[4]) {
    int64_t bytes = array_cell_bytes(array);
    for (int place = 0; place < 4; place++) {
        int axis = axis_at(array, place);
        strides[axis] = bytes;
        bytes *= axis == 3 ? planes : points[axis];
    }
}

Piece array_piece(const Array *array, int64_t position, int64_t room) {
    Piece piece = {.array = *array};
    int64_t first = position / array_cell_bytes(array), limit = room / array_cell_bytes(array);
    bool whole_so_far = true;
    for (int place = 0; place < 4; place++) {
        int axis = axis_at(array, place);
        int64_t extent = axis == 3 ? array_planes(array) : array->slice.count[axis];
        int64_t start = first % extent, count = whole_so_far ? min64(extent - start, limit) : 1;
        if (axis == 3) {
            piece.first_plane = (int)start;
            piece.planes = (int)count;
        } else {
            piece.box.start[axis] = start;
            piece.box.count[axis] = count;
        }
        whole_so_far = whole_so_far && count == extent;
        first /= extent;
        limit /= extent;
    }
    return piece;
}

int64_t piece_bytes(const Piece *piece) {
    return volume(piece->box.count) * piece->planes * array_cell_bytes(&piece->array);
}

void array_swap_bytes(const Array *array, char *bytes, int64_t length) {
    if (array->big_endian)
        dtype_swap_bytes(array->dtype, bytes, length);
}
