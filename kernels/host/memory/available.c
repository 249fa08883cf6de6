/* How much memory this process may still take: the least that the machine, its control group and
   that group's ancestors have left. Slurm, for one, sets its limit on an ancestor. Cached files
   count as free, since the kernel drops them first. */
#include "host/host.h"

#include "base/failure.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *file_system, *controller; /* version 2 names no controller */
    const char *limit, *usage, *cached[2];
} CgroupVersion;

static const CgroupVersion VERSIONS[] = {
    {"cgroup2", "", "memory.max", "memory.current", {"active_file ", "inactive_file "}},
    {"cgroup",
     "memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The number on the first line that starts with `key`, or -1. */
static int64_t read_number(const char *folder, const char *name, const char *key) {
    FILE *file = open_in(folder, name);
    if (!file)
        return -1;
    char line[256], *digits = line + strlen(key), *end = digits;
    int64_t number = -1;
    while (end == digits && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            number = strtoll(digits, &end, 10);
    fclose(file);
    return end == digits ? -1 : number;
}

/* Whether a list with commas holds `item`. An empty list holds the empty item. */
static bool lists(const char *list, const char *item) {
    for (;; list++) {
        size_t length = strcspn(list, ",");
        if (length == strlen(item) && strncmp(list, item, length) == 0)
            return true;
        list += length;
        if (!*list)
            return false;
    }
}

/* Lines are "number:controllers:group". */
static bool find_group(const char *root, const CgroupVersion *version, char group[PATH_MAX]) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return false;
    char line[PATH_MAX];
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        found = rest && lists(controllers, version->controller);
        if (found)
            snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    fclose(file);
    return found;
}

static int64_t group_available(const CgroupVersion *version, const char *folder, int64_t least) {
    int64_t limit = read_number(folder, version->limit, "");
    if (limit < 0)
        return least;
    int64_t used = max64(0, read_number(folder, version->usage, ""));
    for (int i = 0; i < 2 && limit - used < least; i++)
        used -= min64(used, max64(0, read_number(folder, "memory.stat", version->cached[i])));
    return min64(least, max64(0, limit - used));
}

/* `mount` is a line of mountinfo. In a container it shows only the groups below some `top`. */
static int64_t mount_available(const char *root, const CgroupVersion *version, const char *group,
                               const char *mount, int64_t least) {
    char top[1024], point[1024], type[16], options[256], folder[PATH_MAX];
    const char *tail = strstr(mount, " - ");
    if (!tail || sscanf(tail, " - %15s %*s %255s", type, options) != 2 ||
        strcmp(type, version->file_system) != 0 ||
        (*version->controller && !lists(options, version->controller)) ||
        sscanf(mount, "%*s %*s %*s %1023s %1023s", top, point) != 2)
        return least;
    size_t hidden = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(group, top, hidden) != 0 ||
        snprintf(folder, sizeof folder, "%s%s%s", root, point, group + hidden) >= PATH_MAX)
        return least;
    char *below = folder + strlen(root) + strlen(point);
    for (char *end = below + strlen(below); end; end = strrchr(below, '/')) {
        *end = '\0';
        least = group_available(version, folder, least);
    }
    return least;
}

static int64_t hierarchy_available(const char *root, const CgroupVersion *version, int64_t least) {
    char group[PATH_MAX], line[PATH_MAX];
    FILE *mounts = find_group(root, version, group) ? open_in(root, "proc/self/mountinfo") : NULL;
    if (!mounts)
        return least;
    while (fgets(line, sizeof line, mounts))
        least = mount_available(root, version, group, line, least);
    fclose(mounts);
    return least;
}

pencil_status memory_available(const char *root, int64_t *bytes) {
    int64_t kibibytes = read_number(root, "proc/meminfo", "MemAvailable:");
    if (kibibytes < 0)
        return FAIL(PENCIL_SYSTEM_ERROR, "cannot read MemAvailable from /proc/meminfo; /proc must "
                                         "be mounted, and ulimit -n leave room for a file");
    *bytes = kibibytes * 1024;
    for (size_t i = 0; i < sizeof VERSIONS / sizeof *VERSIONS; i++)
        *bytes = hierarchy_available(root, &VERSIONS[i], *bytes);
    return PENCIL_OK;
}
