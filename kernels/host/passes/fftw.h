/* The little of FFTW 3's interface that is used, so that nothing of it is needed to build. */
#ifndef PENCIL_HOST_PASSES_FFTW_H
#define PENCIL_HOST_PASSES_FFTW_H

#include "line_pass.h"

typedef void *PlanReal(int rank, const int *n, int lines, void *in, const int *in_embed,
                       int in_stride, int in_distance, void *out, const int *out_embed,
                       int out_stride, int out_distance, unsigned flags);
typedef void Execute(void *plan, void *in, void *out);

typedef struct {
    void *(*plan_complex)(int rank, const int *n, int lines, void *in, const int *in_embed,
                          int in_stride, int in_distance, void *out, const int *out_embed,
                          int out_stride, int out_distance, int sign, unsigned flags);
    PlanReal *plan_real[2]; /* forward, inverse */
    Execute *execute_complex, *execute_real[2];
    void (*destroy)(void *plan);
    const char *version;
} Fftw;

pencil_status load_fftw(char version[32]);

const Fftw *fftw_for(bool is_double);

/* For lines of this length, whose input FFTW may spoil. */
unsigned planner_flags(const LinePass *pass, int64_t length);

/* FFTW aborts the process when an allocation fails, as under ulimit -v, so ask first. */
pencil_status check_fftw_has_room(int64_t plan_bytes);

#endif
