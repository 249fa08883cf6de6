#include "groups.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = (9 << 20) + 5, PAGE = 4096 };

static Allocation shared_allocation(AllocationKind kind, int64_t bytes, ShareHandle *handle) {
    Allocation allocation;
    assert_ok(host_allocate(device, kind, bytes, &allocation));
    assert_ok(host_share(device, &allocation, handle));
    return allocation;
}

static int64_t resident_bytes(const Allocation *allocation) {
    struct stat file;
    assert_int_equal(fstat(allocation->descriptor, &file), 0);
    return file.st_blocks * 512;
}

TEST(another_process_reads_and_writes_what_it_maps) {
    ShareHandle handle;
    Allocation allocation = shared_allocation(ALLOCATE_DEVICE, BYTES, &handle);
    allocation.data[0] = 41;
    pid_t peer = fork();
    if (peer == 0) {
        char *data;
        host_release(device, &allocation);
        if (host_map(device, &handle, BYTES, &data) != PENCIL_OK)
            _exit(1);
        data[BYTES - 1] = (char)(data[0] + 1);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(peer, &status, 0), peer);
    assert_int_equal(status, 0);
    assert_int_equal(allocation.data[BYTES - 1], 42);
    host_release(device, &allocation);
}

/* The second allocation takes the first one's descriptor, as a stranger's file might. */
TEST(a_stale_handle_maps_nothing) {
    ShareHandle stale, fresh;
    char *data;
    Allocation allocation = shared_allocation(ALLOCATE_DEVICE, PAGE, &stale);
    host_release(device, &allocation);
    assert_int_equal(host_map(device, &stale, PAGE, &data), PENCIL_UNAVAILABLE);
    allocation = shared_allocation(ALLOCATE_DEVICE, PAGE, &fresh);
    assert_int_equal(host_map(device, &stale, PAGE, &data), PENCIL_UNAVAILABLE);
    assert_non_null(strstr(pencil_last_error()->message, "another file"));
    assert_int_equal(host_map(device, &fresh, PAGE + 1, &data), PENCIL_INVALID);
    host_release(device, &allocation);
}

TEST(only_a_sparse_allocation_starts_without_pages) {
    if (madvise(NULL, 0, -1) == 0)
        skip(); /* qemu accepts any advice, and follows none */
    for (AllocationKind kind = ALLOCATE_DEVICE; kind <= ALLOCATE_PINNED; kind++) {
        ShareHandle handle;
        char *data;
        Allocation allocation = shared_allocation(kind, BYTES, &handle);
        assert_true(kind == ALLOCATE_SPARSE || resident_bytes(&allocation) >= BYTES);
        assert_ok(host_map(device, &handle, BYTES, &data));
        assert_true(kind != ALLOCATE_SPARSE || resident_bytes(&allocation) == 0);
        host_unmap(device, data, BYTES);
        host_release(device, &allocation);
    }
}

TEST(an_empty_allocation_can_be_shared) {
    ShareHandle handle;
    char *data = NULL;
    Allocation allocation = shared_allocation(ALLOCATE_DEVICE, 0, &handle);
    assert_ok(host_map(device, &handle, 0, &data));
    assert_non_null(data);
    host_unmap(device, data, 0);
    host_release(device, &allocation);
}

static void assert_limit_named(int resource, rlim_t value, pencil_status expected,
                               const char *advice) {
    struct rlimit before;
    Allocation allocation;
    getrlimit(resource, &before);
    assert_int_equal(setrlimit(resource, &(struct rlimit){value, before.rlim_max}), 0);
    pencil_status status = host_allocate(device, ALLOCATE_DEVICE, BYTES, &allocation);
    setrlimit(resource, &before);
    assert_int_equal(status, expected);
    assert_null(allocation.data);
    assert_non_null(strstr(pencil_last_error()->message, advice));
}

TEST(a_limit_on_files_is_named) {
    assert_limit_named(RLIMIT_FSIZE, PAGE, PENCIL_SYSTEM_ERROR, "ulimit -f");
    assert_limit_named(RLIMIT_NOFILE, 0, PENCIL_NO_MEMORY, "ulimit -n");
}

int run_sharing_tests(void) {
    const struct CMUnitTest sharing[] = {
        cmocka_unit_test(another_process_reads_and_writes_what_it_maps),
        cmocka_unit_test(a_stale_handle_maps_nothing),
        cmocka_unit_test(only_a_sparse_allocation_starts_without_pages),
        cmocka_unit_test(an_empty_allocation_can_be_shared),
        cmocka_unit_test(a_limit_on_files_is_named),
    };
    return cmocka_run_group_tests(sharing, NULL, NULL);
}
