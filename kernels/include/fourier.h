/* A device's kernels for transforms, and for the operations that are built on them. cuFFT, NVRTC
   and FFTW are loaded at run time, so that the program starts without them and links none. Streams
   and failures are as in device.h. The same task gives the same bits each time. */
#ifndef PENCIL_FOURIER_H
#define PENCIL_FOURIER_H

#include "banded.h"
#include "line_pass.h"
#include "tabled.h"

#ifdef __cplusplus
extern "C" {
#endif

struct FourierOps {
    const char *library;

    /* PENCIL_UNAVAILABLE with the reason, or the library's version. */
    pencil_status (*load)(char version[32]);

    /* Several at once, so that their kernels can be compiled side by side. `plans` begin as NULL,
       and are to be destroyed whatever happened, once they no longer run. */
    pencil_status (*plan_passes)(Device *device, const LinePass *passes, int count,
                                 LinePlan **plans);
    void (*destroy_pass)(LinePlan *plan); /* accepts NULL */
    pencil_status (*run_pass)(Stream stream, const LinePlan *plan, const LineRun *run);

    /* These need no library, and nor does a pass without transforms. */
    pencil_status (*interpolate)(Stream stream, const Interpolation *task);
    pencil_status (*add_product)(Stream stream, const Product *task);
    pencil_status (*solve_lines)(Stream stream, const BandedTask *task);
};

#ifdef __cplusplus
}
#endif
#endif
