/* One file under a root folder. Rank 0 resolves its path, and each rank then walks that without
   following any link: one that appears meanwhile is refused. A file is written under a temporary
   name, and takes its own only once every rank has synced it. Every function is local. */
#ifndef PENCIL_DATA_FILE_H
#define PENCIL_DATA_FILE_H

#include "base/failure.h"
#include "base/scope.h"
#include "operations/files.h"

#include <sys/stat.h>

#include <stdatomic.h>

/* What rank 0 tells the others. */
typedef struct {
    char path[MAX_PATH_BYTES]; /* from the root, with no link, `.` or `..` in it */
    char temporary[40];        /* in the same folder, until it is renamed */
    int64_t bytes;             /* that it has, or is to have */
    uint64_t inode;
} FileIdentity;

typedef struct {
    const char *root; /* NULL: the whole file system */
    FileIdentity is;
    uint64_t version;       /* when it was opened; or 0 */
    bool is_linked;         /* the path's own last name was a link */
    bool replaces;          /* another file has its name until it is committed */
    int folder, descriptor; /* -1 where not open */
    bool owns_temporary;
    _Atomic int64_t *progress; /* to raise during long work, or NULL */
} DataFile;

/* It is to be closed from here on, whatever fails. */
DataFile data_file_closed(const char *root, _Atomic int64_t *progress);

/* Resolve the path, and open the folder that holds it. Only the first accepts a folder's path. */
pencil_status data_file_reach(DataFile *file, const char *path);
pencil_status data_file_find(DataFile *file, const char *path);

/* After that, opens it for reading, or a temporary file of that length for writing. */
pencil_status data_file_open(DataFile *file);
pencil_status data_file_create(DataFile *file, int64_t bytes);

/* Opens the file that `file` would replace. Where there is none, old->descriptor is -1. */
pencil_status data_file_open_old(const DataFile *file, DataFile *old);

/* For the rank that created it, before the others write: from here on it only writes too. */
pencil_status data_file_share(DataFile *file);

/* On another rank, with `is` as rank 0 has it: opens what that has opened or created. Other nodes
   may have their own copy, or number the files differently. */
pencil_status data_file_join(DataFile *file, bool is_on_rank_0s_node);

/* A fingerprint of a file's inode, length and time of change. */
uint64_t data_file_version(const struct stat *facts);

/* Refuses an open file that is not, or no longer, that version. */
pencil_status data_file_check_unchanged(const DataFile *file, uint64_t version);

pencil_status data_file_read(const DataFile *file, void *to, int64_t count, int64_t position);
pencil_status data_file_write(const DataFile *file, const void *from, int64_t count,
                              int64_t position);
pencil_status data_file_sync(const DataFile *file);

/* For the rank that created it. */
pencil_status data_file_rename(DataFile *file);

/* Removes a temporary file that was not renamed. */
void data_file_close(DataFile *file);

/* Records errno as the failure to `action` the file. */
pencil_status data_file_fail(const DataFile *file, const char *action);

/* The last part of its path. */
const char *data_file_name(const DataFile *file);

/* The path as a message gives it. */
Phrase data_file_phrase(const DataFile *file);

#endif
