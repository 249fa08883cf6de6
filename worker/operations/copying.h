#ifndef PENCIL_COPYING_H
#define PENCIL_COPYING_H

#include "operations/copy.h"
#include "pencil.h"

/* Collective. What pencil_copy() and pencil_copy_slice() both come to. */
pencil_status field_copy(const pencil_field *from, pencil_field *to, Copy copy,
                         pencil_stream stream);

#endif
