#include "driver.h"

#include "base/fingerprint.h"
#include "base/integers.h"
#include "files/data_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

enum { ALIGNED_FROM_BYTES = 64 << 10, ALIGNMENT = 4096, PRIVATE_DRIVER_NUMBER = 300 };
enum { OWN_DESCRIPTORS = 16, METADATA_CACHE_BYTES = 512 << 10 };

Trouble trouble;
LinkedFiles linked_files;
static const char *first_path, *root_folder;

typedef struct {
    H5FD_t base;
    int descriptor;
    bool is_linked;
    struct stat facts;
    haddr_t allocated;
} File;

void release_id(const hid_t *id) {
    if (*id >= 0)
        H5Idec_ref(*id);
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *unused) {
    (void)unused;
    if (depth == 0 && error->desc)
        snprintf(trouble.reason, sizeof trouble.reason, "%s", error->desc);
    return 0;
}

static herr_t note_error(hid_t stack, void *unused) {
    return H5Ewalk2(stack, H5E_WALK_UPWARD, keep_innermost, unused);
}

void driver_note_errors(void) {
    H5Eset_auto2(H5E_DEFAULT, note_error, NULL);
}

void allow_seconds(int seconds) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
    trouble = (Trouble){0};
}

/* Every structure in a file begins with its version, and libhdf5 stops at one that it lacks. */
static bool is_too_new(void) {
    return strstr(trouble.reason, "version number") ||
           strstr(trouble.reason, "unknown datatype class");
}

pencil_status fail_hdf5(const char *dataset) {
    if (trouble.refusal.status != PENCIL_OK)
        return FAIL_AS(trouble.refusal.status == PENCIL_PATH_FORBIDDEN ? PENCIL_PATH_FORBIDDEN
                                                                       : PENCIL_UNREADABLE_FILE,
                       "path", "\"%.60s\" lies in another file, and %.200s", dataset,
                       trouble.refusal.message);
    if (is_too_new())
        return FAIL_AS(
            PENCIL_UNREADABLE_FILE, "path",
            "\"%.60s\" needs a newer libhdf5 than %d.%d.%d; build with one, or write the "
            "file in an older format (%.100s)",
            dataset[0] ? dataset : "/", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE,
            trouble.reason);
    if (!dataset[0])
        return FAIL_AS(PENCIL_UNREADABLE_FILE, "path", "it is damaged or cut short: %s",
                       trouble.reason);
    return FAIL_AS(PENCIL_UNREADABLE_FILE, "path", "\"%.60s\" is damaged: %s", dataset,
                   trouble.reason);
}

static pencil_status open_inside(DataFile *file, const char *name) {
    if (linked_files.open >= linked_files.most)
        return FAIL(
            PENCIL_NO_MEMORY,
            "more than %d would be open at once, for which ulimit -n or the memory limit is "
            "too low",
            linked_files.most);
    TRY(data_file_find(file, name));
    TRY(data_file_open(file));
    linked_files.version = fingerprint(linked_files.version, &file->version, sizeof file->version);
    return PENCIL_OK;
}

/* libhdf5 tries a linked file's name in several folders. The working folder is not one to try. */
static int open_linked(const char *name) {
    if (name[0] != '/')
        return -1;
    SCOPED(data_file_close) DataFile file = data_file_closed(root_folder, NULL);
    bool is_open = open_inside(&file, name) == PENCIL_OK;
    int descriptor = is_open ? file.descriptor : -1;
    if (is_open)
        file.descriptor = -1;
    else if (trouble.missed.status == PENCIL_OK)
        trouble.missed = *pencil_last_error();
    if (is_open || trouble.refusal.status == PENCIL_OK)
        trouble.refusal = is_open ? (pencil_error){0} : *pencil_last_error();
    return descriptor;
}

static herr_t close_file(H5FD_t *file) {
    linked_files.open -= ((File *)file)->is_linked;
    close(((File *)file)->descriptor);
    free(file);
    return 0;
}

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t largest) {
    (void)flags, (void)access, (void)largest;
    File *file = calloc(1, sizeof *file);
    if (!file)
        return NULL;
    file->is_linked = strcmp(name, first_path) != 0;
    file->descriptor = file->is_linked ? open_linked(name) : dup(HDF5_DESCRIPTOR);
    linked_files.open += file->is_linked;
    if (file->descriptor >= 0 && fstat(file->descriptor, &file->facts) == 0)
        return &file->base;
    close_file(&file->base);
    return NULL;
}

