#include "indexing.h"

#include "base/failure.h"
#include "elements/dtype.h"

#include <inttypes.h>
#include <string.h>

#define MISMATCH(param, ...) FAIL_AS(PENCIL_ARRAY_MISMATCH, param, __VA_ARGS__)

static int length_of(const Indexing *indexing) {
    return (int)strlen(indexing->letters);
}

static void drop_letter(Indexing *indexing, char letter) {
    char *found = strchr(indexing->letters, letter);
    if (found)
        memmove(found, found + 1, strlen(found));
}

static void add_lanes_last(Indexing *indexing) {
    if (!strchr(indexing->letters, 'c'))
        indexing->letters[length_of(indexing)] = 'c';
}

static Indexing requested(const pencil_array_options *options) {
    Indexing indexing =
        options->format == PENCIL_FORMAT_HDF5 ? (Indexing){"zyx"} : (Indexing){"xyz"};
    if (options->index_order[0])
        memcpy(indexing.letters, options->index_order, sizeof indexing.letters);
    return indexing;
}

/* With more letters than dimensions, a .npy array has the first of them. A dataset lacks z, and
   then y, so that (ny, nx) is a plane under zyx. */
static pencil_status fit_letters(const pencil_array_options *options, const ArrayHeader *header,
                                 Indexing *indexing) {
    *indexing = requested(options);
    if (length_of(indexing) < header->dimensions)
        add_lanes_last(indexing);
    if (length_of(indexing) < header->dimensions)
        return MISMATCH("index_order",
                        "index_order is \"%s\", and the array has shape %s; give a "
                        "letter for each dimension",
                        options->index_order, phrase_shape(header->dimensions, header->shape).text);
    const char *spare = options->format == PENCIL_FORMAT_HDF5 ? "czy" : "c";
    for (; *spare && length_of(indexing) > header->dimensions; spare++)
        drop_letter(indexing, *spare);
    indexing->letters[header->dimensions] = '\0';
    return PENCIL_OK;
}

/* Axes that have no letter have one point, and count as the slowest. */
static void set_orders(const Indexing *indexing, bool fortran_order, Array *array) {
    int length = length_of(indexing), axes = 0;
    array->lane_place = LANES_FIRST;
    for (int i = 0; i < length; i++) {
        char letter = indexing->letters[fortran_order ? i : length - 1 - i];
        if (letter != 'c')
            array->order[axes++] = letter - 'x';
        else if (array->dtype.lanes > 1)
            array->lane_place = i == length - 1 ? LANES_LAST : axes;
    }
    for (int dim = 0; dim < 3; dim++)
        if (!strchr(indexing->letters, 'x' + dim))
            array->order[axes++] = dim;
}

/* Its type may be none that a field can have. */
static Array indexed_array(const ArrayHeader *header, const Indexing *indexing) {
    Array array = {.slice = slice_of_all((int64_t[3]){1, 1, 1}),
                   .rank = WHOLE_FIELD,
                   .dtype = {header->scalar, 1},
                   .big_endian = header->big_endian};
    for (int i = 0; i < header->dimensions; i++)
        if (indexing->letters[i] == 'c')
            array.dtype.lanes = (int)min64(header->shape[i], INT32_MAX);
        else
            array.slice.count[indexing->letters[i] - 'x'] = header->shape[i];
    set_orders(indexing, header->fortran_order, &array);
    return array;
}

static bool gives_points(const pencil_array_options *options, const Array *array,
                         const int64_t *gdims) {
    Slice slice;
    return gdims && dtype_is_valid(array->dtype) &&
           slice_resolve(&options->slice, array->slice.count, &slice) == PENCIL_OK &&
           memcmp(slice.count, gdims, sizeof slice.count) == 0;
}

