/* Work on a field's modes. All of it is local. */
#ifndef PENCIL_OPERATIONS_TRANSFORMS_MODES_H
#define PENCIL_OPERATIONS_TRANSFORMS_MODES_H

#include "fourier.h"
#include "script/totals.h"
#include "transform.h"

/* Writes the table entry of a global `index` along `dim`, of the type that the task's op takes. */
typedef void TableEntry(const void *user, int dim, int64_t index, void *entry);

/* A task on the owned cells of a field. Each run gives it those, and all its other addresses. */
typedef struct {
    ModeTask task;
    const pencil_field *field;
    const pencil_field *source; /* of MODES_GATHER */
    int lane;                   /* of both, if they are vectors */
    const Totals *totals;       /* the shells of MODES_BIN */
    const double *shift;        /* of MODES_DIVIDE */
} Visit;

pencil_status script_visit_modes(Script *script, Visit visit, TableEntry *entry, const void *user);

/* A field's modes along some axes. */
typedef struct {
    Fft fft;              /* along those of them that held points, which may be none */
    pencil_field outline; /* of one lane, with its basis; transforms here are unscaled */
    int64_t points[3];
} Modes;

/* `kinds` is 0 for an axis to leave as it is. */
Modes modes_of(const pencil_field *field, const pencil_basis_kind kinds[3]);
bool modes_need_transform(const Modes *modes);

/* Fills a scratch field from one lane; and makes a field of that again, which spoils it. */
pencil_status script_to_modes(Script *script, const Modes *modes, const pencil_field *field,
                              int lane, const pencil_field **filled);
pencil_status script_from_modes(Script *script, const Modes *modes, const pencil_field *filled,
                                const pencil_field *to);

#endif
