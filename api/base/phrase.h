/* Parts of messages. */
#ifndef PENCIL_PHRASE_H
#define PENCIL_PHRASE_H

#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* Returned by value, and cut off where it is full. */
typedef struct {
    char text[288];
} Phrase;

Phrase phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
void phrase_append(Phrase *phrase, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* "a, b or c", from a list that ends with NULL. */
Phrase phrase_choices(const char *const words[]);

/* "[1,2,3]" */
Phrase phrase_triple(const int64_t triple[3]);

#endif
