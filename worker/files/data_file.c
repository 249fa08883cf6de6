#include "data_file.h"

#include "base/fingerprint.h"
#include "path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

DataFile data_file_closed(const char *root, _Atomic int64_t *progress) {
    return (DataFile){.root = root, .folder = -1, .descriptor = -1, .progress = progress};
}

const char *data_file_name(const DataFile *file) {
    const char *slash = strrchr(file->is.path, '/');
    return slash ? slash + 1 : file->is.path;
}

Phrase data_file_phrase(const DataFile *file) {
    return phrase_of("%s%.200s", file->root ? "" : "/", file->is.path);
}

static pencil_status refuse_full(const DataFile *file, const char *why, int64_t bytes_free) {
    record_failure(PENCIL_DISK_FULL, "path",
                   "%s needs %" PRId64 " bytes: %s; make room, or save less",
                   data_file_phrase(file).text, file->is.bytes, why);
    pencil_error error = *pencil_last_error();
    error.bytes_needed = file->is.bytes;
    error.bytes_free = bytes_free;
    restore_failure(&error);
    return PENCIL_DISK_FULL;
}

/* -1 if the file system does not say. */
static int64_t free_bytes(const DataFile *file) {
    struct statvfs disk;
    bool known = fstatvfs(file->folder, &disk) == 0 && disk.f_blocks > 0;
    return known ? (int64_t)(disk.f_bavail * disk.f_frsize) : -1;
}

pencil_status data_file_fail(const DataFile *file, const char *action) {
    int error = errno;
    Phrase named = data_file_phrase(file);
    const char *path = named.text, *why = strerror(error);
    switch (error) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return refuse_full(file, why, free_bytes(file));
    case ENOENT:
    case ENOTDIR:
        return FAIL_AS(
            PENCIL_FILE_NOT_FOUND, "path",
            "cannot %s %.200s: %s; %s must exist on every rank's node", action, path, why,
            file->root ? "paths are relative to --data-dir, whose folders" : "its folder");
    case ELOOP:
    case EACCES:
    case EPERM:
    case EROFS:
        return FAIL_AS(PENCIL_PATH_FORBIDDEN, "path", "cannot %s %.200s: %s", action, path, why);
    case ENOMEM:
        return FAIL(PENCIL_NO_MEMORY, "cannot %s %.200s: %s", action, path, why);
    case EISDIR:
    case ENAMETOOLONG:
    case ENXIO:
    case EILSEQ:
        return FAIL_PARAM("path", "cannot %s %.200s: %s; name a plain file", action, path, why);
    default:
        return FAIL(PENCIL_SYSTEM_ERROR, "cannot %s %.200s: %s", action, path, why);
    }
}

static pencil_status open_folder(DataFile *file) {
    file->folder = open(file->root ? file->root : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (const char *name = file->is.path, *slash; file->folder >= 0 && (slash = strchr(name, '/'));
         name = slash + 1) {
        char part[sizeof file->is.path];
        snprintf(part, sizeof part, "%.*s", (int)(slash - name), name);
        int inner = openat(file->folder, part, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (inner < 0)
            return data_file_fail(file, "reach");
        close(file->folder);
        file->folder = inner;
    }
    return file->folder < 0 ? data_file_fail(file, "reach") : PENCIL_OK;
}

pencil_status data_file_reach(DataFile *file, const char *path) {
    ResolvedPath resolved;
    TRY(path_resolve(file->root, path, &resolved));
    memcpy(file->is.path, resolved.text, sizeof resolved.text);
    file->is_linked = resolved.is_linked;
    return open_folder(file);
}

pencil_status data_file_find(DataFile *file, const char *path) {
    TRY(data_file_reach(file, path));
    if (file->is.path[0] && path[strlen(path) - 1] != '/')
        return PENCIL_OK;
    return FAIL_PARAM("path", "%.200s is a folder; name a file", path);
}

static pencil_status check_plain(const DataFile *file, const struct stat *facts) {
    if (S_ISREG(facts->st_mode))
        return PENCIL_OK;
    return FAIL_PARAM("path", "%s is %s; name a plain file", data_file_phrase(file).text,
                      S_ISDIR(facts->st_mode) ? "a folder" : "a special file");
}

uint64_t data_file_version(const struct stat *facts) {
    int64_t marks[] = {(int64_t)facts->st_ino, facts->st_size, facts->st_mtim.tv_sec,
                       facts->st_mtim.tv_nsec};
    return fingerprint(0, marks, sizeof marks);
}

/* Opening a pipe would otherwise wait for its other end. */
static pencil_status open_plain(DataFile *file, const char *name, int flags, struct stat *facts) {
    file->descriptor =
        openat(file->folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    if (file->descriptor < 0 || fstat(file->descriptor, facts) != 0)
        return data_file_fail(file, flags == O_RDONLY ? "read" : "write");
    file->version = data_file_version(facts);
    return check_plain(file, facts);
}

pencil_status data_file_open(DataFile *file) {
    struct stat facts = {0};
    TRY(open_plain(file, data_file_name(file), O_RDONLY, &facts));
    file->is.bytes = facts.st_size;
    file->is.inode = facts.st_ino;
    return PENCIL_OK;
}

pencil_status data_file_open_old(const DataFile *file, DataFile *old) {
    *old = *file;
    pencil_status status = data_file_open(old);
    old->folder = -1;
    return status == PENCIL_FILE_NOT_FOUND ? PENCIL_OK : status;
}

static pencil_status refuse_changed(const DataFile *file) {
    return FAIL_PARAM("path",
                      "%s changed while it was being read, or differs between the ranks' "
                      "nodes; load it once it is complete",
                      data_file_phrase(file).text);
}

pencil_status data_file_check_unchanged(const DataFile *file, uint64_t version) {
    struct stat facts;
    if (fstat(file->descriptor, &facts) != 0)
        return data_file_fail(file, "read");
    return data_file_version(&facts) == version ? PENCIL_OK : refuse_changed(file);
}

pencil_status data_file_read(const DataFile *file, void *to, int64_t count, int64_t position) {
    char *bytes = to;
    for (ssize_t got; count > 0; bytes += got, count -= got, position += got) {
        got = TEMP_FAILURE_RETRY(pread(file->descriptor, bytes, (size_t)count, position));
        if (got <= 0)
            return got == 0 ? refuse_changed(file) : data_file_fail(file, "read");
    }
    return PENCIL_OK;
}

pencil_status data_file_write(const DataFile *file, const void *from, int64_t count,
                              int64_t position) {
    const char *bytes = from;
    int64_t start = position;
    for (ssize_t put; count > 0; bytes += put, count -= put, position += put) {
        put = TEMP_FAILURE_RETRY(pwrite(file->descriptor, bytes, (size_t)count, position));
        if (put < 0)
            return data_file_fail(file, "write");
    }
    /* Writing back as it goes keeps the closing sync short. That sync reports any failure. */
    if (position > start)
        (void)sync_file_range(file->descriptor, start, position - start, SYNC_FILE_RANGE_WRITE);
    return PENCIL_OK;
}

/* Writing past the limit on a file's size would raise SIGXFSZ. */
static pencil_status check_size_limit(const DataFile *file) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)file->is.bytes > limit.rlim_cur)
        return refuse_full(file, "ulimit -f allows less", (int64_t)limit.rlim_cur);
    return PENCIL_OK;
}

