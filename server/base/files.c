#include "base/files.h"

#include "base/failure.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_FILE = 1 << 20 };

static pencil_status fail_file(const char *option, const char *action, const char *path) {
    return FAIL(PENCIL_SYSTEM_ERROR, "%s: cannot %s %s: %m", option, action, path);
}

/* By its byte-order mark, or the zeros between its first characters. */
static bool is_utf16(const char *bytes) {
    return memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0 ||
           (bytes[0] && !bytes[1] && bytes[2]) || (!bytes[0] && bytes[1]);
}

pencil_status file_read(const char *option, const char *path, char **text) {
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_file(option, "read", path);
    char *bytes = calloc(1, LARGEST_FILE + 1);
    bool failed = !bytes || (fread(bytes, 1, LARGEST_FILE, file) < LARGEST_FILE && ferror(file));
    pencil_status status = failed ? fail_file(option, "read", path) : PENCIL_OK;
    fclose(file);
    if (!failed && is_utf16(bytes))
        status =
            FAIL(PENCIL_INVALID, "%s: %s is in UTF-16, as PowerShell's > writes; save it as UTF-8",
                 option, path);
    if (status != PENCIL_OK)
        free(bytes);
    else
        *text = bytes;
    return status;
}

pencil_status file_replace(const char *option, const char *path, const char *line) {
    char temporary[PATH_MAX];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int file = mkstemp(temporary);
    if (file < 0)
        return fail_file(option, "write", path);
    bool written = dprintf(file, "%s\n", line) > 0;
    if (close(file) == 0 && written && rename(temporary, path) == 0)
        return PENCIL_OK;
    pencil_status status = fail_file(option, "write", path);
    unlink(temporary);
    return status;
}
