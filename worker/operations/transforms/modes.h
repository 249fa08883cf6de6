/* Work on a field's modes. Functions are collective, and block, unless they say otherwise. */
#ifndef PENCIL_OPERATIONS_TRANSFORMS_MODES_H
#define PENCIL_OPERATIONS_TRANSFORMS_MODES_H

#include "fourier.h"
#include "transform.h"

/* Writes the table entry of a global `index` along `dim`, of the type that the task's op takes. */
typedef void TableEntry(const void *user, int dim, int64_t index, void *entry);

/* Runs a task on the owned cells, after giving it those, its tables and its work area. */
pencil_status field_visit_modes(const pencil_field *field, ModeTask task, TableEntry *entry,
                                const void *user);

/* Local. One lane of a vector field where it lies, for field_cells() and field_visit_modes() only.
   A scalar field is its own lane 0. */
pencil_field field_lane(const pencil_field *field, int lane);

/* A field taken to modes along some axes, and the time that has been spent on that. */
typedef struct {
    Fft fft;            /* along those of them that held points, which may be none */
    pencil_field modes; /* with their basis; transforms here are unscaled */
    int64_t points[3];
    double ms;
} Analysis;

/* `kinds` is 0 for an axis to leave as it is. `modes` is only an outline at first. `asked` is a
   fingerprint of the caller's options. Once all ranks have shown that they ask the same, the
   analysis is to be closed, which puts its time in the report. */
pencil_status analysis_open(Analysis *analysis, const pencil_field *field,
                            const pencil_basis_kind kinds[3], uint64_t asked);
pencil_status analysis_close(Analysis *analysis, pencil_status status);

/* Local. Counts the time of the step that has just ended with this status. */
pencil_status analysis_count(Analysis *analysis, pencil_status status);

/* Local. */
bool analysis_transforms(const Analysis *analysis);

/* Fills `modes` from one lane of the field; and makes a field of them again, which spoils them. */
pencil_status analysis_forward(Analysis *analysis, const pencil_field *field, int lane);
pencil_status analysis_back(Analysis *analysis, const pencil_field *to);

pencil_status sum_over_ranks(pencil_context *context, double *values, int64_t count);

#endif
