/* The rules of transpose. Like those of every operation they are pure, so that rank 0 refuses a
   request in the library's words, and knows a result's description before the ranks compute it.
   Grids are resolved and fields checked, unless a function says otherwise. */
#ifndef PENCIL_OPERATIONS_TRANSPOSE_H
#define PENCIL_OPERATIONS_TRANSPOSE_H

#include "pencil_types.h"

/* Leaves field_check() to callers that make a new field of `settings`. An existing field has passed
   it already, and repeating it in every call would slow small transposes. */
pencil_status transpose_result(const pencil_description *from,
                               const pencil_field_settings *settings, pencil_description *result);

#endif
