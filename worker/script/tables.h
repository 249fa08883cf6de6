/* Tables are numbers that a script works out once, and keeps on the device for all its runs. */
#ifndef PENCIL_SCRIPT_TABLES_H
#define PENCIL_SCRIPT_TABLES_H

#include "script.h"

/* Local. `entries` come from script_keep(). `pointer` gets their address on the device. */
pencil_status script_table(Script *script, const void *entries, int64_t bytes, void *pointer);

#endif