pencil_status data_file_create(DataFile *file, int64_t bytes) {
    file->is.bytes = bytes;
    struct stat old, facts;
    file->replaces = fstatat(file->folder, data_file_name(file), &old, AT_SYMLINK_NOFOLLOW) == 0;
    if (!file->replaces && errno != ENOENT)
        return data_file_fail(file, "write");
    if (file->replaces)
        TRY(check_plain(file, &old));
    TRY(check_size_limit(file));
    int64_t room = free_bytes(file);
    if (room >= 0 && room < bytes)
        return refuse_full(file, "the disk has less free", room);
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        return data_file_fail(file, "name");
    snprintf(file->is.temporary, sizeof file->is.temporary, ".pencild-%016" PRIx64 ".tmp", number);
    TRY(open_plain(file, file->is.temporary, O_RDWR | O_CREAT | O_EXCL, &facts));
    file->owns_temporary = true;
    if ((file->replaces && fchmod(file->descriptor, (old.st_mode & ACCESSPERMS) | S_IWUSR) != 0) ||
        ftruncate(file->descriptor, bytes) != 0)
        return data_file_fail(file, "write");
    return PENCIL_OK;
}

/* Ranks on different nodes write parts of the same pages. Linux's NFS client sends all of a page
   that it has cached whole, and first reads one if the descriptor is readable, so it would write
   zeros over another node's bytes. Closing sends what was written so far. */
pencil_status data_file_share(DataFile *file) {
    int descriptor = file->descriptor;
    file->descriptor = -1;
    if (close(descriptor) != 0)
        return data_file_fail(file, "write");
    TRY(open_plain(file, file->is.temporary, O_WRONLY, &(struct stat){0}));
    (void)posix_fadvise(file->descriptor, 0, 0, POSIX_FADV_DONTNEED);
    return PENCIL_OK;
}

pencil_status data_file_join(DataFile *file, bool is_on_rank_0s_node) {
    struct stat facts = {0};
    TRY(open_folder(file));
    if (file->is.temporary[0]) {
        TRY(check_size_limit(file));
        return open_plain(file, file->is.temporary, O_WRONLY, &facts);
    }
    TRY(open_plain(file, data_file_name(file), O_RDONLY, &facts));
    if (facts.st_size < file->is.bytes || (is_on_rank_0s_node && facts.st_ino != file->is.inode))
        return refuse_changed(file);
    return PENCIL_OK;
}

pencil_status data_file_sync(const DataFile *file) {
    return fsync(file->descriptor) == 0 ? PENCIL_OK : data_file_fail(file, "write");
}

pencil_status data_file_rename(DataFile *file) {
    if (renameat(file->folder, file->is.temporary, file->folder, data_file_name(file)) != 0)
        return data_file_fail(file, "replace");
    file->owns_temporary = false;
    /* The file is in place and whole. Not every file system can also sync its name. */
    int folder = openat(file->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        (void)fsync(folder);
        close(folder);
    }
    return PENCIL_OK;
}

void data_file_close(DataFile *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->owns_temporary)
        unlinkat(file->folder, file->is.temporary, 0);
    if (file->folder >= 0)
        close(file->folder);
}
