/* Small tools for the text of replies and messages. */
#ifndef PENCILD_TEXT_H
#define PENCILD_TEXT_H

#include "base/phrase.h"
#include "pencil_types.h"

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* The one of `words`, which end with NULL, that `typed` is probably a slip for; or NULL. */
const char *closest_word(const char *typed, const char *const words[]);

/* Replaces all but printable ASCII by '?', in place. */
char *make_printable(char *text);

/* A JSON string from text that a client supplied, and so may not be UTF-8. */
json_t *foreign_text_json(const char *text);

typedef pencil_status (*Printer)(FILE *out, const void *subject);

/* What `print` writes, as a string for the caller to free. */
pencil_status text_print(Printer print, const void *subject, char **text);

#endif
