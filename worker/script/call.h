/* The way of every operation: it is prepared once, and then it runs.

   A call opens with one vote, which shows that the arguments are good, that all ranks ask the same,
   and that all have its script ready. If so, the script runs at once, and a second vote closes the
   call. Otherwise the script is first written, agreed on and given its memory, and then kept. So
   all that can be refused is refused before anything is written.

   In the libraries the ranks then have an agreement, and repeat the call with neither vote. That
   needs a script that meets only neighbours, and that suits whatever a rank may pass next: so the
   call must take any memory, or its fields must be the same created ones. */
#ifndef PENCIL_CALL_H
#define PENCIL_CALL_H

#include "prepared.h"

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
    /* It only moves data, by steps that no rank's memory or margins can change. */
    bool takes_any_memory;
    bool is_once; /* do not keep the script */
    pencil_stream stream;
} Call;

/* Collective. Fills in the context's report. Checks go before it, through team_object(). */
pencil_status perform(const Call *call);

#endif
