#include "request/document.h"

#include "base/reserve.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local bool allocation_failed;

static void *watched_malloc(size_t bytes) {
    void *memory = reserve_malloc(bytes);
    allocation_failed = allocation_failed || !memory;
    return memory;
}

void document_watch_allocations(void) {
    json_set_alloc_funcs(watched_malloc, free);
}

bool document_lacked_memory(void) {
    bool failed = allocation_failed;
    allocation_failed = false;
    return failed;
}

/* A literal is a string that begins with NUL, which no client's text can: the parser refuses it. */
static void unquote_literals(char *text) {
    static const char OPENING[] = "\"\\u0000";
    char *write = strstr(text, OPENING);
    for (const char *read = write; read;) {
        const char *digits = read + strlen(OPENING), *closing = strchr(digits, '"');
        read = strstr(closing, OPENING);
        size_t between = read ? (size_t)(read - closing - 1) : strlen(closing);
        memmove(write, digits, (size_t)(closing - digits));
        write += closing - digits;
        memmove(write, closing + 1, between);
        write += between;
    }
}

char *document_text(const json_t *value) {
    char *text = value ? json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
    if (document_lacked_memory()) {
        free(text);
        return NULL;
    }
    if (text)
        unquote_literals(text);
    return text;
}

char *document_finish(json_t *value) {
    char *text = document_text(value);
    json_decref(value);
    return text;
}

json_t *literal_json(const char *format, ...) {
    char marked[40] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(marked + 1, sizeof marked - 1, format, arguments);
    va_end(arguments);
    return json_stringn_nocheck(marked, 1 + strlen(marked + 1));
}

const char *literal_text(const json_t *value) {
    const char *text = json_string_value(value);
    return json_string_length(value) > 0 && *text == '\0' ? text + 1 : NULL;
}

json_t *real_json(double value) {
    if (isnan(value))
        return json_string("nan");
    if (isinf(value))
        return json_string(value > 0 ? "inf" : "-inf");
    return json_real(value);
}

json_t *measure_json(double value) {
    return isfinite(value) ? literal_json("%.9g", value) : real_json(value);
}

json_t *triple_json(const int64_t triple[3]) {
    return json_pack("[III]", (json_int_t)triple[0], (json_int_t)triple[1], (json_int_t)triple[2]);
}

json_t *flags_json(const bool flags[3]) {
    return json_pack("[bbb]", flags[0], flags[1], flags[2]);
}
