/* Work on a field's Fourier modes. All functions are collective, and block. */
#ifndef PENCIL_SPECTRAL_MODES_H
#define PENCIL_SPECTRAL_MODES_H

#include "fourier.h"
#include "transform.h"

/* Writes the table entry of a global `index` along `dim`: two doubles for MODES_SUBTRACT. */
typedef void TableEntry(const void *user, int dim, int64_t index, double *entry);

/* Runs a task on the owned cells, of which it needs op, factor, and for MODES_BIN the rest. */
pencil_status field_visit_modes(const pencil_field *field, ModeTask task, TableEntry *entry,
                                const void *user);

/* A field taken to modes along every axis, and the time that has been spent on that. */
typedef struct {
    Fft fft; /* along the axes that held points, which may be none */
    pencil_field modes;
    int64_t points[3], real_nx;
    double amplitude; /* of the wave that a mode of 1 stands for */
    const double *lengths;
    pencil_laplacian laplacian;
    double ms;
} Analysis;

/* Takes lengths and laplacian, and sets the rest; `modes` is only an outline. Once all ranks have
   shown that they ask the same, it is to be closed, which puts its time in the report. */
pencil_status analysis_open(Analysis *analysis, const pencil_field *field);
pencil_status analysis_close(Analysis *analysis, pencil_status status);

/* Local. Counts the time of the step that has just ended with this status. */
pencil_status analysis_count(Analysis *analysis, pencil_status status);

/* Local. */
bool analysis_transforms(const Analysis *analysis);

/* Fills `modes` from one lane of the field; and makes a field of `modes` again, unscaled. */
pencil_status analysis_forward(Analysis *analysis, const pencil_field *field, int lane);
pencil_status analysis_back(Analysis *analysis, const pencil_field *to);

/* field_visit_modes(), with each axis's share of minus the Laplacian's eigenvalue in the tables. */
pencil_status analysis_visit(Analysis *analysis, const pencil_field *modes, ModeTask task);

pencil_status sum_over_ranks(pencil_context *context, double *values, int64_t count);

#endif
