/* Paths under a root folder. Rank 0 follows the links, so that the ranks need follow none. */
#ifndef PENCIL_PATH_H
#define PENCIL_PATH_H

#include "operations/files.h"

typedef struct {
    char text[MAX_PATH_BYTES]; /* from the root, with no link, `.` or `..`; empty for the root */
    bool is_linked;            /* the last name was a link */
} ResolvedPath;

/* Refuses a path that leaves `root` at any step. Without a root, a relative path starts from the
   working folder, and the result from "/". The file need not exist. */
pencil_status path_resolve(const char *root, const char *path, ResolvedPath *resolved);

#endif
