/* Grids and their pencils. Any rank's geometry is a pure function of resolved settings, so every
   rank can compute every other's, and rank 0 can refuse a request before it is broadcast.
   Checks record a failure that names the setting at fault. */
#ifndef PENCIL_DECOMPOSITION_H
#define PENCIL_DECOMPOSITION_H

#include "pencil_types.h"
#include "split.h"

#define MAX_AXIS_POINTS INT32_MAX
#define MAX_FIELD_BYTES (INT64_MAX / 4) /* leaves room to add a few such sizes */
#define MAX_ROW_ALIGN 4096
#define MAX_PROCESS_GRIDS 1600 /* the most divisors that an int has */

/* Checks the settings and fills in their defaults. Zeros in pdims become the process grid whose
   largest pencil is smallest, among those with no empty pencil if there are any; then the
   squarest; then the one with fewer rows. */
pencil_status grid_resolve(pencil_grid_settings *grid, int ranks);

/* Everything below takes resolved settings. */

bool grid_equal(const pencil_grid_settings *a, const pencil_grid_settings *b);
int grid_ranks(const pencil_grid_settings *grid);

/* Every [rows, cols] with a product of `ranks`, by rising rows. Returns their number. */
int process_grids(int ranks, int pdims[MAX_PROCESS_GRIDS][2]);

void grid_coords(const pencil_grid_settings *grid, int rank, int coords[2]);

/* How the pencils of `axis` divide `dim`, and how far apart the ranks of two adjacent parts are. */
Split grid_split(const pencil_grid_settings *grid, int axis, int dim);
int grid_rank_step(const pencil_grid_settings *grid, int axis, int dim);

/* The rank `shift` pencils further along `dim`, or -1 beyond a non-periodic edge. */
int grid_neighbor(const pencil_grid_settings *grid, int rank, int axis, int dim, int64_t shift,
                  bool periodic);

bool grid_has_empty_pencil(const pencil_grid_settings *grid);
bool grid_is_even(const pencil_grid_settings *grid);

/* Owned points in the largest pencil of any axis and rank. */
int64_t grid_largest_pencil(const pencil_grid_settings *grid);

/* That over the mean: 1 for an even split. */
double grid_imbalance(const pencil_grid_settings *grid);

#endif
