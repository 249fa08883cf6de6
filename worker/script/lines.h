/* Steps that work on whole lines of an axis, and bring those to their rank on the way. */
#ifndef PENCIL_SCRIPT_LINES_H
#define PENCIL_SCRIPT_LINES_H

#include "script.h"
#include "whole_lines.h"

/* Queues the work on some of this rank's lines; a run may call it for a few planes at a time. `to`
   has the same lines. They may be the very cells of the only piece, and otherwise meet no piece. */
typedef pencil_status LineFunction(const void *state, const Lines *lines, const Cells *to,
                                   Stream stream);

/* `to` has the points of `from`, and may differ in its type and in the length of the lines. It
   holds `axis` whole, or else is cut just as `from` is. The two may be one field, or overlap. */
typedef struct {
    const pencil_field *from, *to;
    int axis;
    int lane;            /* the one that is read, if `from` is a vector */
    bool writes_nothing; /* `to` is only an outline, which says who takes which lines */
    LineFunction *function;
    const void *state;
} LineStep;

/* Local. Each step reads what the one before it wrote. Steps that are given together may take turns
   plane by plane, for the sake of a CPU's cache, or to work while other planes cross the network.
 */
pencil_status script_lines(Script *script, const LineStep *steps, int count);

#endif
