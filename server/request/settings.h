/* The settings of grids and fields, from and to JSON. Pure. */
#ifndef PENCILD_SETTINGS_H
#define PENCILD_SETTINGS_H

#include "request/reader.h"
#include "worker.h"

typedef struct {
    char text[4];
} OrderName;

OrderName order_name(const int order[3]);

/* Leaves the settings unresolved. */
void read_grid_settings(Reader *reader, pencil_grid_settings *grid);

/* Of resolved settings; read_grid_settings() gives them back. */
json_t *grid_settings_json(const pencil_grid_settings *grid);

/* The axis_contiguous that gives these orders: one flag where that will do, or one a pencil. */
json_t *axis_contiguous_json(const pencil_grid_settings *grid);

/* dtype, halo and padding. */
void read_cell_settings(Reader *reader, pencil_field_settings *field);

/* Those, axis, memory and row_align. */
void read_field_settings(Reader *reader, pencil_field_settings *field);
json_t *field_settings_json(const pencil_field_settings *field);

/* The members `basis`, unless all axes hold points, and `real_nx`. */
json_t *basis_json(const pencil_basis basis[3]);

/* Refuse a backend that cannot run here, giving the reason and naming `key`. */
pencil_status check_transpose_backend(const ClusterFacts *cluster, const char *key,
                                      pencil_transpose_backend backend);
pencil_status check_halo_backend(const ClusterFacts *cluster, const char *key,
                                 pencil_halo_backend backend);
pencil_status check_grid_backends(const ClusterFacts *cluster, const pencil_grid_settings *grid);

/* The same where the device's FFT library is missing. */
pencil_status check_fft_library(const ClusterFacts *cluster, const char *key);

#endif
