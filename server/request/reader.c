#include "request/reader.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

json_t *read_any(Reader *reader, const char *key) {
    assert(reader->known_count < MAX_READER_KEYS);
    reader->known[reader->known_count++] = key;
    json_t *value = json_object_get(reader->overrides, key);
    if (!value)
        value = json_object_get(reader->object, key);
    return json_is_null(value) ? NULL : value;
}

/* What a query's text means as JSON: a number, a boolean in any case, or a list of them. */
static json_t *interpret(const char *text) {
    Phrase list = phrase_of("[%s]", text);
    for (char *c = list.text; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    json_auto_t *array = json_loads(list.text, 0, NULL);
    return json_incref(json_array_size(array) == 1 ? json_array_get(array, 0) : array);
}

static pencil_status parse_query_value(const Form *form, const char *key, const json_t *text,
                                       void *out) {
    if (form_takes(form, text, out))
        return PENCIL_OK;
    json_auto_t *meant = json_string_length(text) > 0 ? interpret(json_string_value(text)) : NULL;
    return form_parse(form, key, meant ? meant : text, out);
}

bool read_key(Reader *reader, const char *key, const Form *form, void *out) {
    const json_t *value = read_any(reader, key);
    if (!value || reader->status != PENCIL_OK)
        return false;
    reader->status = reader->is_query ? parse_query_value(form, key, value, out)
                                      : form_parse(form, key, value, out);
    return reader->status == PENCIL_OK;
}

void require_key(Reader *reader, const char *key, const Form *form, void *out) {
    if (!read_key(reader, key, form, out) && reader->status == PENCIL_OK)
        reader->status =
            REFUSE(MISSING_KEY, key, "%s is missing; give %s", key, form_describe(form).text);
}

static bool is_known(const Reader *reader, const char *key) {
    for (int i = 0; i < reader->known_count; i++)
        if (strcmp(reader->known[i], key) == 0)
            return true;
    return false;
}

static pencil_status refuse_unknown(const Reader *reader, const char *key) {
    const char *meant = closest_word(key, reader->known);
    Phrase choices = phrase_choices(reader->known), advice = {""};
    if (meant)
        phrase_append(&advice, "did you mean \"%s\"?", meant);
    else if (reader->known_count == 0)
        phrase_append(&advice, "this request takes none");
    else if (strlen(choices.text) + 8 < sizeof advice.text)
        phrase_append(&advice, "use %s", choices.text);
    else
        phrase_append(&advice, "/v1/openapi.yaml lists the %d that this request takes",
                      reader->known_count);
    return REFUSE(UNKNOWN_KEY, key, "unknown %s \"%.64s\"; %s",
                  reader->is_query ? "query parameter" : "key", key, advice.text);
}

static pencil_status check_keys(const Reader *reader, json_t *object) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (!is_known(reader, key))
            return refuse_unknown(reader, key);
    }
    return PENCIL_OK;
}

pencil_status reader_finish(Reader *reader) {
    TRY(check_keys(reader, reader->object));
    TRY(check_keys(reader, reader->overrides));
    return reader->status;
}
