/* The only way by which libhdf5 reaches files here. It takes no locks, so that reading works where
   they do not and while a solver has the file open, and it opens nothing outside the root. */
#ifndef PENCIL_HDF5_DRIVER_H
#define PENCIL_HDF5_DRIVER_H

#include "base/scope.h"
#include "files/hdf5_messages.h"

#include <hdf5.h>

/* An id that is released at the end of its block. */
#define OWNED SCOPED(release_id) hid_t
void release_id(const hid_t *id);

/* The properties with which to open `path`, which is HDF5_DESCRIPTOR, and files that it leads to.
   `root` may be NULL. */
hid_t driver_start(const char *path, const char *root);

/* Why calls have failed since this was last zeroed. */
typedef struct {
    char reason[200];     /* libhdf5's innermost */
    int system_error;     /* of a read or a write */
    pencil_error refusal; /* of another file, unless one has been opened since */
    pencil_error missed;  /* the same, even if one has */
} Trouble;

extern Trouble trouble;

/* Has libhdf5 tell `trouble` of its errors. */
void driver_note_errors(void);

/* The processor time after which libhdf5 is taken to be looping. Waiting for a disk takes none. */
enum { SECONDS_TO_DESCRIBE = 10, SECONDS_TO_READ = 120 };

/* Begins a piece of work, with no trouble so far. */
void allow_seconds(int seconds);

/* Those that links and virtual datasets have led to. */
typedef struct {
    int open, most;
    uint64_t version; /* of all that were opened since this was zeroed; see data_file_version() */
} LinkedFiles;

extern LinkedFiles linked_files;

/* Records the failure of a call on `dataset`, or on the file if that is empty. */
pencil_status fail_hdf5(const char *dataset);

#endif
