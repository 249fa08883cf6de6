/* libnetcdf takes names for URLs, and follows a file's links past our driver. So it never sees a
   user's path, only the descriptor that is open already, and while it runs this process is allowed
   no further descriptor: it can open neither another file nor a socket. */
#include "netcdf_file.h"

#include "base/failure.h"
#include "classic_header.h"
#include "driver.h"
#include "elements/dtype.h"

#include <netcdf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNREADABLE(...) FAIL_AS(PENCIL_UNREADABLE_FILE, "path", __VA_ARGS__)

static int file;

/* A new descriptor gets the lowest free number, and that must be below the limit. */
static struct rlimit allow_descriptors(int count) {
    struct rlimit before;
    int lowest_free = dup(HDF5_DESCRIPTOR);
    if (lowest_free < 0 || close(lowest_free) != 0 || getrlimit(RLIMIT_NOFILE, &before) != 0 ||
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){(rlim_t)lowest_free + (rlim_t)count, before.rlim_max}) != 0)
        abort();
    return before;
}

static void end_confinement(struct rlimit before) {
    setrlimit(RLIMIT_NOFILE, &before);
    driver_note_errors(); /* libnetcdf turns that off */
}

pencil_status netcdf_open(void) {
    static bool is_tried;
    static int error;
    if (!is_tried) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", HDF5_DESCRIPTOR);
        setenv("NCRCENV_IGNORE", "1", true);
        struct rlimit before = allow_descriptors(1);
        error = nc_open(path, NC_NOWRITE, &file);
        end_confinement(before);
        is_tried = true;
    }
    return error == NC_NOERR ? PENCIL_OK
                             : UNREADABLE("it is damaged or cut short: %s", nc_strerror(error));
}

static bool read_dimensions(int group, int variable, Dimensions *dimensions) {
    int count, ids[MAX_DATASET_DIMENSIONS];
    if (nc_inq_varndims(group, variable, &count) || count > MAX_DATASET_DIMENSIONS ||
        nc_inq_vardimid(group, variable, ids))
        return false;
    dimensions->count = count;
    for (int i = 0; i < count; i++) {
        char name[NC_MAX_NAME + 1];
        size_t length;
        if (nc_inq_dim(group, ids[i], name, &length))
            return false;
        dimensions->shape[i] = (int64_t)length;
        snprintf(dimensions->at[i].name, sizeof dimensions->at[i].name, "%.127s", name);
    }
    /* An unlimited dimension may belong to any group above the variable's. */
    do {
        int unlimited[NC_MAX_DIMS], found;
        if (nc_inq_unlimdims(group, &found, NULL) || found > NC_MAX_DIMS ||
            nc_inq_unlimdims(group, &found, unlimited))
            return false;
        for (int i = 0; i < found && count > 0; i++)
            dimensions->at[0].is_record |= unlimited[i] == ids[0];
    } while (nc_inq_grp_parent(group, &group) == NC_NOERR);
    return true;
}

static bool find_in_groups(const char *name, int *group, int *variable) {
    char path[MAX_DATASET_BYTES], *rest;
    snprintf(path, sizeof path, "%s", name);
    *group = file;
    char *part = strtok_r(path, "/", &rest);
    for (char *next; part && (next = strtok_r(NULL, "/", &rest)); part = next)
        if (nc_inq_grp_ncid(*group, part, group))
            return false;
    return part && nc_inq_varid(*group, part, variable) == NC_NOERR;
}

bool netcdf_dimensions(const char *name, Dimensions *dimensions) {
    if (netcdf_open() != PENCIL_OK)
        return false;
    int group, variable;
    struct rlimit before = allow_descriptors(0);
    bool is_known =
        find_in_groups(name, &group, &variable) && read_dimensions(group, variable, dimensions);
    end_confinement(before);
    return is_known;
}

bool classic_name(int variable, char name[MAX_DATASET_BYTES]) {
    char own[NC_MAX_NAME + 1];
    if (nc_inq_varname(file, variable, own))
        return false;
    snprintf(name, MAX_DATASET_BYTES, "%.255s", own);
    return true;
}

int classic_find(const char *name) {
    int variable;
    return nc_inq_varid(file, name + strspn(name, "/"), &variable) ? -1 : variable;
}

