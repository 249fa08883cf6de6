/* Arrays that state their shape: which of their indices runs along which axis of a field. */
#ifndef PENCIL_INDEXING_H
#define PENCIL_INDEXING_H

#include "array.h"
#include "header.h"

/* A letter for each index, as in index_order. */
typedef struct {
    char letters[MAX_ARRAY_DIMENSIONS + 1];
} Indexing;

/* All of the array that the header describes. `gdims`, unless NULL, are the points that the
   options' slice of it should have, and decide where a vector's lanes lie if index_order does not.
   `warning` is set where that remains in doubt. */
pencil_status array_of_header(const pencil_array_options *options, const ArrayHeader *header,
                              const int64_t *gdims, Array *array, Indexing *indexing,
                              Phrase *warning);

/* Lays out what array_of_field() gave by the options' index_order, and gives its header. */
pencil_status array_take_header(const pencil_array_options *options, Array *array,
                                ArrayHeader *header);

/* The letters of that header's dimensions. */
Indexing indexing_of_saved(const pencil_array_options *options, const Array *array);

/* Refuses an array of another type or other points than `wanted`, giving both. */
pencil_status check_array_fits(const pencil_description *array, const pencil_description *wanted,
                               const Indexing *indexing);

#endif
