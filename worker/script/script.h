/* A script is an operation as a list of steps: movements, and work on one rank. Writing one is
   local and touches no field. It depends only on what all ranks have agreed on, so they all write
   the same steps, and running it leaves them nothing to choose.

   It holds no memory either. It notes what it needs of the pool's workspaces, and its fields and
   rooms are given their addresses before each run. */
#ifndef PENCIL_SCRIPT_H
#define PENCIL_SCRIPT_H

#include "movement/transfer.h"
#include "objects/field.h"

enum { MOST_INPUTS = 32 };

/* What the ranks' memory is like, with a bit for each input and bit MOST_INPUTS for the output.
   A bit is set if that holds on any rank. */
typedef struct {
    uint64_t overlaps;     /* the output */
    uint64_t is_elsewhere; /* it is not the very cells of the output */
    uint64_t is_irregular; /* it has margins, lies on the host beside a GPU, or is misaligned */
} Circumstances;

/* A side of a movement: a field, or else bare memory. */
typedef struct {
    const pencil_field *field;
    const Operand *memory;
    pencil_field *const *more; /* the `more_fields` of a request */
} Holder;

typedef struct ScriptStep {
    StepFunction *function; /* NULL in a movement */
    const void *state;
    bool is_meeting;
    Transfer transfer;
    Holder from, to;
    struct ScriptStep *next;
} ScriptStep;

typedef struct {
    pencil_context *context;
    pencil_field *inputs[MOST_INPUTS], *out; /* stand for the caller's; `out` may be NULL */
    Circumstances circumstances;
    bool is_frugal;            /* it takes no memory that would only save time */
    char backend[24];          /* for the report, unless a step names another */
    bool wants_nccl, has_nccl; /* for totals; the second is known once it is prepared */

    ScriptStep *steps, *last_step;
    int step_count;
    struct Scratch *scratch;
    struct Room *rooms;
    struct Belonging *belongings;
    Needs needs;
} Script;

/* Writing. All of it is local, and what it gives lives as long as the script. */

/* A copy of `initial`, or with NULL zeros. `release`, unless NULL, is called with it at the end. */
pencil_status script_keep(Script *script, const void *initial, int64_t bytes,
                          void (*release)(pencil_context *context, void *kept), void *pointer);
#define SCRIPT_KEEP(script, object, pointer)                                                       \
    script_keep(script, &(object), sizeof(object), NULL, pointer)

/* A field whose memory is its own from the first step that uses it to the last. */
pencil_status script_scratch(Script *script, pencil_field outline, const pencil_field **field);

/* Memory that only this rank reads, for the whole run: WORKSPACE_ROOM or WORKSPACE_PINNED_ROOM. */
pencil_status script_room(Script *script, Workspace workspace, int64_t bytes, const Operand **room);

/* Work on this rank. `from` and `to` are the scratch fields that it may use, or NULL. */
pencil_status script_work(Script *script, StepFunction *function, const void *state,
                          const pencil_field *from, const pencil_field *to);

/* A step in which ranks meet, and which therefore runs even on one that has failed. */
pencil_status script_meeting(Script *script, StepFunction *function, const void *state);

pencil_status script_move(Script *script, const MoveRequest *request, Holder from, Holder to);

/* Says that the latest step uses this field too. */
void script_use(Script *script, const pencil_field *field);

/* What holds on all ranks, of any two of the script's fields. */
bool script_is_apart(const Script *script, const pencil_field *a, const pencil_field *b);
bool script_is_same(const Script *script, const pencil_field *a, const pencil_field *b);
bool script_is_regular(const Script *script, const pencil_field *field);

static inline Operand holder_operand(Holder holder) {
    return holder.field ? field_operand(holder.field) : *holder.memory;
}

/* Once it is written. */

/* Collective. Agrees on its transfers, and finds all its memory. */
pencil_status script_prepare(Script *script, FenceKind fences);

/* Local, in its place, for a script of movements alone. The prepared one differs only in margins.
 */
void script_prepare_like(Script *script, const Script *prepared);

/* Local, before each run, and both give it its addresses. The first is alike on all ranks, and says
   whether it can run without them all. The second also whether it takes the ways it was prepared
   for. */
bool script_is_set_up(Script *script);
bool script_holds(Script *script);

/* Whether it does more than move data. */
bool script_has_work(const Script *script);

/* Whom a run meets, at most, on any rank. */
typedef enum { REACH_ITSELF, REACH_NODE, REACH_MESSAGES, REACH_ALL } Reach;
Reach script_reach(const Script *script);

/* Among the ranks that it reaches. */
void script_run(Script *script, Execution *run);

/* Local. Its work must have ended. */
void script_close(Script *script);

#endif
