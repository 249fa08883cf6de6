/* Resampling, of a ramp and of a wave. */
#include "pencil_waves.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double complex ramp(const int64_t at[3]) {
    return (double)(at[0] + 40 * at[1] + 900 * at[2]);
}

/* At 74 cell centres along x, with `edge` beyond, and at the positions k^2 / 2 along z. */
static double complex resampled_ramp(const int64_t at[3]) {
    return fmin(36, fmax(0, (double)at[0] / 2 - 0.25)) + (double)(40 * at[1] + 450 * at[2] * at[2]);
}

/* real_wave() on 74x22x7 points, where its 6 waves along z are too many. */
static double complex resampled_wave(const int64_t at[3]) {
    (void)at;
    return 5;
}

/* And on 8x11x19 points, which hold them all. */
static double complex coarse_wave(const int64_t at[3]) {
    return 5 + 2 * cos(2 * M_PI *
                       ((double)(WAVE[0] * at[0]) / 8 + (double)(WAVE[1] * at[1]) / 11 +
                        (double)(WAVE[2] * at[2]) / 19));
}

static void expect_resampled(Formula *old, pencil_grid_settings new_grid,
                             const pencil_resample_options *options, Formula *expected) {
    char *memory = device_alloc(2L * ROOM, false);
    for (int offset = 8; offset <= ROOM; offset += ROOM - 8) { /* overlapping, then apart */
        pencil_field *from = wrap(&(pencil_description){.grid.gdims = {37, 22, 19},
                                                        .settings = {.dtype = F64, .halo = {1}}},
                                  memory);
        pencil_field *to =
            wrap(&(pencil_description){.grid = new_grid, .settings = {.dtype = F64, .axis = 2}},
                 memory + offset);
        visit(from, old, true, true);
        finish_all_streams();
        OK(pencil_resample(from, to, options));
        visit(to, expected, false, false);
        pencil_field_destroy(from);
        pencil_field_destroy(to);
    }
    device_free(memory);
}

void wrapped_fields_are_resampled(void) {
    start((pencil_context_options){0});
    const double heights[7] = {0, 0.5, 2, 4.5, 8, 12.5, 18};
    const pencil_resample_options spectral = {.method = PENCIL_RESAMPLE_SPECTRAL};
    const pencil_resample_options linear = {
        .positions[2] = heights,
        .boundary.rules[0] = {{.kind = PENCIL_BEYOND_EDGE}, {.kind = PENCIL_BEYOND_EDGE}}};
    expect_resampled(ramp, (pencil_grid_settings){.gdims = {74, 22, 7}}, &linear, resampled_ramp);
    expect_resampled(real_wave, (pencil_grid_settings){.gdims = {74, 22, 7}}, &spectral,
                     resampled_wave);
    expect_resampled(real_wave, (pencil_grid_settings){.gdims = {8, 11, 19}}, &spectral,
                     coarse_wave);
    stop();
}
