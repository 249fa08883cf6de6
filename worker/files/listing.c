#include "format.h"
#include "path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int is_listed(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Of what a link leads to, nothing is told unless that is under the root. */
static void tell_entry(const DataFile *folder, const char *name, const Lister *lister) {
    struct stat facts = {0};
    (void)fstatat(folder->descriptor, name, &facts, AT_SYMLINK_NOFOLLOW);
    ListedEntry entry = {.name = name, .is_link = S_ISLNK(facts.st_mode)};
    char path[MAX_PATH_BYTES + NAME_MAX + 4];
    snprintf(path, sizeof path, "./%s/%s", folder->is.path, name);
    if (entry.is_link && path_resolve(folder->root, path, &(ResolvedPath){0}) == PENCIL_OK)
        (void)fstatat(folder->descriptor, name, &facts, 0);
    entry.kind = S_ISREG(facts.st_mode)   ? ENTRY_FILE
                 : S_ISDIR(facts.st_mode) ? ENTRY_FOLDER
                                          : ENTRY_OTHER;
    entry.bytes = facts.st_size;
    lister->on_entry(lister->user, &entry);
}

static pencil_status list_folder(const DataFile *folder, const Lister *lister, Listing *listing) {
    struct dirent **entries;
    int count = scandirat(folder->descriptor, ".", &entries, is_listed, versionsort);
    if (count < 0)
        return errno == ENOMEM ? FAIL_NO_MEMORY("the folder's names", -1, -1)
                               : data_file_fail(folder, "list");
    *listing = (Listing){.is_folder = true, .entries = count};
    for (int i = 0; i < count; i++) {
        if (i >= lister->offset && i - lister->offset < lister->limit)
            tell_entry(folder, entries[i]->d_name, lister);
        free(entries[i]);
    }
    free(entries);
    return PENCIL_OK;
}

static pencil_status list_file(DataFile *file, const char *path, const Lister *lister,
                               Listing *listing) {
    TRY(data_file_open(file));
    pencil_format format = format_resembled(file, &(int64_t){0});
    if (format == PENCIL_FORMAT_AUTO)
        format = format_of_suffix(path);
    *listing = (Listing){.bytes = file->is.bytes,
                         .format = format == PENCIL_FORMAT_AUTO ? PENCIL_FORMAT_RAW : format};
    return format_row(listing->format)->list(file, lister);
}

pencil_status list_path(const char *root, const char *path, const Lister *lister,
                        Listing *listing) {
    SCOPED(data_file_close) DataFile file = data_file_closed(root, NULL);
    TRY(data_file_reach(&file, path));
    const char *name = file.is.path[0] ? data_file_name(&file) : ".";
    file.descriptor = openat(file.folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return file.descriptor >= 0 ? list_folder(&file, lister, listing)
                                : list_file(&file, path, lister, listing);
}
