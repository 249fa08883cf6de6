#include "answers.h"

#include "base/failure.h"
#include "boxes.h"
#include "elements/dtype.h"
#include "geometry/basis_text.h"
#include "meaning.h"
#include "netcdf_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const Source *source;
    const Hdf5Request *request;
} List;

void reply(pencil_status status, Hdf5Reply facts, const void *bytes) {
    if (status != PENCIL_OK) {
        facts.error = *pencil_last_error();
        facts.system_error = trouble.system_error;
    }
    if (status != PENCIL_OK || !bytes)
        facts.data_bytes = 0;
    if (!hdf5_send(STDIN_FILENO, &facts, sizeof facts) ||
        !hdf5_send(STDIN_FILENO, bytes, facts.data_bytes))
        _exit(EXIT_SUCCESS); /* the rank has heard enough */
}

/* One buffer serves all reads, since fresh memory costs as much as a fast filter. */
static pencil_status room_for(int64_t bytes, void **room) {
    static void *buffer;
    static int64_t length;
    if (bytes > length || !buffer) {
        free(buffer);
        buffer = malloc((size_t)max64(length = bytes, 1));
    }
    *room = buffer;
    return buffer ? PENCIL_OK : FAIL_NO_MEMORY("decoding the dataset", bytes, -1);
}

static pencil_status read_elements(Dataset *dataset, const Hdf5Box *box, void **bytes) {
    Hdf5Reply *facts = &dataset->facts;
    facts->data_bytes = scalar_bytes(facts->scalar);
    for (int dim = 0; dim < facts->dimensions.count; dim++)
        facts->data_bytes *= box->count[dim];
    TRY(room_for(facts->data_bytes, bytes));
    return read_box(dataset, box, *bytes);
}

static pencil_status list_values(Dataset *dataset, void **values) {
    const Dimensions *dimensions = &dataset->facts.dimensions;
    Hdf5Box all = {.stride = {1},
                   .count = {dimensions->count == 0 ? 1 : dimensions->shape[0]},
                   .memory = HDF5_DESCRIBING_BYTES};
    memcpy(all.filler, dataset->facts.filler, sizeof all.filler);
    bool is_short = dimensions->count <= 1 && all.count[0] > 0 && all.count[0] <= MAX_LISTED_VALUES;
    return is_short ? read_elements(dataset, &all, values) : PENCIL_OK;
}

static void tell_dataset(const List *list, const char *name) {
    allow_seconds(SECONDS_TO_DESCRIBE);
    SCOPED(dataset_close) Dataset dataset = {0};
    void *values = NULL;
    pencil_status status = dataset_open(list->source, name, &dataset);
    if (status == PENCIL_OK)
        status = dataset_interpret(&dataset, false);
    if (status == PENCIL_OK && list->request->wants_values)
        status = list_values(&dataset, &values);
    if (status != PENCIL_INVALID)
        reply(status, dataset.facts, values);
}

static herr_t tell_link(hid_t file, const char *link, const H5L_info_t *facts, void *list) {
    (void)facts;
    char name[MAX_DATASET_BYTES];
    name_of_link(link, name);
    /* Where a variable and a dimension share a name, both links lead to the variable. */
    if (strcmp(name, link) == 0 || H5Lexists(file, name, H5P_DEFAULT) <= 0)
        tell_dataset(list, name);
    return 0;
}

static pencil_status tell_all(const Source *source, const Hdf5Request *request) {
    List list = {source, request};
    if (source->id >= 0)
        return H5Lvisit(source->id, H5_INDEX_NAME, H5_ITER_INC, tell_link, &list) < 0
                   ? fail_hdf5("")
                   : PENCIL_OK;
    char name[MAX_DATASET_BYTES];
    for (int variable = 0; classic_name(variable, name); variable++)
        tell_dataset(&list, name);
    return PENCIL_OK;
}

static pencil_status read_basis(Dataset *dataset) {
    Hdf5Reply *facts = &dataset->facts;
    Phrase text;
    facts->has_basis =
        object_text(dataset->object, BASIS_ATTRIBUTE, 0, text.text, sizeof text.text);
    if (!facts->has_basis || basis_from_text(text.text, facts->basis))
        return PENCIL_OK;
    return FAIL_AS(PENCIL_UNREADABLE_FILE, "dataset",
                   "the " BASIS_ATTRIBUTE
                   " of \"%.100s\" is not understood; decode false loads the "
                   "values without it",
                   facts->dataset);
}

static pencil_status describe(Dataset *dataset, const Hdf5Request *request) {
    dataset->facts.linked_version = linked_files.version;
    TRY(dataset_interpret(dataset, request->as_stored));
    if (time_dimension(&dataset->facts.dimensions) < 0)
        dataset_find_time(dataset);
    return request->as_stored ? PENCIL_OK : read_basis(dataset);
}

static pencil_status read_positions(Dataset *dataset, const Hdf5Request *request, void **bytes) {
    dataset->facts.data_bytes = request->box.count[0] * (int64_t)sizeof(double);
    TRY(room_for(dataset->facts.data_bytes, bytes));
    pencil_status status = dataset_positions(dataset, request->dimension, &request->box, *bytes);
    if (status != PENCIL_INVALID)
        return status;
    *bytes = NULL;
    return PENCIL_OK;
}

static void tell_one(const Source *source, const Hdf5Request *request) {
    static Dataset latest; /* stays open for the next request */
    pencil_status status = PENCIL_OK;
    void *bytes = NULL;
    if (request->verb == HDF5_DESCRIBE || strcmp(latest.facts.dataset, request->dataset) != 0) {
        dataset_close(&latest);
        linked_files.version = 0;
        status = dataset_open(source, request->dataset, &latest);
    }
    if (status == PENCIL_OK && request->verb != HDF5_DESCRIBE)
        allow_seconds(SECONDS_TO_READ);
    if (status == PENCIL_OK)
        status = request->verb == HDF5_DESCRIBE ? describe(&latest, request)
                 : request->verb == HDF5_READ   ? read_elements(&latest, &request->box, &bytes)
                                                : read_positions(&latest, request, &bytes);
    reply(status, latest.facts, bytes);
    if (status != PENCIL_OK)
        dataset_close(&latest);
}

/* libnetcdf has marked its HDF5 files since 2016. Older ones show only by their suffix. */
static pencil_status identify(hid_t file, const char *path, Source *source) {
    char head[3] = "";
    *source = (Source){file, true};
    if (file < 0)
        return pread(HDF5_DESCRIPTOR, head, sizeof head, 0) > 0 && memcmp(head, "CDF", 3) == 0
                   ? netcdf_open()
                   : fail_hdf5("");
    source->is_netcdf = H5Aexists(file, "_NCProperties") > 0 ||
                        H5Aexists(file, "_nc3_strict") > 0 || has_netcdf_suffix(path);
    return PENCIL_OK;
}

void answer_reading(hid_t file, const char *path, const Hdf5Request *request) {
    static Source source;
    pencil_status status = identify(file, path, &source);
    if (status == PENCIL_OK)
        allow_seconds(SECONDS_TO_DESCRIBE);
    if (status == PENCIL_OK && request->verb != HDF5_LIST)
        tell_one(&source, request);
    else
        reply(status == PENCIL_OK ? tell_all(&source, request) : status, (Hdf5Reply){0}, NULL);
}
