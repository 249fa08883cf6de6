#include "data_file.h"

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

enum { KEPT_BLOCK_BYTES = 256 << 10 };

#define REFUSE_PATH(code, ...) (record_failure(code, "path", __VA_ARGS__), code)

static pencil_status refuse_full(const DataFile *file, const char *why, int64_t bytes_free) {
    record_failure(PENCIL_DISK_FULL, "path",
                   "%.200s needs %" PRId64 " bytes: %s; make room, or save less", file->array->path,
                   file->array->file_bytes, why);
    pencil_error error = *pencil_last_error();
    error.bytes_needed = file->array->file_bytes;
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

/* From errno. */
static pencil_status fail(const DataFile *file, const char *action) {
    const char *path = file->array->path, *why = strerror(errno);
    switch (errno) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return refuse_full(file, why, free_bytes(file));
    case ENOENT:
    case ENOTDIR:
        return REFUSE_PATH(PENCIL_FILE_NOT_FOUND,
                           "cannot %s %.200s: %s; paths are relative to --data-dir, whose folders "
                           "must exist on every rank's node",
                           action, path, why);
    case ELOOP:
    case EACCES:
    case EPERM:
    case EROFS:
        return REFUSE_PATH(PENCIL_PATH_FORBIDDEN, "cannot %s %.200s: %s", action, path, why);
    case EISDIR:
    case ENAMETOOLONG:
    case ENXIO:
    case EILSEQ:
        return FAIL_PARAM("path", "cannot %s %.200s: %s; name a plain file", action, path, why);
    default:
        return FAIL(PENCIL_SYSTEM_ERROR, "cannot %s %.200s: %s", action, path, why);
    }
}

static pencil_status open_folder(const char *root, const FileArray *array, DataFile *file) {
    *file = (DataFile){.array = array, .descriptor = -1, .name = array->path};
    file->folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (const char *slash; file->folder >= 0 && (slash = strchr(file->name, '/'));) {
        char part[sizeof array->path];
        snprintf(part, sizeof part, "%.*s", (int)(slash - file->name), file->name);
        int inner = openat(file->folder, part, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (inner < 0)
            return fail(file, "reach");
        close(file->folder);
        file->folder = inner;
        file->name = slash + 1;
    }
    return file->folder < 0 ? fail(file, "reach") : PENCIL_OK;
}

static pencil_status check_plain(const DataFile *file, const struct stat *facts) {
    if (S_ISREG(facts->st_mode))
        return PENCIL_OK;
    return FAIL_PARAM("path", "%.200s is %s; name a plain file", file->array->path,
                      S_ISDIR(facts->st_mode) ? "a folder" : "a special file");
}

/* Opening a pipe would otherwise wait for its other end. */
static pencil_status open_plain(DataFile *file, const char *name, int flags, struct stat *facts) {
    file->descriptor =
        openat(file->folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    if (file->descriptor < 0 || fstat(file->descriptor, facts) != 0)
        return fail(file, flags == O_RDONLY ? "read" : "write");
    return check_plain(file, facts);
}

static pencil_status open_to_read(const char *root, const FileArray *array, DataFile *file,
                                  struct stat *facts) {
    TRY(open_folder(root, array, file));
    return open_plain(file, file->name, O_RDONLY, facts);
}

static pencil_status refuse_changed(const DataFile *file) {
    return FAIL_PARAM("path",
                      "%.200s changed while it was being read, or differs between the ranks' "
                      "nodes; load it once it is complete",
                      file->array->path);
}

pencil_status data_file_read(const DataFile *file, char *bytes, int64_t count, int64_t position) {
    for (ssize_t got; count > 0; bytes += got, count -= got, position += got) {
        got = TEMP_FAILURE_RETRY(pread(file->descriptor, bytes, (size_t)count, position));
        if (got <= 0)
            return got == 0 ? refuse_changed(file) : fail(file, "read");
    }
    return PENCIL_OK;
}

pencil_status data_file_write(const DataFile *file, const char *bytes, int64_t count,
                              int64_t position) {
    int64_t start = position;
    for (ssize_t put; count > 0; bytes += put, count -= put, position += put) {
        put = TEMP_FAILURE_RETRY(pwrite(file->descriptor, bytes, (size_t)count, position));
        if (put < 0)
            return fail(file, "write");
    }
    /* Writing back as it goes keeps the closing sync short. That sync reports any failure. */
    if (position > start)
        (void)sync_file_range(file->descriptor, start, position - start, SYNC_FILE_RANGE_WRITE);
    return PENCIL_OK;
}

pencil_status data_file_peek(const char *root, FileArray *array, char *head, int64_t room) {
    DataFile file;
    struct stat facts = {0};
    pencil_status status = open_to_read(root, array, &file, &facts);
    if (status == PENCIL_OK) {
        array->file_bytes = facts.st_size;
        array->inode = facts.st_ino;
        status = data_file_read(&file, head, min64(room, facts.st_size), 0);
    }
    data_file_close(&file);
    return status;
}

pencil_status data_file_open(Team *team, const char *root, const FileArray *array, DataFile *file) {
    struct stat facts = {0};
    pencil_status status = open_to_read(root, array, file, &facts);
    /* Other nodes may have their own copy, or number the files differently. */
    bool beside_rank_0 = team->node_members[0] == 0;
    if (status == PENCIL_OK &&
        (facts.st_size != array->file_bytes || (beside_rank_0 && facts.st_ino != array->inode)))
        status = refuse_changed(file);
    return team_vote(team, status, NULL);
}

static pencil_status copy_range(Team *team, const DataFile *from, const DataFile *to, int64_t start,
                                int64_t end) {
    static char block[KEPT_BLOCK_BYTES];
    for (; start < end; start += KEPT_BLOCK_BYTES, team->progress++) {
        int64_t count = min64(KEPT_BLOCK_BYTES, end - start);
        TRY(data_file_read(from, block, count, start));
        TRY(data_file_write(to, block, count, start));
    }
    return PENCIL_OK;
}

static pencil_status keep_surroundings(Team *team, const DataFile *file) {
    const FileArray *array = file->array;
    DataFile old = *file;
    struct stat facts = {0};
    pencil_status status = open_plain(&old, old.name, O_RDONLY, &facts);
    int64_t length = status == PENCIL_OK ? min64(facts.st_size, array->file_bytes) : 0;
    if (status == PENCIL_OK)
        status = copy_range(team, &old, file, 0, min64(array->offset, length));
    if (status == PENCIL_OK)
        status = copy_range(team, &old, file, array->file_bytes - array->trailer, length);
    if (old.descriptor >= 0)
        close(old.descriptor);
    return status;
}

/* Writing past the limit on a file's size would raise SIGXFSZ. */
static pencil_status check_size_limit(const DataFile *file) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)file->array->file_bytes > limit.rlim_cur)
        return refuse_full(file, "ulimit -f allows less", (int64_t)limit.rlim_cur);
    return PENCIL_OK;
}

