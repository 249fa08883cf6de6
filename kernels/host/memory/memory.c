/* Host memory that other processes can map. Each allocation is an anonymous file (memfd), which
   needs no room in /dev/shm and goes with its last user, however that ends. A peer opens it through
   /proc/PID/fd, and only after seeing that it is the very file that the handle describes. */
#include "host/host.h"

#include "base/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linux 5.14 and 6.1 brought these; older kernels refuse them, and older headers lack them. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

enum { HUGE_PAGE = 2 << 20, POPULATE_STEP = 64 << 20 };

typedef struct {
    dev_t device;
    ino_t inode;
    pid_t pid;
    int descriptor;
    AllocationKind kind;
} FileHandle;

_Static_assert(sizeof(FileHandle) <= sizeof(ShareHandle), "a ShareHandle holds a FileHandle");

static int64_t mapped_bytes(int64_t bytes) {
    return round_up(max64(bytes, 1), sysconf(_SC_PAGESIZE));
}

static pencil_status system_failure(const char *call, int64_t bytes) {
    /* All three are shortages, which giving up spare buffers may end. */
    if (errno == ENOMEM || errno == ENOSPC)
        return FAIL_NO_MEMORY("a buffer in host memory", bytes, -1);
    if (errno == EMFILE)
        return FAIL(PENCIL_NO_MEMORY, "a buffer takes an open file, and ulimit -n allows no more");
    return FAIL(PENCIL_SYSTEM_ERROR, "%s failed for a buffer of %" PRId64 " bytes: %s", call, bytes,
                strerror(errno));
}

