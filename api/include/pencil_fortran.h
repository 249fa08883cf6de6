/* The C side of pencil.F90, and for its use only: pencil.h with plain arguments, so that Fortran
   mirrors no struct that may grow. Axes and indices count from 1. A logical is an int, and any but
   0 is true. Being inside the library, it can refuse on all ranks what is wrong on one. */
#ifndef PENCIL_FORTRAN_H
#define PENCIL_FORTRAN_H

#include "pencil.h"

/* Of an array whose size Fortran does not know, and of one that has gaps. */
enum { PENCIL_FORTRAN_ANY_BYTES = -1, PENCIL_FORTRAN_GAPS = -2 };

const char *pencil_fortran_message(void);

pencil_status pencil_fortran_context_create(MPI_Fint comm, int device, int use_current_gpu,
                                            int64_t memory_limit, pencil_context **context);
pencil_status pencil_fortran_context_device(const pencil_context *context, int *device);

/* `choices` are the rank order, the remainder, and the two backends. */
pencil_status pencil_fortran_grid_create(pencil_context *context, const int gdims[3],
                                         const int gdims_dist[3], const int pdims[2],
                                         const int mem_order[3][3], const int choices[4],
                                         pencil_grid **grid);

/* `info` gets lo, hi, shape and order. A `rank` of -1 is this one. */
pencil_status pencil_fortran_grid_pencil(const pencil_grid *grid, int axis, const int halo[3],
                                         const int padding[3], int rank, int info[4][3]);

pencil_status pencil_fortran_field_wrap(pencil_grid *grid, void *data, int64_t bytes, int scalar,
                                        int axis, const int halo[3], const int padding[3],
                                        pencil_field **field);

pencil_status pencil_fortran_update_halos(pencil_field *field, const int periodic[3],
                                          const int sides[3], pencil_stream stream);

/* `options` are whether each axis is transformed, the kinds, inverse, norm and real_nx. */
pencil_status pencil_fortran_fft_result(const pencil_field *from, const int options[9],
                                        pencil_grid **grid, int *axis);
pencil_status pencil_fortran_fft(const pencil_field *from, pencil_field *to, const int options[9],
                                 pencil_stream stream);

/* `stretched` is the axis of the faces, or 0; a `face_count` of -1 stands for no faces. */
pencil_status pencil_fortran_poisson(const pencil_field *from, pencil_field *to,
                                     const double lengths[3], int laplacian, const int walls[3][2],
                                     int stretched, const double *faces, int face_count,
                                     double shift, int wants_mean, double mean[2],
                                     pencil_stream stream);

/* Each band has `rows` numbers: one, or one for each point. */
pencil_status pencil_fortran_solve(const pencil_field *from, pencil_field *to, int axis,
                                   const double *bands, int rows, int band_count, int periodic,
                                   pencil_stream stream);

#endif