static pencil_status create_temporary(Team *team, DataFile *file) {
    const FileArray *array = file->array;
    struct stat old, facts;
    bool replaces = fstatat(file->folder, file->name, &old, AT_SYMLINK_NOFOLLOW) == 0;
    if (!replaces && errno != ENOENT)
        return fail(file, "write");
    if (replaces)
        TRY(check_plain(file, &old));
    int64_t room = free_bytes(file);
    if (room >= 0 && room < array->file_bytes)
        return refuse_full(file, "the disk has less free", room);
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        return fail(file, "name");
    snprintf(file->temporary, sizeof file->temporary, ".pencild-%016" PRIx64 ".tmp", number);
    TRY(open_plain(file, file->temporary, O_WRONLY | O_CREAT | O_EXCL, &facts));
    file->owns_temporary = true;
    if ((replaces && fchmod(file->descriptor, (old.st_mode & ACCESSPERMS) | S_IWUSR) != 0) ||
        ftruncate(file->descriptor, array->file_bytes) != 0)
        return fail(file, "write");
    if (array->keeps_surroundings)
        TRY(keep_surroundings(team, file));
    return data_file_write(file, array->header, array->header_bytes, 0);
}

pencil_status data_file_create(Team *team, const char *root, const FileArray *array,
                               DataFile *file) {
    TRY(team_vote(team, open_folder(root, array, file), NULL));
    TRY(team_vote(team, check_size_limit(file), NULL));
    TRY(team_vote(team, team->rank == 0 ? create_temporary(team, file) : PENCIL_OK, NULL));
    pencil_status status =
        team_broadcast(team, team->all, 0, file->temporary, sizeof file->temporary);
    struct stat facts;
    if (status == PENCIL_OK && team->rank != 0)
        status = open_plain(file, file->temporary, O_WRONLY, &facts);
    return team_vote(team, status, NULL);
}

static pencil_status rename_temporary(DataFile *file) {
    if (renameat(file->folder, file->temporary, file->folder, file->name) != 0)
        return fail(file, "replace");
    file->owns_temporary = false;
    /* The file is in place and whole. Not every file system can also sync its name. */
    int folder = openat(file->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        (void)fsync(folder);
        close(folder);
    }
    return PENCIL_OK;
}

pencil_status data_file_commit(Team *team, DataFile *file) {
    TRY(team_vote(team, fsync(file->descriptor) == 0 ? PENCIL_OK : fail(file, "write"), NULL));
    return team_vote(team, team->rank == 0 ? rename_temporary(file) : PENCIL_OK, NULL);
}

void data_file_close(DataFile *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->owns_temporary)
        unlinkat(file->folder, file->temporary, 0);
    if (file->folder >= 0)
        close(file->folder);
}
