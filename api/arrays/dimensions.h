/* What the names and marks of a dataset's dimensions say: which is time, which are x, y and z, and
   which holds a vector's lanes. */
#ifndef PENCIL_DIMENSIONS_H
#define PENCIL_DIMENSIONS_H

#include "indexing.h"

enum { MAX_DATASET_DIMENSIONS = 32, MAX_DIMENSION_NAME_BYTES = 128 };

/* As the file has it. */
typedef struct {
    char name[MAX_DIMENSION_NAME_BYTES]; /* or label; empty if it has neither */
    char mark;          /* 'x', 'y', 'z' or 't' if its coordinates' attributes say so, or else 0 */
    bool is_record;     /* NetCDF's leading unlimited one */
    bool has_positions; /* a coordinate variable or a dimension scale */
} Dimension;

typedef struct {
    int count;
    int64_t shape[MAX_DATASET_DIMENSIONS];
    Dimension at[MAX_DATASET_DIMENSIONS];
} Dimensions;

/* The part of a dataset that a load takes as its array: one step in time, and without dimensions of
   length 1 where there are too many. */
typedef struct {
    int dataset_dimensions, dimensions;
    int kept[MAX_ARRAY_DIMENSIONS];       /* the dataset's dimension for each index of the array */
    char roles[MAX_ARRAY_DIMENSIONS + 1]; /* of each index; see dimensions.c */
    int time;                             /* the dataset's dimension, or -1 */
    int64_t step, steps;
} Excerpt;

/* 'x', 'y', 'z', 't', 'c' for a vector's components, or 0. */
char role_of_name(const char *name);

/* Its place, or -1. */
int time_dimension(const Dimensions *dimensions);

/* `name` is the dataset's, for messages. */
pencil_status choose_excerpt(const pencil_file *file, const char *name,
                             const Dimensions *dimensions, Excerpt *excerpt);

/* The index_order that the roles give, or no letters if they say nothing. `gdims`, unless NULL, are
   the field's, and settle what is in doubt; otherwise that sets `warning`. */
pencil_status indexing_of_roles(const Excerpt *excerpt, const ArrayHeader *header,
                                const int64_t *gdims, Indexing *indexing, Phrase *warning);

#endif
