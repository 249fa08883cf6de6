#include "jobs/wording.h"

#include "base/reserve.h"
#include "base/text.h"

#include <string.h>

char *wording_append(const char *object, const char *key, const char *value) {
    if (!object || !value)
        return NULL;
    size_t kept = strlen(object) - 1, room = strlen(key) + strlen(value) + sizeof ",\"\":}";
    char *text = reserve_malloc(kept + room);
    if (text)
        snprintf(mempcpy(text, object, kept), room, ",\"%s\":%s}", key, value);
    return text;
}

char *wording_warn(const char *object, const char *sentence) {
    static const char OPENING[] = "{\"warning\":\"";
    if (!object)
        return NULL;
    bool has_warning = strncmp(object, OPENING, strlen(OPENING)) == 0;
    size_t room = sizeof OPENING + strlen(sentence) + strlen(object) + 2;
    char *text = reserve_malloc(room);
    if (text)
        snprintf(text, room, "%s%s%s%s", OPENING, sentence, has_warning ? " " : "\",",
                 object + (has_warning ? strlen(OPENING) : 1));
    return text;
}

typedef struct {
    const char *op, *events;
} Remains;

/* How the events of a kind begin. Quotes inside strings are escaped, so it is found nowhere else.
 */
#define OPENING_OF(kind) "{\"event\":\"" kind "\","

/* An entry is its event, less the opening. */
static void print_entries(FILE *out, const char *events, const char *opening) {
    const char *separator = "";
    for (const char *at = events; (at = strstr(at, opening)); separator = ",") {
        at += strlen(opening);
        fprintf(out, "%s{%.*s", separator, (int)strcspn(at, "\n"), at);
    }
}

static pencil_status print_result(FILE *out, const void *subject) {
    const Remains *remains = subject;
    fputs("{\"cases\":[", out);
    print_entries(out, remains->events, OPENING_OF("case"));
    if (strcmp(remains->op, "autotune") == 0) {
        fputs("],\"skipped\":[", out);
        print_entries(out, remains->events, OPENING_OF("skipped"));
    }
    fputs("]}", out);
    return PENCIL_OK;
}

char *wording_result_so_far(const char *op, const char *events) {
    char *text;
    bool has_cases = events && strstr(events, OPENING_OF("case"));
    return has_cases && text_print(print_result, &(Remains){op, events}, &text) == PENCIL_OK ? text
                                                                                             : NULL;
}
