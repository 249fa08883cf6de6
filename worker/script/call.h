/* The way of every operation: it is prepared once, and then it runs.

   A call opens with one vote, which shows that the arguments are good, that all ranks ask the same,
   and that all have its script ready. If so, the script runs at once, and a second vote closes the
   call. Otherwise the script is first written, agreed on and given its memory, and then kept. So
   all that can be refused is refused before anything is written. */
#ifndef PENCIL_CALL_H
#define PENCIL_CALL_H

#include "script.h"

typedef struct {
    const char *name;
    pencil_context *context;
    const pencil_field *inputs[MOST_INPUTS]; /* a NULL ends them */
    pencil_field *out;                       /* may be NULL; an outline is given memory */
    const pencil_description *result;        /* whose basis `out` takes; may be NULL */
    bool zeroes_margins;                     /* of `out`, as is always done for an outline */
    bool leaves_cells;                       /* of `out` unwritten, which an outline has zeroed */

    /* Fingerprints. With the fields' descriptions, `settings` covers all that `write` reads of the
       arguments. The ranks must agree on `values` too, but another call may have others. */
    uint64_t settings, values;
    pencil_status (*write)(Script *script, void *arguments);
    void *arguments;
    bool is_once; /* do not keep the script */
    pencil_stream stream;
} Call;

/* Collective. Fills in the context's report. Checks go before it, through team_object(). */
pencil_status perform(const Call *call);

enum { KEPT_SCRIPTS = 40 };

typedef struct PreparedCache {
    struct Prepared *kept[KEPT_SCRIPTS]; /* the latest first */
    int64_t last_serial;
    _Atomic int64_t hits, misses;
} PreparedCache;

/* Local. Drops all scripts of this pencil_context. */
void forget_prepared(void *context);

#endif