/* For four dimensions and no index_order. Lanes are last by default, but many write them first. */
static pencil_status place_lanes(const pencil_array_options *options, const ArrayHeader *header,
                                 const int64_t *gdims, Indexing *indexing, Phrase *warning) {
    Indexing other = {"c"};
    memcpy(other.letters + 1, indexing->letters, 3);
    Array last = indexed_array(header, indexing), first = indexed_array(header, &other);
    if (!dtype_is_valid(first.dtype) || last.dtype.lanes == 1 ||
        gives_points(options, &last, gdims))
        return PENCIL_OK;
    /* A first dimension of 1 is NetCDF's time, in a file of one snapshot. */
    if (gives_points(options, &first, gdims) ||
        (first.dtype.lanes == 1 && !dtype_is_valid(last.dtype))) {
        *indexing = other;
        return PENCIL_OK;
    }
    Phrase shape = phrase_shape(header->dimensions, header->shape);
    if (!dtype_is_valid(last.dtype))
        return MISMATCH("shape",
                        "the array has shape %s; a fourth dimension holds 2, 3, 4, 8 or 16 lanes; "
                        "if its %d lanes come first, give index_order %s",
                        shape.text, first.dtype.lanes, other.letters);
    if (!gdims && first.dtype.lanes > 1 && first.dtype.lanes <= 3 && last.dtype.lanes >= 8)
        return MISMATCH("index_order",
                        "the array has shape %s, whose lanes could be first or last; give "
                        "index_order %s for %d lanes, or %s for %d",
                        shape.text, other.letters, first.dtype.lanes, indexing->letters,
                        last.dtype.lanes);
    if (first.dtype.lanes <= 3 || first.dtype.lanes < last.dtype.lanes)
        phrase_append(warning,
                      "The array of shape %s was read as %s points of %d lanes; if its %d lanes "
                      "come first, give index_order %s.",
                      shape.text, phrase_triple(last.slice.count).text, last.dtype.lanes,
                      first.dtype.lanes, other.letters);
    return PENCIL_OK;
}

pencil_status array_of_header(const pencil_array_options *options, const ArrayHeader *header,
                              const int64_t *gdims, Array *array, Indexing *indexing,
                              Phrase *warning) {
    *warning = (Phrase){""};
    TRY(fit_letters(options, header, indexing));
    if (header->dimensions == MAX_ARRAY_DIMENSIONS && !options->index_order[0])
        TRY(place_lanes(options, header, gdims, indexing, warning));
    *array = indexed_array(header, indexing);
    if (dtype_is_valid(array->dtype))
        return PENCIL_OK;
    return MISMATCH("shape",
                    "the array has shape %s, indexed %s; the dimension at c holds 2, 3, 4, 8 or 16 "
                    "lanes of a real type, and a series in time needs an array for each snapshot",
                    phrase_shape(header->dimensions, header->shape).text, indexing->letters);
}

static ArrayHeader header_of(const int64_t points[3], pencil_dtype dtype, Indexing *indexing) {
    if (dtype.lanes > 1)
        add_lanes_last(indexing);
    else
        drop_letter(indexing, 'c');
    ArrayHeader header = {.scalar = dtype.scalar, .dimensions = length_of(indexing)};
    for (int i = 0; i < header.dimensions; i++)
        header.shape[i] =
            indexing->letters[i] == 'c' ? dtype.lanes : points[indexing->letters[i] - 'x'];
    return header;
}

pencil_status array_take_header(const pencil_array_options *options, Array *array,
                                ArrayHeader *header) {
    Indexing indexing = requested(options);
    for (int dim = 0; dim < 3; dim++)
        if (!strchr(indexing.letters, 'x' + dim) && array->slice.count[dim] != 1)
            return FAIL_PARAM("index_order",
                              "index_order \"%s\" leaves out %c, which has %" PRId64
                              " points; add it, or take one point along it",
                              indexing.letters, 'x' + dim, array->slice.count[dim]);
    *header = header_of(array->slice.count, array->dtype, &indexing);
    header->big_endian = array->big_endian;
    header->fortran_order = options->fortran_order;
    set_orders(&indexing, options->fortran_order, array);
    return PENCIL_OK;
}

Indexing indexing_of_saved(const pencil_array_options *options, const Array *array) {
    Indexing indexing = requested(options);
    header_of(array->slice.count, array->dtype, &indexing);
    return indexing;
}

static Phrase phrase_array(const pencil_description *array, Indexing *indexing) {
    ArrayHeader header = header_of(array->grid.gdims, array->settings.dtype, indexing);
    return phrase_of("%s of shape %s", dtype_name(array->settings.dtype).text,
                     phrase_shape(header.dimensions, header.shape).text);
}

pencil_status check_array_fits(const pencil_description *array, const pencil_description *wanted,
                               const Indexing *indexing) {
    bool same_points = memcmp(array->grid.gdims, wanted->grid.gdims, sizeof array->grid.gdims) == 0;
    if (same_points && dtype_equal(array->settings.dtype, wanted->settings.dtype))
        return PENCIL_OK;
    Indexing all = *indexing;
    for (int dim = 0; dim < 3; dim++)
        if (!strchr(all.letters, 'x' + dim))
            all.letters[length_of(&all)] = (char)('x' + dim);
    Indexing of_field = all;
    Phrase given = phrase_array(array, &all), taken = phrase_array(wanted, &of_field);
    return MISMATCH(same_points ? "dtype" : "shape",
                    "the array is %s, and the field takes %s, indexed %s; give that, or use a new "
                    "field",
                    given.text, taken.text, of_field.letters);
}
