#include "fftw.h"

#include "base/failure.h"
#include "dynamic_library.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static Fftw precisions[2]; /* single, double */

#define FFTW_SYMBOLS(prefix, fftw)                                                                 \
    (const Symbol[]) {                                                                             \
        {prefix "plan_many_dft", &(fftw).plan_complex},                                            \
            {prefix "plan_many_dft_r2c", &(fftw).plan_real[0]},                                    \
            {prefix "plan_many_dft_c2r", &(fftw).plan_real[1]},                                    \
            {prefix "execute_dft", &(fftw).execute_complex},                                       \
            {prefix "execute_dft_r2c", &(fftw).execute_real[0]},                                   \
            {prefix "execute_dft_c2r", &(fftw).execute_real[1]},                                   \
            {prefix "destroy_plan", &(fftw).destroy}, {prefix "version", &(fftw).version}, {       \
            0                                                                                      \
        }                                                                                          \
    }

pencil_status load_fftw(char version[32]) {
    TRY(load_library("libfftw3.so.3", NULL, FFTW_SYMBOLS("fftw_", precisions[1])));
    TRY(load_library("libfftw3f.so.3", NULL, FFTW_SYMBOLS("fftwf_", precisions[0])));
    const char *number = precisions[1].version + strcspn(precisions[1].version, "0123456789");
    snprintf(version, 32, "%.*s", (int)strcspn(number, "-"), number);
    return PENCIL_OK;
}

const Fftw *fftw_for(bool is_double) {
    return &precisions[is_double];
}

unsigned planner_flags(const LinePass *pass, int64_t length) {
    enum { FFTW_MEASURE = 0, FFTW_DESTROY_INPUT = 1, FFTW_ESTIMATE = 64 };
    enum {
        FEWEST_MEASURED_POINTS = 1 << 20, /* below this, measuring takes longer than it saves */
        LONGEST_MEASURED_LINE = 4096
    };
    bool measures =
        volume(pass->from.box.count) >= FEWEST_MEASURED_POINTS && length <= LONGEST_MEASURED_LINE;
    return FFTW_DESTROY_INPUT | (measures ? FFTW_MEASURE : FFTW_ESTIMATE);
}

pencil_status check_fftw_has_room(int64_t plan_bytes) {
    enum { PLANNER_BYTES = 2 << 20 };
    int64_t bytes = plan_bytes + PLANNER_BYTES;
    void *room =
        mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return FAIL_NO_MEMORY("FFTW's tables for a line of this length", bytes, -1);
    munmap(room, (size_t)bytes);
    return PENCIL_OK;
}
