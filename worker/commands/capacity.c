/* How many fields the ranks can hold before the system runs out of something other than memory. A
   field in host memory takes an open file, and a mapping on each rank of its node. */
#include "state.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Left for connections and their threads, files, the history, MPI, transfers and workspaces. */
enum { MOST_RESERVED_FILES = 640, RESERVED_MAPPINGS = 4096, SPARE_FIELDS = 32 };

static int64_t count_open_files(void) {
    int64_t count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static int64_t count_mappings(void) {
    int64_t count = 0;
    FILE *file = fopen("/proc/self/maps", "re");
    for (int letter; file && (letter = getc(file)) != EOF;)
        count += letter == '\n';
    if (file)
        fclose(file);
    return count;
}

static int64_t most_mappings(void) {
    char text[32] = "";
    FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
    bool is_known = file && fgets(text, sizeof text, file);
    if (file)
        fclose(file);
    return is_known ? strtoll(text, NULL, 10) : INT32_MAX;
}

int64_t worker_reserved_files(void) {
    return min64(sysconf(_SC_OPEN_MAX) / 4, MOST_RESERVED_FILES);
}

static int64_t fields_that_files_allow(const pencil_context *context) {
    struct rlimit limit;
    if (context->device->is_cuda || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        limit.rlim_cur > INT32_MAX)
        return INT32_MAX;
    return (int64_t)limit.rlim_cur - worker_reserved_files() - count_open_files();
}

pencil_status survey_capacity(Worker *worker) {
    enum { FILES, MAPPINGS };
    pencil_context *context = worker->context;
    int sharers = context->device->is_cuda ? 1 : context->team.node_size;
    Ballot least = {
        {[FILES] = -fields_that_files_allow(context),
         [MAPPINGS] = -(most_mappings() - RESERVED_MAPPINGS - count_mappings()) / sharers}};
    TRY(team_vote(&context->team, PENCIL_OK, &least));
    bool files_bind = least.word[FILES] > least.word[MAPPINGS];
    worker->cluster.most_fields =
        max64(1, -least.word[files_bind ? FILES : MAPPINGS] - SPARE_FIELDS);
    worker->cluster.most_fields_reason =
        files_bind ? "each takes an open file on every rank (see the hard ulimit -n)"
                   : "each takes memory mappings on every rank (see the sysctl vm.max_map_count)";
    return PENCIL_OK;
}
