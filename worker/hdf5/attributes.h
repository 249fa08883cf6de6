/* The attributes of an HDF5 object or a classic NetCDF variable. */
#ifndef PENCIL_HDF5_ATTRIBUTES_H
#define PENCIL_HDF5_ATTRIBUTES_H

#include "driver.h"

typedef struct {
    hid_t id;     /* or, where that is negative, */
    int variable; /* the number in a classic file; -1 for that file itself */
} Object;

/* How many numbers it has: 0 if it is absent, and -1 if it is something else. They are read only if
   there is room for them. A long double holds any integer exactly. `bytes` is set to those of one
   as it is stored. */
int object_numbers(Object object, const char *name, long double *values, int room, int *bytes);

/* One of its strings. False, and `text` is empty, if it has none such. */
bool object_text(Object object, const char *name, int index, char *text, size_t room);

/* The same for an HDF5 object's one number, or its text. */
bool attribute_number(hid_t id, const char *name, double *value);
Phrase attribute_text(hid_t id, const char *name);

/* NetCDF-4 keeps a dataset for each dimension, also where that has no values. */
bool is_bare_dimension(hid_t id);

#endif
