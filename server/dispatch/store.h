/* Creates and deletes grids and fields, keeping the catalogs in step with the ranks. For the main
   thread. A failure leaves both as they were. */
#ifndef PENCILD_STORE_H
#define PENCILD_STORE_H

#include "dispatch/dispatcher.h"

/* Takes resolved settings. A grid of that name with the same ones is no failure. `key` is where the
   name came from. */
pencil_status store_put_grid(Dispatcher *dispatcher, const char *key, Grid *grid, bool *created);
pencil_status store_delete_grid(Dispatcher *dispatcher, const char *name);

/* Takes the names of the field and its grid, and its settings; fills in the rest. A field that
   exists with the same settings only takes what is `declared`. */
pencil_status store_put_field(Dispatcher *dispatcher, Field *field, const Placement *declared,
                              bool *created);
pencil_status store_delete_field(Dispatcher *dispatcher, const char *name);

#endif
