/* Reads the attributes of a dataset or group. */
#ifndef PENCIL_HDF5_ATTRIBUTES_H
#define PENCIL_HDF5_ATTRIBUTES_H

#include "driver.h"

/* False unless the attribute is one number. */
bool attribute_number(hid_t object, const char *name, double *value);

/* Empty unless it is one text. */
Phrase attribute_text(hid_t object, const char *name);

#endif
