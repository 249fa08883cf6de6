#include "meaning.h"

#include "base/failure.h"
#include "boxes.h"
#include "conventions.h"
#include "elements/dtype.h"
#include "netcdf_file.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const Object NOTHING = {H5I_INVALID_HID, -1};

static bool is_something(Object object) {
    return object.id >= 0 || object.variable >= 0;
}

/* The first of them, unless a later one is plainly the simulated time: Dedalus also attaches the
   iteration and the clock's time. */
static hid_t choose_scale(hid_t dataset, const hvl_t *attached) {
    hid_t chosen = H5I_INVALID_HID;
    for (size_t i = 0; i < attached->len; i++) {
        hid_t scale =
            H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, (const hobj_ref_t *)attached->p + i);
        char name[MAX_DIMENSION_NAME_BYTES];
        bool is_time = scale >= 0 &&
                       object_text((Object){scale, -1}, "NAME", 0, name, sizeof name) &&
                       role_of_name(name) == 't';
        release_id(is_time || chosen < 0 ? &chosen : &scale);
        chosen = is_time || chosen < 0 ? scale : chosen;
        if (is_time)
            break;
    }
    return chosen;
}

/* For the caller to release. A scale is its own. */
static hid_t open_hdf5_scale(const Dataset *dataset, int dim) {
    hid_t id = dataset->object.id;
    char class[16];
    if (object_text(dataset->object, "CLASS", 0, class, sizeof class) &&
        strcmp(class, "DIMENSION_SCALE") == 0)
        return dataset->facts.dimensions.count == 1 && H5Iinc_ref(id) >= 0 ? id : H5I_INVALID_HID;
    if (H5Aexists(id, "DIMENSION_LIST") <= 0)
        return H5I_INVALID_HID;
    OWNED attribute = H5Aopen(id, "DIMENSION_LIST", H5P_DEFAULT);
    OWNED space = H5Aget_space(attribute);
    OWNED type = H5Tvlen_create(H5T_STD_REF_OBJ);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    hvl_t lists[H5S_MAX_RANK] = {0};
    if (dim >= count || count > H5S_MAX_RANK || H5Aread(attribute, type, lists) < 0)
        return H5I_INVALID_HID;
    hid_t scale = choose_scale(id, &lists[dim]);
    for (int i = 0; i < count; i++)
        H5free_memory(lists[i].p);
    return scale;
}

/* The dimension's scale or coordinate variable, whose id is for the caller to release. */
static Object open_scale(const Dataset *dataset, int dim) {
    Object scale = NOTHING;
    if (dataset->object.id >= 0)
        scale.id = open_hdf5_scale(dataset, dim);
    else
        scale.variable = classic_find(dataset->facts.dimensions.at[dim].name);
    return scale;
}

/* A classic variable may have a dimension's name and not lie along it. */
static bool lies_along(Object scale, const Dimension *dimension) {
    Dimensions own = {0};
    return scale.id >= 0 || (netcdf_dimensions(dimension->name, &own) && own.count == 1 &&
                             strcmp(own.at[0].name, dimension->name) == 0);
}

static void name_after_scale(Object scale, Dimension *dimension) {
    char path[4 * MAX_DATASET_BYTES] = "";
    if (!is_bare_dimension(scale.id) &&
        object_text(scale, "NAME", 0, dimension->name, sizeof dimension->name))
        return;
    H5Iget_name(scale.id, path, sizeof path);
    const char *slash = strrchr(path, '/');
    snprintf(dimension->name, sizeof dimension->name, "%.127s", slash ? slash + 1 : path);
}

static void describe_dimension(Dataset *dataset, int dim) {
    Dimension *dimension = &dataset->facts.dimensions.at[dim];
    if (dataset->object.id >= 0 && !dimension->name[0])
        object_text(dataset->object, "DIMENSION_LABELS", dim, dimension->name,
                    sizeof dimension->name);
    Object scale = open_scale(dataset, dim);
    if (scale.id >= 0 && !dimension->name[0])
        name_after_scale(scale, dimension);
    if (is_something(scale) && lies_along(scale, dimension) && !is_bare_dimension(scale.id)) {
        dimension->has_positions = true;
        dimension->mark = read_mark(scale);
    }
    release_id(&scale.id);
}

/* A NetCDF-4 file that libnetcdf refuses, as for a link to another file, is read as HDF5. */
static void take_netcdf_dimensions(Dataset *dataset) {
    Hdf5Reply *facts = &dataset->facts;
    Dimensions known = {0};
    if (!netcdf_dimensions(facts->dataset, &known) || known.count != facts->dimensions.count)
        return;
    for (int dim = 0; dim < known.count; dim++) {
        if (strncmp(known.at[dim].name, "phony_dim_", strlen("phony_dim_")) == 0)
            continue; /* its invention, for a dataset that has no scales */
        facts->dimensions.at[dim] = known.at[dim];
        if (known.shape[dim] > facts->dimensions.shape[dim]) {
            facts->dimensions.shape[dim] = known.shape[dim];
            facts->start = HDF5_ENCODED;
        }
    }
    read_filler(dataset->object, facts);
}

