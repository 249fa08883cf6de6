#include "request/document.h"

#include "base/decimal.h"
#include "base/reserve.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local bool allocation_failed;

void *document_malloc(size_t bytes) {
    void *memory = reserve_malloc(bytes);
    allocation_failed = allocation_failed || !memory;
    return memory;
}

void document_watch_allocations(void) {
    json_set_alloc_funcs(document_malloc, free);
}

bool document_lacked_memory(void) {
    bool failed = allocation_failed;
    allocation_failed = false;
    return failed;
}

/* jansson's own writer knows no literals, and is slow with numbers. */
typedef struct {
    char *text;
    size_t length, room;
} Writer;

static void put(Writer *writer, const char *bytes, size_t length) {
    if (!writer->text || writer->length + length > writer->room) {
        size_t room = 2 * writer->room + length + 512;
        char *larger = allocation_failed ? NULL : document_malloc(room);
        if (!larger)
            return;
        if (writer->text)
            memcpy(larger, writer->text, writer->length);
        free(writer->text);
        *writer = (Writer){larger, writer->length, room};
    }
    memcpy(writer->text + writer->length, bytes, length);
    writer->length += length;
}

static void put_string(Writer *writer, const char *text) {
    static const char SPECIAL[] = "\"\\\b\f\n\r\t", LETTERS[] = "\"\\bfnrt";
    put(writer, "\"", 1);
    for (const char *plain = text;; text++) {
        if ((unsigned char)*text >= ' ' && *text != '"' && *text != '\\')
            continue;
        put(writer, plain, (size_t)(text - plain));
        if (*text == '\0')
            break;
        const char *special = strchr(SPECIAL, *text);
        char escape[8];
        int length = special ? snprintf(escape, sizeof escape, "\\%c", LETTERS[special - SPECIAL])
                             : snprintf(escape, sizeof escape, "\\u%04X", (unsigned char)*text);
        put(writer, escape, (size_t)length);
        plain = text + 1;
    }
    put(writer, "\"", 1);
}

static void put_scalar(Writer *writer, const json_t *value) {
    char digits[LONGEST_DECIMAL];
    const char *word = json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false";
    if (literal_text(value))
        put(writer, literal_text(value), json_string_length(value) - 1);
    else if (json_is_string(value))
        put_string(writer, json_string_value(value));
    else if (json_is_integer(value))
        put(writer, digits, (size_t)(decimal_signed(digits, json_integer_value(value)) - digits));
    else if (json_is_real(value))
        put(writer, digits, (size_t)(decimal_real(digits, json_real_value(value)) - digits));
    else
        put(writer, word, strlen(word));
}

// NOLINTNEXTLINE(misc-no-recursion): jansson's parser bounds the depth
static void put_value(Writer *writer, json_t *value) {
    if (!json_is_array(value) && !json_is_object(value)) {
        put_scalar(writer, value);
        return;
    }
    put(writer, json_is_array(value) ? "[" : "{", 1);
    for (size_t i = 0; i < json_array_size(value); i++) {
        put(writer, ",", i > 0);
        put_value(writer, json_array_get(value, i));
    }
    for (void *first = json_object_iter(value), *at = first; at;
         at = json_object_iter_next(value, at)) {
        put(writer, ",", at != first);
        put_string(writer, json_object_iter_key(at));
        put(writer, ":", 1);
        put_value(writer, json_object_iter_value(at));
    }
    put(writer, json_is_array(value) ? "]" : "}", 1);
}

char *document_text(const json_t *value) {
    Writer writer = {0};
    if (value) {
        put_value(&writer, (json_t *)value);
        put(&writer, "", 1);
    }
    if (!document_lacked_memory())
        return writer.text;
    free(writer.text);
    return NULL;
}

char *document_finish(json_t *value) {
    char *text = document_text(value);
    json_decref(value);
    return text;
}

/* A literal is a string that begins with NUL, which no client's text can: the parser refuses it. */
json_t *literal_written(size_t room, char *(*write)(char *out, const void *subject),
                        const void *subject) {
    char *marked = document_malloc(room + 1);
    if (!marked)
        return NULL;
    *marked = '\0';
    json_t *literal = json_stringn_nocheck(marked, (size_t)(write(marked + 1, subject) - marked));
    free(marked);
    return literal;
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
    char marked[32] = "";
    int length = 1 + snprintf(marked + 1, sizeof marked - 1, "%.9g", value);
    return isfinite(value) ? json_stringn_nocheck(marked, (size_t)length) : real_json(value);
}

json_t *triple_json(const int64_t triple[3]) {
    return json_pack("[III]", (json_int_t)triple[0], (json_int_t)triple[1], (json_int_t)triple[2]);
}

json_t *flags_json(const bool flags[3]) {
    return json_pack("[bbb]", flags[0], flags[1], flags[2]);
}
