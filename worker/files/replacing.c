#include "replacing.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { KEPT_BLOCK_BYTES = 128 << 10 };

#define REMEDY "; give overwrite, or save to a new file"

Replacement replacement_closed(const pencil_file *request, _Atomic int64_t *progress) {
    DataFile closed = data_file_closed(request->root, progress);
    return (Replacement){.file = closed, .old = closed, .overwrites = request->overwrite};
}

void replacement_close(Replacement *replacement) {
    data_file_close(&replacement->old);
    data_file_close(&replacement->file);
}

/* A rename asks only for the folder's permission, and the superuser is never asked. */
static bool is_read_only(const Replacement *replacement) {
    const DataFile *file = &replacement->file;
    return !(replacement->old_facts.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) ||
           faccessat(file->folder, data_file_name(file), W_OK, AT_EACCESS) != 0;
}

pencil_status replacement_open(Replacement *replacement, const char *path) {
    DataFile *old = &replacement->old;
    TRY(data_file_find(&replacement->file, path));
    TRY(data_file_open_old(&replacement->file, old));
    if (old->descriptor < 0)
        return PENCIL_OK;
    if (fstat(old->descriptor, &replacement->old_facts) != 0)
        return data_file_fail(old, "read");
    if (!replacement->overwrites && is_read_only(replacement))
        return FAIL_PARAM("overwrite", "%s is read-only" REMEDY, data_file_phrase(old).text);
    return PENCIL_OK;
}

bool replacement_is_guarded(const Replacement *replacement) {
    return !replacement->overwrites && replacement->old_facts.st_size > 0;
}

pencil_status refuse_loss(const Replacement *replacement, const char *what, ...) {
    Phrase lost;
    va_list arguments;
    va_start(arguments, what);
    vsnprintf(lost.text, sizeof lost.text, what, arguments);
    va_end(arguments);
    return FAIL_PARAM("overwrite", "%.100s holds %.230s, which would be lost" REMEDY,
                      data_file_phrase(&replacement->old).text, lost.text);
}

static pencil_status keep(const Replacement *replacement, int64_t start, int64_t end) {
    const DataFile *from = &replacement->old, *to = &replacement->file;
    char block[KEPT_BLOCK_BYTES];
    end = min64(end, min64(from->is.bytes, to->is.bytes));
    for (; start < end; start += KEPT_BLOCK_BYTES) {
        int64_t count = min64(KEPT_BLOCK_BYTES, end - start);
        TRY(data_file_read(from, block, count, start));
        TRY(data_file_write(to, block, count, start));
        ++*to->progress;
    }
    return PENCIL_OK;
}

static int compare_starts(const void *first, const void *second) {
    const ByteRange *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

pencil_status replacement_keep_around(const Replacement *replacement, ByteRange written[],
                                      int count) {
    qsort(written, (size_t)count, sizeof *written, compare_starts);
    int64_t position = 0;
    for (int i = 0; i < count; i++) {
        if (written[i].start < position)
            return refuse_loss(replacement, "one array under two of the names that are saved");
        TRY(keep(replacement, position, written[i].start));
        position = written[i].end;
    }
    return keep(replacement, position, INT64_MAX);
}

static bool has_changed(const Replacement *replacement) {
    const DataFile *file = &replacement->file;
    struct stat now;
    return fstatat(file->folder, data_file_name(file), &now, AT_SYMLINK_NOFOLLOW) == 0 &&
           data_file_version(&now) != replacement->old.version;
}

/* Users' own, and the access list. The others are the system's to set. */
static pencil_status inherit_attributes(const DataFile *file, int old) {
    char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
    ssize_t length = flistxattr(old, names, sizeof names);
    for (const char *name = names; name - names < length; name += strlen(name) + 1) {
        if (strncmp(name, "user.", 5) != 0 && strcmp(name, "system.posix_acl_access") != 0)
            continue;
        ssize_t bytes = fgetxattr(old, name, value, sizeof value);
        if (bytes >= 0 && fsetxattr(file->descriptor, name, value, (size_t)bytes, 0) != 0)
            return data_file_fail(file, "keep the extended attributes of");
    }
    return PENCIL_OK;
}

static pencil_status inherit_access(const DataFile *file, const struct stat *old) {
    mode_t mode = old->st_mode & ACCESSPERMS;
    /* Only the superuser gives a file away, and only a member gives it to a group. Another group
       gets no more than everybody had. */
    if (fchown(file->descriptor, old->st_uid, old->st_gid) != 0 &&
        fchown(file->descriptor, (uid_t)-1, old->st_gid) != 0)
        mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
    return fchmod(file->descriptor, mode) == 0 ? PENCIL_OK : data_file_fail(file, "write");
}

pencil_status replacement_finish(Replacement *replacement) {
    DataFile *file = &replacement->file, *old = &replacement->old;
    if (!replacement->overwrites && has_changed(replacement))
        return refuse_loss(replacement, "what another program wrote during the save");
    if (old->descriptor < 0)
        return PENCIL_OK;
    TRY(inherit_attributes(file, old->descriptor));
    close(old->descriptor); /* NFS would keep an open file under another name */
    old->descriptor = -1;
    return inherit_access(file, &replacement->old_facts);
}
