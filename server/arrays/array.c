#include "arrays/array.h"

#include "decomposition.h"
#include "dtype.h"
#include "layout.h"
#include "request/settings.h"

#include <inttypes.h>
#include <string.h>

static const char *const FORMAT_NAMES[] = {"npy", "raw", NULL};
static const char *const LANE_LAYOUT_NAMES[] = {"packed", "padded", "planar", NULL};

void read_array_options(Reader *reader, ArrayDirection direction, int rank, ArrayOptions *options) {
    *options = (ArrayOptions){.rank = rank,
                              .format = rank == WHOLE_FIELD ? FORMAT_NPY : FORMAT_RAW,
                              .index_order = {0, 1, 2},
                              .order = {0, 1, 2}};
    options->has_format = read_key(reader, "format", CHOICE(FORMAT_NAMES), &options->format);
    options->has_index_order = read_key(reader, "index_order", ORDER, options->index_order);
    options->has_order = read_key(reader, "order", ORDER, options->order);
    options->has_lanes = read_key(reader, "lanes", CHOICE(LANE_LAYOUT_NAMES), &options->lanes);
    /* An incoming file's header overrules this, so that one URL serves both directions. */
    options->has_fortran_order =
        read_key(reader, "fortran_order", BOOLEAN, &options->fortran_order);
    if (direction == ARRAY_OUTGOING) {
        read_key(reader, "start", INDICES, options->box.start);
        options->has_count = read_key(reader, "count", INDICES, options->box.count);
    }
}

pencil_status check_array_options(const ArrayOptions *options) {
    bool is_npy = options->format == FORMAT_NPY;
    if (is_npy && options->has_order)
        return FAIL_PARAM("order", "order is for format=raw; for .npy use index_order or "
                                   "fortran_order");
    if (is_npy && options->has_lanes && options->lanes != LANES_PACKED)
        return FAIL_PARAM("lanes", "lanes is for format=raw; in .npy they are a fourth dimension");
    if (!is_npy && (options->has_index_order || options->has_fortran_order)) {
        const char *key = options->has_index_order ? "index_order" : "fortran_order";
        return FAIL_PARAM(key, "%s is for format=npy; for raw data use order", key);
    }
    return PENCIL_OK;
}

static pencil_status select_box(const ArrayOptions *options, const int64_t extent[3], Box *box) {
    *box = options->box;
    for (int dim = 0; dim < 3; dim++) {
        int64_t rest = extent[dim] - box->start[dim];
        if (!options->has_count)
            box->count[dim] = rest;
        if (rest <= 0 && box->start[dim] > 0)
            return FAIL_PARAM("start", "start is %" PRId64 " along %s; give less than %" PRId64,
                              box->start[dim], AXIS_NAMES[dim], extent[dim]);
        if (box->count[dim] > rest)
            return FAIL_PARAM("count",
                              "count is %" PRId64 " along %s, where %" PRId64 " of the %" PRId64
                              " points lie from start on; give no more than that",
                              box->count[dim], AXIS_NAMES[dim], rest, extent[dim]);
    }
    return PENCIL_OK;
}

/* In Fortran order the first index is the fastest, and so the lanes, which come last, are planar.
 */
static void lay_out_as_npy(const int index_order[3], bool fortran_order, Array *array) {
    for (int i = 0; i < 3; i++)
        array->order[i] = index_order[fortran_order ? i : 2 - i];
    array->lanes = fortran_order && array->dtype.lanes > 1 ? LANES_PLANAR : LANES_PACKED;
}

pencil_status array_of_field(const ArrayOptions *options, const pencil_grid_settings *grid,
                             const pencil_field_settings *field, Array *array) {
    *array = (Array){.rank = options->rank, .dtype = field->dtype, .lanes = options->lanes};
    bool whole = options->rank == WHOLE_FIELD;
    if (options->format == FORMAT_NPY)
        lay_out_as_npy(options->index_order, options->fortran_order, array);
    else
        memcpy(array->order,
               whole || options->has_order ? options->order : grid->mem_order[field->axis],
               sizeof array->order);
    if (whole)
        return select_box(options, grid->gdims, &array->box);
    Layout layout = field_layout(grid, field, options->rank);
    return select_box(options, layout.shape, &array->box);
}

