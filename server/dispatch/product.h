/* The one way in which a command's result gets a name. For the main thread. A failure leaves the
   catalogs and the fields as they were. */
#ifndef PENCILD_PRODUCT_H
#define PENCILD_PRODUCT_H

#include "dispatch/dispatcher.h"

/* How a field that has the name already takes the result. */
typedef enum {
    WRITE_DIRECTLY, /* the command writes it, having done first all that can be refused */
    WRITE_AFRESH,   /* the command fills a new field, with zero margins, which replaces it */
    WRITE_AND_ADOPT /* the same, but the new field is completed with what the command left out */
} Writing;

/* What an operation is about to make.

   An existing field of that name must have the result's points and type, and lends it its grid and
   layout; never its basis. A new one lies on `grid` if that has the result's points, and otherwise
   on a grid that is found or made: see `suffix`.

   The time, and each axis's coordinates, come from the first of these that has them: `given`; the
   inputs, along the axes whose points the result keeps; what the existing field declares. A result
   that has no inputs, or is a patch, leaves the existing field all that it has. */
typedef struct {
    pencil_description description;
    const Grid *grid;   /* may be NULL; of the description's grid only gdims is then read */
    const char *suffix; /* that grid is named after `grid` with this; if NULL, after the field */
    Placement given;    /* borrowed */
    const Slice *taken; /* of the inputs, as in placement_inherit(); NULL for all of each */
    const Field *inputs;
    int input_count;
    Writing writing;
    int adopted_rank; /* with WRITE_AND_ADOPT, as in COMMAND_ADOPT */
    bool is_laid_out; /* the description holds even for an existing field, such as the input */
    bool is_anew;     /* an existing field gives way, and lends at most its grid */
    bool is_patch;    /* some of the existing field's values survive */
    bool declares;    /* `given`, as in placement_set() */
    Name name;
} Product;

/* A fresh result that follows `input`, and takes its own layout if it replaces that. The caller
   adds the description, and keeps `input`. */
Product afresh_from(const Field *input, const Name *out);

/* Finds or drafts the field, runs the command with it as `out`, and commits. `result` and `made`
   may be NULL, and so may `command` if an existing field keeps its values. Copies of the field that
   had the name lose their coordinates: see Field. */
pencil_status produce(Dispatcher *dispatcher, const Product *product, Command *command,
                      CommandResult *result, Field *made);

/* The steps of produce(), for results that take several commands or turns. */

/* A result that clients cannot see yet. Nor can they see a grid that is made for it. */
typedef struct {
    Dispatcher *dispatcher;
    Field field;
    ObjectId replaces; /* the field that had the name when the draft was opened, or 0 */
    Writing writing;
    int adopted_rank;
    bool has_new_grid;
    ObjectId replaced_grid; /* the one that had the new grid's name, or 0 */
    bool is_held;           /* the ranks have it under an id that no name leads to */
    Placement placement;    /* the field's, once it is committed */
} Draft;

/* The ranks do not hear of it. It is to be discarded whatever happens. */
pencil_status draft_open(Dispatcher *dispatcher, const Product *product, Draft *draft);

/* The same for an array that comes from outside, into the owned cells of the field `name` or the
   whole buffer of `rank`. A new field has the array's type, and lies on the grid called `grid`, or
   if that is empty on one with the array's points. `is_anew` is as in Product. The caller then
   checks that the array fits. */
pencil_status draft_open_refill(Dispatcher *dispatcher, const Name *name, const Name *grid,
                                bool is_anew, int rank, const pencil_description *array,
                                Draft *draft);

/* Copies what `given` has over the draft's placement, as placement_set() does. */
pencil_status draft_place(Draft *draft, const Placement *given);

/* Drops the time that came with the field's older values, as a load should before it places. */
void draft_forget_time(Draft *draft);

/* The points of that field or grid. False if neither exists. With `is_anew` only `grid` counts. */
bool refill_points(Dispatcher *dispatcher, const Name *name, const Name *grid, bool is_anew,
                   int64_t gdims[3]);

/* The ranks create the field first, if they do not have it. */
pencil_status draft_run(Draft *draft, Command *command, CommandResult *result);

/* Gives it its name, unless that or its grid has changed in another turn since it was opened. */
pencil_status draft_commit(Draft *draft);

/* Releases what is left of it. Accepts one that is all zero, and keeps the latest failure. */
void draft_discard(Draft *draft);

#endif