/* Maps at a multiple of the huge page's size, without which the kernel cannot use huge pages. */
static pencil_status map_file(int descriptor, int64_t bytes, int flags, char **data) {
    size_t length = (size_t)mapped_bytes(bytes);
    char *room = mmap(NULL, length + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return system_failure("mmap", bytes);
    size_t before = -(uintptr_t)room % HUGE_PAGE;
    if (mmap(room + before, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | flags,
             descriptor, 0) == MAP_FAILED) {
        pencil_status status = system_failure("mmap", bytes);
        munmap(room, length + HUGE_PAGE);
        return status;
    }
    if (before > 0)
        munmap(room, before);
    munmap(room + before + length, HUGE_PAGE - before);
    *data = room + before;
    return PENCIL_OK;
}

/* Huge pages are quicker to get and to walk across. Most systems give them to shared memory only
   on this request, which needs Linux 6.1, and one page of each to be there. A refusal leaves small
   pages. */
static void request_huge_pages(char *data, int64_t bytes) {
    int64_t whole = bytes / HUGE_PAGE * HUGE_PAGE;
    for (int64_t at = 0; at < whole; at += HUGE_PAGE)
        madvise(data + at, 1, MADV_POPULATE_WRITE);
    madvise(data, (size_t)whole, MADV_COLLAPSE);
}

/* Both ways report a shortage, where merely touching the pages would raise SIGBUS. */
static bool populate_range(const Allocation *allocation, int64_t start, int64_t bytes) {
    request_huge_pages(allocation->data + start, bytes);
    if (madvise(allocation->data + start, (size_t)bytes, MADV_POPULATE_WRITE) == 0)
        return true;
    return errno == EINVAL &&
           TEMP_FAILURE_RETRY(fallocate(allocation->descriptor, 0, start, bytes)) == 0;
}

/* The kernel kills a process rather than refuse it a page, and the node's other ranks are
   allocating too, so what is free is looked at again before each step. */
static pencil_status populate(const Allocation *allocation) {
    int64_t bytes = allocation->bytes;
    for (int64_t done = 0; done < bytes; done += POPULATE_STEP) {
        int64_t step = min64(bytes - done, POPULATE_STEP), available;
        TRY(memory_available("", &available));
        if (bytes - done > available)
            return FAIL_NO_MEMORY("a buffer in host memory", bytes, done + available);
        if (!populate_range(allocation, done, step))
            return FAIL_NO_MEMORY("a buffer in host memory", bytes, -1);
    }
    return PENCIL_OK;
}

static pencil_status back_with_memory(Allocation *allocation) {
    int64_t bytes = allocation->bytes;
    struct rlimit limit; /* passing it would raise SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)mapped_bytes(bytes) > limit.rlim_cur)
        return FAIL(PENCIL_SYSTEM_ERROR,
                    "a buffer of %" PRId64 " bytes is a file in memory, and larger than files may "
                    "be; raise ulimit -f",
                    bytes);
    if (ftruncate(allocation->descriptor, mapped_bytes(bytes)) != 0)
        return system_failure("ftruncate", bytes);
    TRY(map_file(allocation->descriptor, bytes, 0, &allocation->data));
    if (allocation->kind == ALLOCATE_SPARSE)
        return PENCIL_OK;
    pencil_status status = populate(allocation);
    if (status != PENCIL_OK)
        host_unmap(NULL, allocation->data, bytes);
    return status;
}

pencil_status host_allocate(UNUSED Device *device, AllocationKind kind, int64_t bytes,
                            Allocation *out) {
    *out = (Allocation){0};
    Allocation allocation = {
        .bytes = bytes, .kind = kind, .descriptor = memfd_create("pencil", MFD_CLOEXEC)};
    if (allocation.descriptor < 0)
        return system_failure("memfd_create", bytes);
    pencil_status status = back_with_memory(&allocation);
    if (status == PENCIL_OK)
        *out = allocation;
    else
        close(allocation.descriptor);
    return status;
}

void host_release(Device *device, Allocation *allocation) {
    if (allocation->data) {
        host_unmap(device, allocation->data, allocation->bytes);
        close(allocation->descriptor);
    }
    *allocation = (Allocation){0};
}

pencil_status host_share(UNUSED Device *device, const Allocation *allocation, ShareHandle *handle) {
    struct stat file;
    if (fstat(allocation->descriptor, &file) != 0)
        return system_failure("fstat", allocation->bytes);
    FileHandle shared;
    memset(&shared, 0, sizeof shared); /* its padding is sent too */
    shared.device = file.st_dev;
    shared.inode = file.st_ino;
    shared.pid = getpid();
    shared.descriptor = allocation->descriptor;
    shared.kind = allocation->kind;
    *handle = (ShareHandle){0};
    memcpy(handle->bytes, &shared, sizeof shared);
    return PENCIL_OK;
}

static pencil_status unreachable_peer(const char *path, const char *reason) {
    return FAIL(PENCIL_UNAVAILABLE,
                "cannot map a peer's memory through %s: %s; the ranks of a node must run as one "
                "user and share their PID and user namespaces (Apptainer: --sharens)",
                path, reason);
}

/* `located` is an O_PATH descriptor: it pins the file, but has not opened what may be a device. */
static pencil_status map_located(const FileHandle *shared, const char *path, int located,
                                 int64_t bytes, char **data) {
    struct stat file;
    if (fstat(located, &file) != 0 || file.st_dev != shared->device || file.st_ino != shared->inode)
        return unreachable_peer(path, "it is another file");
    if (bytes > file.st_size)
        return FAIL(PENCIL_INVALID, "cannot map %" PRId64 " bytes of a peer's buffer of %" PRId64,
                    bytes, (int64_t)file.st_size);
    char own_path[40];
    snprintf(own_path, sizeof own_path, "/proc/self/fd/%d", located);
    int descriptor = open(own_path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return unreachable_peer(path, strerror(errno));
    int flags = shared->kind == ALLOCATE_SPARSE ? 0 : MAP_POPULATE;
    pencil_status status = map_file(descriptor, bytes, flags, data);
    close(descriptor);
    return status;
}

pencil_status host_map(UNUSED Device *device, const ShareHandle *handle, int64_t bytes,
                       char **data) {
    FileHandle shared;
    memcpy(&shared, handle->bytes, sizeof shared);
    char path[40];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)shared.pid, shared.descriptor);
    int located = open(path, O_PATH | O_CLOEXEC);
    if (located < 0)
        return unreachable_peer(path, strerror(errno));
    pencil_status status = map_located(&shared, path, located, bytes, data);
    close(located);
    return status;
}

void host_unmap(UNUSED Device *device, char *data, int64_t bytes) {
    if (data)
        munmap(data, (size_t)mapped_bytes(bytes));
}