/* False for text. */
static bool scalar_of_netcdf(nc_type type, pencil_scalar *scalar) {
    static const pencil_scalar SCALARS[] = {
        [NC_BYTE] = PENCIL_I8,    [NC_SHORT] = PENCIL_I16,  [NC_INT] = PENCIL_I32,
        [NC_FLOAT] = PENCIL_F32,  [NC_DOUBLE] = PENCIL_F64, [NC_UBYTE] = PENCIL_U8,
        [NC_USHORT] = PENCIL_U16, [NC_UINT] = PENCIL_U32,   [NC_INT64] = PENCIL_I64,
        [NC_UINT64] = PENCIL_U64};
    if (type < NC_BYTE || type > NC_UINT64 || type == NC_CHAR)
        return false;
    *scalar = SCALARS[type];
    return true;
}

/* libnetcdf gives zeros for what lies beyond the file's end. */
static pencil_status check_whole(const Hdf5Reply *facts, const ClassicPlace *place) {
    const Dimensions *dimensions = &facts->dimensions;
    int64_t records = dimensions->at[0].is_record ? dimensions->shape[0] : 1, end;
    struct stat own;
    if (records == 0 || (fstat(HDF5_DESCRIPTOR, &own) == 0 &&
                         !__builtin_mul_overflow(records - 1, place->record_bytes, &end) &&
                         end <= own.st_size - place->start - place->bytes))
        return PENCIL_OK;
    return UNREADABLE("it is cut short: \"%.100s\" does not fit in it", facts->dataset);
}

pencil_status classic_describe(int variable, Hdf5Reply *facts) {
    nc_type type;
    ClassicPlace place;
    if (!read_dimensions(file, variable, &facts->dimensions) ||
        nc_inq_vartype(file, variable, &type) || !classic_place(variable, &place))
        return UNREADABLE("the header is damaged or cut short, at \"%.100s\"", facts->dataset);
    if (!scalar_of_netcdf(type, &facts->scalar))
        return FAIL_AS(PENCIL_ARRAY_MISMATCH, "dataset",
                       "\"%.100s\" holds text; a field holds numbers", facts->dataset);
    facts->big_endian = true;
    facts->start = place.start;
    facts->record_bytes = facts->dimensions.at[0].is_record ? place.record_bytes : 0;
    return check_whole(facts, &place);
}

pencil_status classic_read(int variable, const Hdf5Reply *facts, const Hdf5Box *box, void *bytes) {
    size_t start[MAX_DATASET_DIMENSIONS], count[MAX_DATASET_DIMENSIONS];
    ptrdiff_t stride[MAX_DATASET_DIMENSIONS];
    int64_t length = scalar_bytes(facts->scalar);
    for (int i = 0; i < facts->dimensions.count; i++) {
        start[i] = (size_t)box->start[i];
        count[i] = (size_t)box->count[i];
        stride[i] = (ptrdiff_t)box->stride[i];
        length *= box->count[i];
    }
    int error = nc_get_vars(file, variable, start, count, stride, bytes);
    if (error)
        return UNREADABLE("\"%.100s\" is damaged: %s", facts->dataset, nc_strerror(error));
    dtype_swap_bytes((pencil_dtype){facts->scalar, 1}, bytes, length);
    return PENCIL_OK;
}

int classic_numbers(int variable, const char *name, long double *values, int room, int *bytes) {
    nc_type type;
    size_t count;
    pencil_scalar scalar;
    if (nc_inq_att(file, variable, name, &type, &count))
        return 0;
    union {
        double reals[MAX_MISSING_VALUES];
        long long integers[MAX_MISSING_VALUES];
        unsigned long long naturals[MAX_MISSING_VALUES];
    } read;
    if (!scalar_of_netcdf(type, &scalar))
        return -1;
    if (count > (size_t)min64(room, MAX_MISSING_VALUES))
        return room + 1;
    char kind = scalar_kind(scalar);
    if (kind == 'f'   ? nc_get_att_double(file, variable, name, read.reals)
        : kind == 'i' ? nc_get_att_longlong(file, variable, name, read.integers)
                      : nc_get_att_ulonglong(file, variable, name, read.naturals))
        return -1;
    for (size_t i = 0; i < count; i++)
        values[i] = kind == 'f'   ? (long double)read.reals[i]
                    : kind == 'i' ? (long double)read.integers[i]
                                  : (long double)read.naturals[i];
    *bytes = scalar_bytes(scalar);
    return (int)count;
}

bool classic_text(int variable, const char *name, char *text, size_t room) {
    nc_type type;
    size_t length;
    if (nc_inq_att(file, variable, name, &type, &length) || type != NC_CHAR || length >= room)
        return false;
    text[length] = '\0';
    return nc_get_att_text(file, variable, name, text) == NC_NOERR && text[0];
}
