#include "path.h"

#include "base/failure.h"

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
    bool is_linked;
} PathWalk;

static pencil_status refuse_outside(const PathWalk *walk) {
    return FAIL_AS(PENCIL_PATH_FORBIDDEN, "path",
                   "%.200s leads out of --data-dir; give a path inside it", walk->path);
}

static pencil_status refuse_long(const PathWalk *walk) {
    return FAIL_PARAM("path", "%.64s... is longer than %d bytes, with its links followed",
                      walk->path, MAX_PATH_BYTES - 1);
}

/* The rest of an absolute path from the root on, which it may reach by another name; or NULL. */
static const char *below_root(const PathWalk *walk, const char *path) {
    if (walk->root_length == 0)
        return path;
    const char *found = NULL;
    for (const char *end = path; *end && !found;) {
        end = strchrnul(end + 1, '/');
        char start[PATH_MAX], real[PATH_MAX];
        snprintf(start, sizeof start, "%.*s", (int)(end - path), path);
        if (!realpath(start, real))
            return NULL;
        if (strlen(real) == walk->root_length && strncmp(real, walk->done, walk->root_length) == 0)
            found = end;
    }
    return found;
}

/* Puts a path, or a link's target, in front of what is still to be walked. */
static pencil_status follow(PathWalk *walk, const char *target) {
    if (walk->links++ > MAX_LINKS)
        return FAIL_PARAM("path", "%.200s goes through more than %d links", walk->path, MAX_LINKS);
    char real[PATH_MAX], rest[PATH_MAX];
    if (target[0] == '/') {
        const char *inside = below_root(walk, target);
        if (!inside && realpath(target, real)) /* a link outside may lead far inside */
            inside = below_root(walk, real);
        if (!inside)
            return refuse_outside(walk);
        target = inside;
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
            return walk->length == 0 ? PENCIL_OK : refuse_outside(walk);
        walk->length = (size_t)((char *)memrchr(walk->done, '/', walk->length) - walk->done);
    } else if (length > 0 && strcmp(end, "/.") != 0) {
        char target[PATH_MAX] = "";
        if (readlink(walk->done, target, sizeof target - 1) > 0) {
            walk->is_linked |= walk->rest[0] == '\0';
            return follow(walk, target);
        }
        walk->length += 1 + length;
    }
    return PENCIL_OK;
}

pencil_status path_resolve(const char *root, const char *path, ResolvedPath *resolved) {
    PathWalk walk = {.path = path};
    if (strlen(path) >= MAX_PATH_BYTES)
        return refuse_long(&walk);
    if (root)
        snprintf(walk.done, PATH_MAX, "%s", root);
    else if (path[0] != '/' && !getcwd(walk.done, MAX_PATH_BYTES))
        return FAIL(PENCIL_SYSTEM_ERROR, "cannot find the working folder: %m");
    walk.length = strcmp(walk.done, "/") == 0 ? 0 : strlen(walk.done);
    walk.root_length = root ? walk.length : 0;
    TRY(follow(&walk, path));
    while (walk.rest[0])
        TRY(take_step(&walk));
    *resolved = (ResolvedPath){.is_linked = walk.is_linked};
    if (walk.length > walk.root_length)
        memcpy(resolved->text, walk.done + walk.root_length + 1,
               walk.length - walk.root_length - 1);
    return PENCIL_OK;
}
