#include "numa.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t numa_cached_bytes(const char *root, int node) {
    /* Ends both Active(file) and Inactive(file). FilePages would count tmpfs, which stays. */
    const char *key = "ctive(file):";
    char path[PATH_MAX], line[256];
    snprintf(path, sizeof path, "%s/sys/devices/system/node/node%d/meminfo", root, node);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    int64_t kibibytes = 0;
    while (fgets(line, sizeof line, file)) {
        const char *found = strstr(line, key);
        kibibytes += found ? strtoll(found + strlen(key), NULL, 10) : 0;
    }
    fclose(file);
    return kibibytes * 1024;
}
