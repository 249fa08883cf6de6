#include "request/document.h"

#include "base/integers.h"
#include "base/reserve.h"
#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Each costs another parse. An element's lanes and a seed need no more. */
enum { MAX_HUGE_NUMBERS = 2 * PENCIL_MAX_LANES + 1 };

static _Thread_local bool allocation_failed;

static void *watched_malloc(size_t bytes) {
    void *memory = reserve_malloc(bytes);
    allocation_failed = allocation_failed || !memory;
    return memory;
}

void document_watch_allocations(void) {
    json_set_alloc_funcs(watched_malloc, free);
}

static bool take_allocation_failure(void) {
    bool failed = allocation_failed;
    allocation_failed = false;
    return failed;
}

static bool is_one_of(char c, const char *set) {
    return c != '\0' && strchr(set, c);
}

/* Where the run of characters from `set` that ends at `end` begins. */
static size_t run_start(const char *bytes, size_t end, const char *set) {
    while (end > 0 && is_one_of(bytes[end - 1], set))
        end--;
    return end;
}

static pencil_status refuse_repeated_key(const char *bytes, size_t end) {
    const char *quote = memrchr(bytes, '"', end - 1);
    char key[48];
    snprintf(key, sizeof key, "%.*s", (int)(bytes + end - quote - 2), quote + 1);
    return REFUSE(REPEATED_KEY, key, "the key \"%s\" appears twice; give it once", key);
}

/* For what Python, JavaScript and shells write, and JSON does not have. */
static const char *advice_for_token(const char *token, size_t length) {
    static const char *const ADVICE[][2] = {
        {"NaN", "; write \"nan\", with the quotes"},
        {"Infinity", "; write \"inf\" or \"-inf\", with the quotes"},
        {"True", "; write true"},
        {"False", "; write false"},
        {"None", "; write null"},
        {"/", "; JSON has no comments"},
        {"#", "; JSON has no comments"}};
    for (int i = 0; i < COUNT_OF(ADVICE); i++)
        if (length >= strlen(ADVICE[i][0]) &&
            memcmp(token, ADVICE[i][0], strlen(ADVICE[i][0])) == 0)
            return ADVICE[i][1];
    return "";
}

static const char *advice_for(const char *bytes, size_t length, size_t end) {
    if (memchr(bytes, '\0', length))
        return "; the body is binary or UTF-16, and must be UTF-8";
    if (end == 0)
        return "";
    if (bytes[end - 1] == '\'')
        return "; keys and strings take double quotes";
    size_t before = run_start(bytes, end - 1, " \t\r\n");
    if (is_one_of(bytes[end - 1], "]}") && before > 0 && bytes[before - 1] == ',')
        return "; remove the trailing comma before it";
    size_t token = run_start(bytes, end, "/#ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
    return advice_for_token(bytes + token, length - token);
}

static char *with_number_quoted(const char *bytes, size_t length, size_t end) {
    size_t start = run_start(bytes, end, "0123456789+-.eE");
    char *quoted = malloc(length + 2);
    if (!quoted)
        return NULL;
    memcpy(quoted, bytes, start);
    memcpy(quoted + start + 1, bytes + start, end - start);
    memcpy(quoted + end + 2, bytes + end, length - end);
    quoted[start] = quoted[end + 1] = '"';
    return quoted;
}

/* That is JSON, but no value may have it. */
static pencil_status refuse_nul(const char *bytes, size_t length) {
    json_t *object = json_loadb(bytes, length, JSON_ALLOW_NUL, NULL), *value;
    Phrase culprit = {""};
    const char *key;
    json_object_foreach(object, key, value) {
        char *text = json_dumps(value, JSON_ENCODE_ANY);
        if (text && strstr(text, "\\u0000") && !culprit.text[0])
            phrase_append(&culprit, "%s", key);
        free(text);
    }
    json_decref(object);
    return FAIL_PARAM(culprit.text, "%.64s has the character \\u0000; remove it",
                      culprit.text[0] ? culprit.text : "the body");
}

static pencil_status refuse_syntax(const char *bytes, size_t length, const json_error_t *error) {
    size_t end = (size_t)min64(error->position, (int64_t)length);
    if (json_error_code(error) == json_error_duplicate_key)
        return refuse_repeated_key(bytes, end);
    if (json_error_code(error) == json_error_null_character)
        return refuse_nul(bytes, length);
    if (take_allocation_failure())
        return FAIL_ALLOCATION("the request");
    return REFUSE(INVALID_JSON, "", "the body is not JSON: at line %d, column %d, %s%s",
                  error->line, error->column, error->text, advice_for(bytes, length, end));
}

static pencil_status parse_value(const char *bytes, size_t length, json_t **value) {
    char *rewritten = NULL;
    json_error_t error;
    for (int huge = 0;; huge++) {
        *value = json_loadb(bytes, length, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &error);
        if (*value || json_error_code(&error) != json_error_numeric_overflow ||
            huge == MAX_HUGE_NUMBERS)
            break;
        char *quoted = with_number_quoted(bytes, length, (size_t)error.position);
        free(rewritten);
        if (!quoted)
            return FAIL_ALLOCATION("the request");
        bytes = rewritten = quoted;
        length += 2;
    }
    pencil_status status = *value ? PENCIL_OK : refuse_syntax(bytes, length, &error);
    free(rewritten);
    return status;
}

pencil_status document_parse(const char *bytes, size_t length, json_t **object) {
    if (length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0) {
        bytes += 3;
        length -= 3;
    }
    if (run_start(bytes, length, " \t\r\n") == 0) {
        *object = json_object();
        return *object ? PENCIL_OK : FAIL_ALLOCATION("the request");
    }
    TRY(parse_value(bytes, length, object));
    bool is_damaged = take_allocation_failure();
    if (json_is_object(*object) && !is_damaged)
        return PENCIL_OK;
    json_decref(*object);
    *object = NULL;
    if (is_damaged)
        return FAIL_ALLOCATION("the request");
    return FAIL(PENCIL_INVALID, "the body must be a JSON object, as in {\"key\": value}");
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
    if (take_allocation_failure()) {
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
