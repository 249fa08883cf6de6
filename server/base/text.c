#include "base/text.h"

#include "base/integers.h"
#include "base/names.h"
#include "base/problem.h"

#include <stdlib.h>
#include <string.h>

const char *closest_word(const char *typed, const char *const words[]) {
    const char *closest = NULL;
    int64_t tolerated = min64(3, (int64_t)(strlen(typed) + 1) / 3);
    for (int i = 0; words[i]; i++) {
        int64_t distance = edit_distance(typed, words[i]);
        if (distance <= tolerated) {
            closest = words[i];
            tolerated = distance - 1;
        }
    }
    return closest;
}

char *make_printable(char *text) {
    for (char *c = text; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    return text;
}

json_t *foreign_text_json(const char *text) {
    json_t *string = json_string(text);
    if (string)
        return string;
    char *copy = strdup(text);
    string = copy ? json_string(make_printable(copy)) : NULL;
    free(copy);
    return string;
}

pencil_status text_print(Printer print, const void *subject, char **text) {
    size_t length;
    FILE *out = open_memstream(text, &length);
    if (!out)
        return FAIL_ALLOCATION("the reply");
    pencil_status status = print(out, subject);
    bool incomplete = ferror(out);
    if ((fclose(out) != 0 || incomplete || !*text) && status == PENCIL_OK)
        status = FAIL_ALLOCATION("the reply");
    if (status != PENCIL_OK)
        free(*text);
    return status;
}
