#ifndef PENCIL_OPERATIONS_TRANSFORMS_PRODUCT_H
#define PENCIL_OPERATIONS_TRANSFORMS_PRODUCT_H

#include "line_pass.h"
#include "script/script.h"

/* Local. Each owned cell of one lane gains the product of three entries, which are complex doubles.
 */
pencil_status script_add_product(Script *script, const pencil_field *field, int lane,
                                 TableEntry *entry, const void *user);

#endif
