/* Each test lays out the /proc and /sys of a machine with 1,024,000 bytes available. */
#include "groups.h"
#include "system/numa.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char root[32];

static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static int make_root(UNUSED void **state) {
    snprintf(root, sizeof root, "/tmp/pencil-test-XXXXXX");
    assert_non_null(mkdtemp(root));
    put("proc/meminfo", "MemTotal:  4000 kB\nMemFree:  10 kB\nMemAvailable:    1000 kB\n");
    return 0;
}

static int remove_entry(const char *path, UNUSED const struct stat *file, UNUSED int type,
                        UNUSED struct FTW *walk) {
    return remove(path);
}

static int remove_root(UNUSED void **state) {
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void assert_available(int64_t expected) {
    int64_t bytes;
    assert_ok(memory_available(root, &bytes));
    assert_int_equal(bytes, expected);
}

TEST(without_groups_the_machine_decides) {
    assert_available(1024000);
    put("proc/meminfo", "");
    assert_int_equal(memory_available(root, &(int64_t){0}), PENCIL_SYSTEM_ERROR);
}

TEST(files_cached_in_a_gpus_numa_node_are_counted) {
    put("sys/devices/system/node/node12/meminfo", "Node 12 MemFree:        9000 kB\n"
                                                  "Node 12 Active:          700 kB\n"
                                                  "Node 12 Active(anon):    600 kB\n"
                                                  "Node 12 Active(file):    100 kB\n"
                                                  "Node 12 Inactive(file):   20 kB\n"
                                                  "Node 12 FilePages:       125 kB\n");
    assert_int_equal(numa_cached_bytes(root, 12), 120 * 1024);
    assert_int_equal(numa_cached_bytes(root, 1), 0);
}

TEST(a_version_2_ancestor_limits_and_cached_files_are_free) {
    put("proc/self/cgroup", "0::/slurm/job_7/task_0\n");
    put("proc/self/mountinfo", "22 1 0:5 / /proc rw - proc proc rw\n"
                               "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
    put("sys/fs/cgroup/slurm/job_7/task_0/memory.max", "max\n");
    assert_available(1024000);
    put("sys/fs/cgroup/slurm/job_7/memory.max", "500000\n");
    put("sys/fs/cgroup/slurm/job_7/memory.current", "450000\n");
    put("sys/fs/cgroup/slurm/job_7/memory.stat",
        "anon 50000\nfile 400000\nshmem 100000\ninactive_file 200000\nactive_file 100000\n");
    assert_available(350000);
    put("sys/fs/cgroup/slurm/memory.max", "2000000\n");
    put("sys/fs/cgroup/slurm/memory.current", "2000001\n");
    assert_available(0);
}

TEST(a_version_1_container_sees_its_group_at_the_top) {
    put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:hugetlb,memory:/docker/abc\n0::/\n");
    put("proc/self/mountinfo",
        "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
        "40 36 0:36 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,hugetlb,memory\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "300000\n");
    put("sys/fs/cgroup/memory/memory.stat",
        "inactive_file 1\ntotal_inactive_file 20000\ntotal_active_file 3000\n");
    assert_available(1024000);
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "400000\n");
    assert_available(123000);
}

#define ROOTED_TEST(name) cmocka_unit_test_setup_teardown(name, make_root, remove_root)

int run_memory_limit_tests(void) {
    const struct CMUnitTest limits[] = {
        ROOTED_TEST(without_groups_the_machine_decides),
        ROOTED_TEST(files_cached_in_a_gpus_numa_node_are_counted),
        ROOTED_TEST(a_version_2_ancestor_limits_and_cached_files_are_free),
        ROOTED_TEST(a_version_1_container_sees_its_group_at_the_top),
    };
    return cmocka_run_group_tests(limits, NULL, NULL);
}