static int compare_files(const H5FD_t *first, const H5FD_t *second) {
    const struct stat *a = &((const File *)first)->facts, *b = &((const File *)second)->facts;
    if (a->st_dev != b->st_dev)
        return a->st_dev < b->st_dev ? -1 : 1;
    return (a->st_ino > b->st_ino) - (a->st_ino < b->st_ino);
}

static herr_t tell_features(const H5FD_t *file, unsigned long *features) {
    (void)file;
    *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_DATA_SIEVE;
    return 0;
}

static haddr_t get_allocated(const H5FD_t *file, H5FD_mem_t type) {
    (void)type;
    return ((const File *)file)->allocated;
}

static herr_t set_allocated(H5FD_t *file, H5FD_mem_t type, haddr_t end) {
    (void)type;
    ((File *)file)->allocated = end;
    return 0;
}

static haddr_t get_length(const H5FD_t *file, H5FD_mem_t type) {
    (void)type;
    return (haddr_t)((const File *)file)->facts.st_size;
}

static herr_t note_errno(void) {
    trouble.system_error = errno;
    return -1;
}

/* libhdf5 reads ahead of what it needs, and expects zeros beyond the end. */
static herr_t read_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t address,
                         size_t count, void *bytes) {
    (void)type, (void)transfer;
    size_t done = 0;
    for (ssize_t got = 1; done < count && got > 0; done += (size_t)got) {
        got = pread(((File *)file)->descriptor, (char *)bytes + done, count - done,
                    (off_t)(address + done));
        if (got < 0)
            return errno == EINVAL ? -1 : note_errno();
    }
    memset((char *)bytes + done, 0, count - done);
    return 0;
}

static herr_t write_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t address,
                          size_t count, const void *bytes) {
    (void)type, (void)transfer;
    for (size_t done = 0; done < count;) {
        ssize_t put = pwrite(((File *)file)->descriptor, (const char *)bytes + done, count - done,
                             (off_t)(address + done));
        if (put < 0)
            return note_errno();
        done += (size_t)put;
    }
    return 0;
}

static herr_t set_length(H5FD_t *base, hid_t transfer, hbool_t is_closing) {
    (void)transfer, (void)is_closing;
    File *file = (File *)base;
    file->facts.st_size = (off_t)file->allocated;
    return ftruncate(file->descriptor, file->facts.st_size) == 0 ? 0 : note_errno();
}

/* It would grow to 32 MiB of the file's bytes, which take several times that in memory. */
static void bound_metadata_cache(hid_t access) {
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(access, &cache);
    cache.initial_size = cache.min_size = cache.max_size = METADATA_CACHE_BYTES;
    H5Pset_mdc_config(access, &cache);
}

hid_t driver_start(const char *path, const char *root) {
    static const H5FD_class_t DRIVER = {
#if H5_VERSION_GE(1, 13, 0)
        .version = H5FD_CLASS_VERSION,
        .value = PRIVATE_DRIVER_NUMBER,
#endif
        .name = "pencil",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_WEAK,
        .open = open_file,
        .close = close_file,
        .cmp = compare_files,
        .query = tell_features,
        .get_eoa = get_allocated,
        .set_eoa = set_allocated,
        .get_eof = get_length,
        .read = read_bytes,
        .write = write_bytes,
        .truncate = set_length,
        .fl_map = H5FD_FLMAP_DICHOTOMY
    };
    first_path = path;
    root_folder = root;
    /* With these, libhdf5 would look for a virtual dataset's parts elsewhere than we do. */
    unsetenv("HDF5_VDS_PREFIX");
    unsetenv("HDF5_EXT_PREFIX");
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", true); /* for libnetcdf, which has another driver */
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    linked_files.most = (int)min64((int64_t)descriptors.rlim_cur, INT32_MAX) - OWN_DESCRIPTORS;
    driver_note_errors();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    bound_metadata_cache(access);
    H5Pset_alignment(access, ALIGNED_FROM_BYTES, ALIGNMENT);
    return H5Pset_driver(access, H5FDregister(&DRIVER), NULL) < 0 ? -1 : access;
}
