/* Steps that take one field to another. All of it is local. */
#ifndef PENCIL_SCRIPT_FIELDS_H
#define PENCIL_SCRIPT_FIELDS_H

#include "script.h"

/* Moves all owned cells between fields of the same points and type, on any grids. */
MoveRequest redistribution(const pencil_field *from, const pencil_field *to,
                           pencil_transpose_backend backend);
pencil_status script_redistribute(Script *script, const pencil_field *from, const pencil_field *to);

/* Converts a box between fields that give every rank the same points. With a `lane` of 0 or more,
   only that one is read. */
pencil_status script_convert(Script *script, const pencil_field *from, int lane,
                             const pencil_field *to, Box box);

/* A scratch field like `from` without margins, of `dtype`, from one lane. */
pencil_status script_extract(Script *script, const pencil_field *from, int lane, pencil_dtype dtype,
                             const pencil_field **to);

/* Whether each rank has the same points of both. An axis that both hold whole may differ in size.
 */
bool fields_share_splits(const pencil_field *a, const pencil_field *b);

/* The same, and in the same order. */
bool fields_congruent(const pencil_field *a, const pencil_field *b);

/* The cells of one lane, or of all with -1. */
Cells lane_cells(const pencil_field *field, int lane, Box box);

#endif
