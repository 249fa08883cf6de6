#include "operations/files/path.h"

#include "base/problem.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

typedef struct {
    const char *path;
    char done[PATH_MAX + MAX_PATH_BYTES]; /* the root, and then "/name" for each step */
    char rest[PATH_MAX];
    size_t root_length, length;
    int links;
} PathWalk;

static pencil_status refuse_outside(const PathWalk *walk) {
    return REFUSE(PENCIL_PATH_FORBIDDEN, "path",
                  "%.200s leads out of --data-dir; give a path inside it, and relative to it",
                  walk->path);
}

static pencil_status refuse_long(const PathWalk *walk) {
    return FAIL_PARAM("path", "%.64s... is longer than %d bytes, with its links followed",
                      walk->path, MAX_PATH_BYTES - 1);
}

/* Puts the link's target in front of what is still to be walked. */
static pencil_status follow(PathWalk *walk, const char *target) {
    if (++walk->links > MAX_LINKS)
        return FAIL_PARAM("path", "%.200s goes through more than %d links", walk->path, MAX_LINKS);
    char canonical[PATH_MAX], rest[PATH_MAX];
    if (target[0] == '/') {
        /* It may reach the root by another name. */
        if (realpath(target, canonical))
            target = canonical;
        if (strncmp(target, walk->done, walk->root_length) != 0 ||
            !strchr("/", target[walk->root_length]))
            return refuse_outside(walk);
        target += walk->root_length;
        walk->length = walk->root_length;
    }
    if (snprintf(rest, sizeof rest, "%s%s", target, walk->rest) >= (int)sizeof rest)
        return refuse_long(walk);
    memcpy(walk->rest, rest, sizeof rest);
    return PENCIL_OK;
}

static pencil_status take_step(PathWalk *walk) {
    char *name = walk->rest + strspn(walk->rest, "/"), *end = walk->done + walk->length;
    size_t length = strcspn(name, "/");
    if (walk->length - walk->root_length + 1 + length > MAX_PATH_BYTES - 1)
        return refuse_long(walk);
    sprintf(end, "/%.*s", (int)length, name);
    memmove(walk->rest, name + length, strlen(name + length) + 1);
    if (strcmp(end, "/..") == 0) {
        if (walk->length == walk->root_length)
            return refuse_outside(walk);
        walk->length = (size_t)((char *)memrchr(walk->done, '/', walk->length) - walk->done);
    } else if (length > 0 && strcmp(end, "/.") != 0) {
        char target[PATH_MAX] = "";
        if (readlink(walk->done, target, sizeof target - 1) > 0)
            return follow(walk, target);
        walk->length += 1 + length;
    }
    return PENCIL_OK;
}

pencil_status path_resolve(const char *root, const char *path, char resolved[MAX_PATH_BYTES]) {
    if (!root[0])
        return REFUSE(PENCIL_PATH_FORBIDDEN, "path",
                      "the service was started without --data-dir, so it loads and saves nothing");
    PathWalk walk = {.path = path};
    if (path[0] == '/')
        return refuse_outside(&walk);
    if (strlen(path) >= MAX_PATH_BYTES)
        return refuse_long(&walk);
    snprintf(walk.done, sizeof walk.done, "%s", root);
    snprintf(walk.rest, sizeof walk.rest, "%s", path);
    walk.length = walk.root_length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    while (walk.rest[0])
        TRY(take_step(&walk));
    if (walk.length == walk.root_length || path[strlen(path) - 1] == '/')
        return FAIL_PARAM("path", "%.200s is a folder; name a file", path);
    snprintf(resolved, MAX_PATH_BYTES, "%.*s", (int)(walk.length - walk.root_length - 1),
             walk.done + walk.root_length + 1);
    return PENCIL_OK;
}
