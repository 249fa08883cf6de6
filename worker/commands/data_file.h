/* One file under the data directory, open on every rank. Paths have been resolved by rank 0, so
   each rank walks them without following any link: one that appears meanwhile is refused. A file is
   written under a temporary name, and takes its own only once every rank has synced it. */
#ifndef PENCIL_DATA_FILE_H
#define PENCIL_DATA_FILE_H

#include "command.h"
#include "team/team.h"

typedef struct {
    const FileArray *array;
    int folder, descriptor; /* -1 where not open */
    const char *name;       /* in the folder */
    char temporary[40];     /* likewise, until it is renamed */
    bool owns_temporary;
} DataFile;

/* Collective. The file is to be closed after a failure too. */
pencil_status data_file_open(Team *team, const char *root, const FileArray *array, DataFile *file);
pencil_status data_file_create(Team *team, const char *root, const FileArray *array,
                               DataFile *file);
pencil_status data_file_commit(Team *team, DataFile *file);

/* Local. */
pencil_status data_file_read(const DataFile *file, char *bytes, int64_t count, int64_t position);
pencil_status data_file_write(const DataFile *file, const char *bytes, int64_t count,
                              int64_t position);

/* Local. Removes a temporary file that was not committed. */
void data_file_close(DataFile *file);

/* Local. See worker_peek_file(). */
pencil_status data_file_peek(const char *root, FileArray *array, char *head, int64_t room);

#endif
