/* Blocks of memory that are freed together, such as a request's arguments and the numbers that
   they point to. NULL is none. */
#ifndef PENCILD_KEPT_H
#define PENCILD_KEPT_H

#include "request/forms.h"

typedef struct Kept Kept;

/* Adds a block, and sets the pointer whose address is `pointer` to it. */
pencil_status keep_zeros(Kept **kept, size_t bytes, void *pointer);

/* The same with the doubles of a list that has been checked; NULL for an empty one. */
pencil_status keep_numbers(Kept **kept, const json_t *list, void *pointer);

void kept_free(Kept **kept);

#endif
