/* HDF5, and so NetCDF-4. libhdf5 says where a contiguous dataset lies, or leaves room for one, and
   the ranks then read or write it like a raw file. Each decodes its own boxes of the others.

   A save makes a fresh file, unless the old one holds something else too. The new file is then a
   copy of the old, and the new values take the place of those of the same datasets. */
#include "elements/dtype.h"
#include "hdf5_plan.h"
#include "hdf5_reading.h"

#include <stdlib.h>

static int64_t item_bytes(const Hdf5Item *item) {
    int64_t bytes = item->role == ITEM_BARE_DIMENSION ? 0 : scalar_bytes(item->header.scalar);
    for (int i = 0; i < item->header.dimensions; i++)
        bytes *= item->header.shape[i];
    return bytes;
}

/* The others only describe the fields. */
static bool is_requested(const PlannedItem *planned) {
    return planned->item.role == ITEM_FIELD || planned->item.role == ITEM_EXTRA;
}

static pencil_status ask_start(Hdf5Link *link, Hdf5Verb verb, PlannedItem *planned) {
    Hdf5Reply reply;
    TRY(hdf5_ask(link, &(Hdf5Request){.verb = verb, .item = planned->item}, &reply));
    planned->start = reply.start;
    return PENCIL_OK;
}

static pencil_status write_coordinates(const DataFile *file, const PlannedItem *planned) {
    double block[1024];
    int dim = planned->item.indexing.letters[0] - 'x';
    int64_t length = planned->item.header.shape[0], each = sizeof *block;
    for (int64_t first = 0; first < length; first += COUNT_OF(block)) {
        int64_t count = min64(COUNT_OF(block), length - first);
        for (int64_t i = 0; i < count; i++)
            block[i] = saved_coordinate(planned->array, dim, first + i);
        TRY(data_file_write(file, block, count * each, planned->start + first * each));
    }
    return PENCIL_OK;
}

/* The fields' values are for all ranks to write. */
static pencil_status write_small_values(const DataFile *file, const Hdf5Plan *plan) {
    for (int i = 0; i < plan->count; i++) {
        const PlannedItem *planned = &plan->items[i];
        if (planned->item.role == ITEM_EXTRA)
            TRY(data_file_write(file, planned->extra->values, item_bytes(&planned->item),
                                planned->start));
        else if (planned->item.role == ITEM_TIME)
            TRY(data_file_write(file, &planned->array->time, sizeof(double), planned->start));
        else if (planned->item.role == ITEM_COORDINATES)
            TRY(write_coordinates(file, planned));
    }
    return PENCIL_OK;
}

static pencil_status make_fresh(DataFile *file, Hdf5Plan *plan) {
    int64_t least = 0;
    for (int i = 0; i < plan->count; i++)
        least += item_bytes(&plan->items[i].item);
    TRY(data_file_create(file, least));
    SCOPED(hdf5_close) Hdf5Link link = {0};
    TRY(hdf5_open(file, &link));
    /* A field refers to its scales, so they come first. */
    for (int i = 0; i < plan->count; i++)
        if (!is_requested(&plan->items[i]))
            TRY(ask_start(&link, HDF5_ADD, &plan->items[i]));
    for (int i = 0; i < plan->count && is_requested(&plan->items[i]); i++)
        TRY(ask_start(&link, HDF5_ADD, &plan->items[i]));
    TRY(hdf5_ask(&link, &(Hdf5Request){.verb = HDF5_FINISH}, &(Hdf5Reply){0}));
    struct stat facts;
    if (fstat(file->descriptor, &facts) == 0)
        file->is.bytes = facts.st_size;
    return PENCIL_OK;
}

/* The old file already has the fields' coordinates and time, so those leave the plan. */
static pencil_status make_copy(Replacement *replacement, Hdf5Plan *plan, const char *other) {
    ByteRange written[MAX_HDF5_ITEMS];
    int count = 0;
    for (; count < plan->count && is_requested(&plan->items[count]); count++) {
        const PlannedItem *planned = &plan->items[count];
        int64_t bytes = item_bytes(&planned->item);
        if (planned->start < 0 || planned->start > replacement->old.is.bytes - bytes)
            return refuse_loss(replacement, "%s", other);
        written[count] = (ByteRange){planned->start, planned->start + bytes};
    }
    plan->count = count;
    TRY(data_file_create(&replacement->file, replacement->old.is.bytes));
    return replacement_keep_around(replacement, written, count);
}

static pencil_status match_items(Hdf5Link *link, Hdf5Plan *plan, Hdf5Reply *other) {
    for (int i = 0; i < plan->count; i++)
        TRY(ask_start(link, HDF5_MATCH, &plan->items[i]));
    return hdf5_ask(link, &(Hdf5Request){.verb = HDF5_FIND_OTHER}, other);
}

/* Finds each item's place in the old file, and names in other->dataset what else that holds. */
static pencil_status compare_with_old(const Replacement *replacement, Hdf5Plan *plan,
                                      Hdf5Reply *other) {
    if (!resembles_hdf5(&replacement->old))
        return resembles_hdf5_or_netcdf(&replacement->old)
                   ? refuse_loss(replacement, "data in NetCDF's classic format")
                   : refuse_other_format(replacement);
    SCOPED(hdf5_close) Hdf5Link link = {0};
    TRY(hdf5_open(&replacement->old, &link));
    pencil_status status = match_items(&link, plan, other);
    return status == PENCIL_UNREADABLE_FILE ? refuse_loss(replacement, "data that cannot be read")
                                            : status;
}

static pencil_status follow_plan(Replacement *replacement, Hdf5Plan *plan) {
    Hdf5Reply other = {0};
    if (replacement_is_guarded(replacement))
        TRY(compare_with_old(replacement, plan, &other));
    TRY(other.dataset[0] ? make_copy(replacement, plan, other.dataset)
                         : make_fresh(&replacement->file, plan));
    return write_small_values(&replacement->file, plan);
}

static pencil_status lay_out(Replacement *replacement, const Contents *contents) {
    Hdf5Plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return FAIL_NO_MEMORY("the file's layout", sizeof *plan, -1);
    hdf5_plan(contents, has_netcdf_suffix(contents->request->path), plan);
    pencil_status status = follow_plan(replacement, plan);
    for (int i = 0; i < contents->count; i++)
        contents->stored[i].start = plan->items[i].start;
    free(plan);
    return status;
}

const Format HDF5_FORMAT = {NULL, hdf5_list, hdf5_read_box, lay_out};