pencil_status dataset_interpret(Dataset *dataset, bool as_stored) {
    if (dataset->object.id >= 0 && dataset->source->is_netcdf)
        take_netcdf_dimensions(dataset);
    for (int dim = 0; dim < dataset->facts.dimensions.count; dim++)
        describe_dimension(dataset, dim);
    return as_stored ? PENCIL_OK
                     : read_decoding(dataset->object, dataset->source->is_netcdf, &dataset->facts);
}

/* Decoded, and NaN where they are missing. */
static pencil_status read_doubles(Dataset *dataset, const Hdf5Box *box, double *values) {
    Hdf5Reply *facts = &dataset->facts;
    if (scalar_kind(facts->scalar) == 'c' || dataset->has_array_type ||
        read_decoding(dataset->object, dataset->source->is_netcdf, facts) != PENCIL_OK)
        return FAIL_PARAM("dataset", "positions are real numbers");
    TRY(read_box(dataset, box, values));
    Decoding widening = {.stored = facts->scalar, .big_endian = facts->big_endian, .scale = 1};
    if (facts->decoding.is_needed) {
        decode_values(&facts->decoding, values, box->count[0]);
        widening = (Decoding){.stored = decoded_scalar(&facts->decoding), .scale = 1};
    }
    decode_values(&widening, values, box->count[0]);
    return PENCIL_OK;
}

pencil_status dataset_positions(const Dataset *dataset, int dim, const Hdf5Box *box,
                                double *positions) {
    const Dimension *dimension = &dataset->facts.dimensions.at[dim];
    if (!dimension->has_positions)
        return FAIL_PARAM("dataset", "the dimension has no positions");
    SCOPED(dataset_close) Dataset scale = {0};
    pencil_status status =
        dataset->object.id < 0
            ? dataset_open(dataset->source, dimension->name, &scale)
            : dataset_adopt(dataset->source, open_hdf5_scale(dataset, dim), &scale);
    const Dimensions *own = &scale.facts.dimensions;
    /* A series may be a step ahead of its times, or behind them. */
    int64_t needed =
        dim == time_dimension(&dataset->facts.dimensions)
            ? max64(own->shape[0], box->start[0] + (box->count[0] - 1) * box->stride[0] + 1)
            : dataset->facts.dimensions.shape[dim];
    if (status == PENCIL_ARRAY_MISMATCH ||
        (status == PENCIL_OK && (own->count != 1 || own->shape[0] != needed)))
        return FAIL_PARAM("dataset", "the scale is no number for each point");
    TRY(status);
    return read_doubles(&scale, box, positions);
}

static bool take_time_attribute(Object object, Hdf5Reply *facts) {
    long double time;
    facts->has_time = object_numbers(object, "time", &time, 1, &(int){0}) == 1 && isfinite(time);
    facts->time = facts->has_time ? (double)time : 0;
    return facts->has_time;
}

static bool take_time_dataset(const Source *source, const char *name, Hdf5Reply *facts) {
    SCOPED(dataset_close) Dataset time = {0};
    const Dimensions *own = &time.facts.dimensions;
    Hdf5Box first = {.stride = {1}, .count = {1}};
    facts->has_time = dataset_open(source, name, &time) == PENCIL_OK &&
                      (own->count == 0 || (own->count == 1 && own->shape[0] == 1)) &&
                      read_doubles(&time, &first, &facts->time) == PENCIL_OK &&
                      isfinite(facts->time);
    return facts->has_time;
}

/* The nearest wins: the dataset's own attribute, then its group's and those above, then CaNS's. */
void dataset_find_time(Dataset *dataset) {
    const Source *source = dataset->source;
    Hdf5Reply *facts = &dataset->facts;
    if (take_time_attribute(dataset->object, facts))
        return;
    char path[MAX_DATASET_BYTES + 8];
    snprintf(path, sizeof path, "/%s", facts->dataset);
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        slash[1] = '\0';
        OWNED group = source->id < 0 ? source->id : H5Oopen(source->id, path, H5P_DEFAULT);
        memcpy(slash + 1, "time", sizeof "time");
        if (take_time_dataset(source, path, facts) ||
            ((group >= 0 || source->id < 0) && take_time_attribute((Object){group, -1}, facts)))
            return;
    }
    take_time_dataset(source, "meta/time", facts);
}
