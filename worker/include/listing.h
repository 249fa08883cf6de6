/* What lies under a root folder. For any thread. */
#ifndef PENCIL_LISTING_H
#define PENCIL_LISTING_H

#include "operations/files.h"

enum { MAX_LISTED_ARRAYS = 1000, MAX_LISTED_VALUES = 4096 };

typedef struct {
    const char *name;
    int dimensions; /* -1 where the file does not say */
    const int64_t *shape;
    const Dimensions *named; /* the same with their names, or NULL */
    int64_t bytes;           /* of a record; otherwise -1 */
    pencil_scalar scalar;
    const char *obstacle; /* unless NULL, why it cannot be loaded; `scalar` then means nothing */
    const void *values;   /* of one that is 0-D or 1-D and short, or NULL */
} ListedArray;

typedef enum { ENTRY_FILE, ENTRY_FOLDER, ENTRY_OTHER } EntryKind;

typedef struct {
    const char *name;
    EntryKind kind; /* of what a link leads to, if that is under the root */
    int64_t bytes;
    bool is_link;
} ListedEntry;

/* Gets a page of a folder's entries, sorted by name, or a file's arrays. */
typedef struct {
    void *user;
    int64_t offset, limit;
    void (*on_entry)(void *user, const ListedEntry *entry);
    void (*on_array)(void *user, const ListedArray *array);
} Lister;

typedef struct {
    bool is_folder;
    int64_t entries; /* on all pages */
    int64_t bytes;
    pencil_format format;
} Listing;

/* An empty path is the root itself. Of a file's arrays, one more than MAX_LISTED_ARRAYS come. */
pencil_status list_path(const char *root, const char *path, const Lister *lister, Listing *listing);

#endif
