/* Reads the keys of a JSON body or a query. Pure. A reader remembers its first failure, so that a
   decoder is a plain list of keys, and which keys were asked for, so that it can refuse the others
   with a suggestion. A null counts as absent. */
#ifndef PENCILD_READER_H
#define PENCILD_READER_H

#include "request/kept.h"

enum { MAX_READER_KEYS = 64 };

typedef struct {
    json_t *object;
    json_t *overrides; /* optional; its keys win, as a sweep's do */
    bool is_query;     /* values are strings, in which 1,2,3 is an array */
    Kept **kept;       /* for lists of numbers, if it reads any */
    pencil_status status;
    const char *known[MAX_READER_KEYS + 1];
    int known_count;
} Reader;

/* Leaves `out` alone where the key is absent. True if it was there and had the form. */
bool read_key(Reader *reader, const char *key, const Form *form, void *out);
void require_key(Reader *reader, const char *key, const Form *form, void *out);

/* The value as it is, borrowed from the object, or NULL. */
json_t *read_any(Reader *reader, const char *key);

/* Refuses an unknown key before anything else, since a slip explains a missing key. */
pencil_status reader_finish(Reader *reader);

#endif
