/* The rules of resample. It works along one axis at a time, and there each new
   point, or each new Fourier mode, is a weighted sum of two old ones. */
#ifndef PENCIL_RESAMPLE_H
#define PENCIL_RESAMPLE_H

#include "pencil_types.h"

/* constant + the sum of weight * old[index]. A tap of weight 0 adds nothing, not even a NaN. */
typedef struct {
    int64_t index[2];
    double weight[2], constant;
} Taps;

/* One axis, from `old_points` to `points`. */
typedef struct {
    const pencil_resample_options *options;
    int dim;
    int64_t old_points, points;
} Resampling;

/* The result has `gdims`, on a grid that is otherwise like the input's. `called` names the input in
   a message. */
pencil_status resample_result(const pencil_description *from, const char *called,
                              const int64_t gdims[3], const pencil_resample_options *options,
                              pencil_description *result);

pencil_grid_settings grid_resized(pencil_grid_settings grid, int dim, int64_t points);
bool resampling_changes(const Resampling *axis);

/* The axes that change, and their number. Those that grow come last, so that no field on the way is
   larger than both the input and the result. */
int resampling_order(const Resampling axes[3], int order[3]);

/* Where a new point lies, as a fractional index of the old ones. */
double resampling_position(const Resampling *axis, int64_t point);

Taps linear_taps(const Resampling *axis, int64_t point);

/* For unscaled transforms there and back. With `is_halved` they hold the modes from 0 up only. */
Taps spectral_taps(const Resampling *axis, bool is_halved, int64_t mode);

#endif