pencil_status array_of_npy(const ArrayOptions *options, const NpyHeader *header, Array *array) {
    int64_t lanes = header->dimensions == NPY_MAX_DIMENSIONS ? header->shape[3] : 1;
    *array = (Array){.rank = options->rank,
                     .dtype = {header->scalar, (int)min64(lanes, INT32_MAX)},
                     .big_endian = header->big_endian};
    if (!dtype_is_valid(array->dtype))
        return REFUSE(ARRAY_MISMATCH, "shape",
                      "the array has shape %s; a fourth dimension holds 2, 3, 4, 8 or 16 lanes of "
                      "a real type",
                      npy_shape_phrase(header).text);
    for (int i = 0; i < 3; i++)
        array->box.count[options->index_order[i]] = i < header->dimensions ? header->shape[i] : 1;
    lay_out_as_npy(options->index_order, header->fortran_order, array);
    return PENCIL_OK;
}

NpyHeader array_npy_header(const ArrayOptions *options, const Array *array) {
    NpyHeader header = {.bytes = NPY_WRITTEN_BYTES,
                        .scalar = array->dtype.scalar,
                        .big_endian = array->big_endian,
                        .fortran_order = options->fortran_order,
                        .dimensions = array->dtype.lanes > 1 ? 4 : 3};
    for (int i = 0; i < 3; i++)
        header.shape[i] = array->box.count[options->index_order[i]];
    header.shape[3] = array->dtype.lanes;
    return header;
}

pencil_status check_npy_fits(const ArrayOptions *options, const NpyHeader *header,
                             const Array *expected) {
    Array actual;
    TRY(array_of_npy(options, header, &actual));
    NpyHeader wanted = array_npy_header(options, expected);
    bool same_box = memcmp(actual.box.count, expected->box.count, sizeof actual.box.count) == 0;
    if (same_box && dtype_equal(actual.dtype, expected->dtype))
        return PENCIL_OK;
    return REFUSE(ARRAY_MISMATCH, same_box ? "dtype" : "shape",
                  "the array is %s of shape %s, and the field takes %s of shape %s, indexed %s; "
                  "send that, or upload to a new field",
                  dtype_name(actual.dtype).text, npy_shape_phrase(header).text,
                  dtype_name(expected->dtype).text, npy_shape_phrase(&wanted).text,
                  order_name(options->index_order).text);
}

static bool pads_lanes(const Array *array) {
    return array->lanes == LANES_PADDED && array->dtype.lanes == 3;
}

/* How often the stream walks over the box. */
static int plane_count(const Array *array) {
    return array->lanes == LANES_PLANAR ? dtype_as_lanes(array->dtype).lanes : 1;
}

/* What a point takes on each walk. */
static int64_t cell_bytes(const Array *array) {
    if (pads_lanes(array))
        return 4 * (int64_t)scalar_bytes(array->dtype.scalar);
    return dtype_bytes(array->dtype) / plane_count(array);
}

pencil_description array_description(const Array *array) {
    pencil_description description = {.settings.dtype = array->dtype};
    memcpy(description.grid.gdims, array->box.count, sizeof array->box.count);
    return description;
}

int64_t array_bytes(const Array *array) {
    return volume(array->box.count) * cell_bytes(array) * plane_count(array);
}

Piece array_whole_piece(const Array *array) {
    Piece piece = {.rank = array->rank,
                   .box = array->box,
                   .lane = plane_count(array) > 1 ? 0 : ALL_LANES,
                   .pad_lanes = pads_lanes(array)};
    memcpy(piece.order, array->order, sizeof piece.order);
    return piece;
}

int64_t array_piece(const Array *array, int64_t position, int64_t room, Piece *piece) {
    int64_t cell = position / cell_bytes(array), points = volume(array->box.count);
    *piece = array_whole_piece(array);
    piece->box = box_next_run(array->box, array->order, cell % points, room / cell_bytes(array));
    piece->lane += (int)(cell / points);
    return volume(piece->box.count) * cell_bytes(array);
}

void array_swap_bytes(const Array *array, char *bytes, int64_t length) {
    if (array->big_endian)
        dtype_swap_bytes(array->dtype, bytes, length);
}
