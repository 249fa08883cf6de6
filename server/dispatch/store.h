/* Creates and deletes grids and fields, keeping the catalogs in step with the ranks. For the main
   thread. A failure leaves both as they were. */
#ifndef PENCILD_STORE_H
#define PENCILD_STORE_H

#include "dispatch/dispatcher.h"

/* Takes resolved settings. A grid of that name with the same ones is no failure. `key` is where the
   name came from. */
pencil_status store_put_grid(Dispatcher *dispatcher, const char *key, Grid *grid, bool *created);
pencil_status store_delete_grid(Dispatcher *dispatcher, const char *name);

/* Takes the names of the field and its grid, and its settings; fills in the rest. */
pencil_status store_put_field(Dispatcher *dispatcher, Field *field, bool *created);
pencil_status store_delete_field(Dispatcher *dispatcher, const char *name);

/* A field that the ranks may hold, but that has no name yet; perhaps with a grid in the same state.
   Clients see neither until it is published. */
typedef struct {
    Field field;
    bool allocated, has_own_grid;
} Draft;

/* Checks the settings, and gives the draft an id. The ranks do not hear of it. */
pencil_status draft_on_grid(Dispatcher *dispatcher, const Name *name, const Grid *grid,
                            const pencil_field_settings *settings, Draft *draft);

/* The same on the grid that has the field's name, which is made with default settings if there is
   none, and must otherwise have these gdims. */
pencil_status draft_with_grid(Dispatcher *dispatcher, const Name *name, const int64_t gdims[3],
                              const pencil_field_settings *settings, Draft *draft);

/* The same on a grid with a free name and resolved settings, which is made for it. */
pencil_status draft_with_new_grid(Dispatcher *dispatcher, const Name *name, const Grid *grid,
                                  const pencil_field_settings *settings, Draft *draft);

/* One laid out like `field`, which must be on the grid of that name unless that is empty. */
pencil_status draft_second_copy(Dispatcher *dispatcher, const Field *field, const Name *grid,
                                Draft *draft);

/* Runs a command whose `out` is the draft, which the ranks create first. */
pencil_status draft_run(Dispatcher *dispatcher, Draft *draft, Command *command,
                        CommandResult *result);

/* Creates it, all zero. */
pencil_status draft_allocate(Dispatcher *dispatcher, Draft *draft);

/* Gives it its name, deleting a field that had it. The draft is then empty. */
pencil_status draft_publish(Dispatcher *dispatcher, Draft *draft);

/* Gives its contents to the field that it is a second copy of, as COMMAND_ADOPT does. */
pencil_status draft_adopt(Dispatcher *dispatcher, Draft *draft, const Field *field, int rank);

/* Releases what the ranks still hold of it. Accepts an empty one, and keeps the latest failure. */
void draft_discard(Dispatcher *dispatcher, Draft *draft);

/* The whole life of a draft that one command fills: runs, publishes on success, and discards. */
pencil_status draft_produce(Dispatcher *dispatcher, Draft *draft, Command *command,
                            CommandResult *result);

#endif
