#include "request/parsing.h"

#include "base/integers.h"
#include "base/phrase.h"
#include "request/document.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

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

static pencil_status refuse_syntax(const char *bytes, size_t length, const json_error_t *error) {
    size_t end = (size_t)min64(error->position, (int64_t)length);
    if (json_error_code(error) == json_error_duplicate_key)
        return refuse_repeated_key(bytes, end);
    return REFUSE(INVALID_JSON, "", "the body is not JSON: at line %d, column %d, %s%s",
                  error->line, error->column, error->text, advice_for(bytes, length, end));
}

/* jansson refuses an integer beyond 2^63 - 1, and JavaScript writes all numbers below 1e21 as
   integers. One that a u64 holds becomes a literal, to keep every digit, and any other a real. */
static char *copy_number(char *out, const char *number, size_t length) {
    const char *digits = number + (*number == '-');
    errno = 0;
    if (*digits != '0' && digits + strspn(digits, "0123456789") == number + length)
        (void)strtoll(number, NULL, 10);
    if (errno != ERANGE)
        return mempcpy(out, number, length);
    errno = 0;
    bool is_u64 = digits == number && strtoull(number, NULL, 10) && errno == 0;
    return stpcpy(mempcpy(stpcpy(out, is_u64 ? "\"\\u0000" : ""), number, length),
                  is_u64 ? "\"" : "e0");
}

/* Copies the text with numbers that jansson takes, which makes it at most half as long again. No
   client's string may have a NUL, which marks a literal. */
static pencil_status copy_for_jansson(const char *text, const char *end, char **out) {
    const char *string = text, *key = "";
    int depth = 0;
    for (bool is_quoted = false; text < end;) {
        size_t length = 1 + (is_quoted && *text == '\\' && text + 1 < end);
        if (is_quoted && strncmp(text, "\\u0000", 6) == 0) {
            Phrase name = phrase_of("%.*s", (int)strcspn(key, "\""), key);
            return FAIL_PARAM(name.text, "%.64s has the character \\u0000; remove it",
                              name.text[0] ? name.text : "the body");
        }
        if (*text == '"' && (is_quoted = !is_quoted))
            string = text + 1;
        depth += is_quoted ? 0 : is_one_of(*text, "[{") - is_one_of(*text, "]}");
        if (!is_quoted && depth == 1 && *text == ':')
            key = string;
        if (!is_quoted && is_one_of(*text, "-0123456789")) {
            length = strspn(text, "0123456789+-.eE");
            *out = copy_number(*out, text, length);
        } else {
            *out = mempcpy(*out, text, length);
        }
        text += length;
    }
    return PENCIL_OK;
}

static pencil_status parse_value(const char *bytes, size_t length, json_t **value) {
    char *text = malloc(3 * length + 2);
    if (!text)
        return FAIL_ALLOCATION("the request");
    *(char *)mempcpy(text, bytes, length) = '\0';
    char *copy = text + length + 1, *end = copy;
    pencil_status status = copy_for_jansson(text, text + length, &end);
    json_error_t error;
    if (status == PENCIL_OK)
        *value = json_loadb(copy, (size_t)(end - copy),
                            JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (document_lacked_memory())
        status = FAIL_ALLOCATION("the request");
    else if (status == PENCIL_OK && !*value)
        status = refuse_syntax(copy, (size_t)(end - copy), &error);
    free(text);
    return status;
}

pencil_status parse_object(const char *bytes, size_t length, json_t **object) {
    if (length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0) {
        bytes += 3;
        length -= 3;
    }
    *object = NULL;
    bool is_blank = run_start(bytes, length, " \t\r\n") == 0;
    json_auto_t *value = NULL;
    TRY(parse_value(is_blank ? "{}" : bytes, is_blank ? 2 : length, &value));
    if (!json_is_object(value))
        return FAIL(PENCIL_INVALID, "the body must be a JSON object, as in {\"key\": value}");
    *object = json_incref(value);
    return PENCIL_OK;
}
