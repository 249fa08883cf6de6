#include "fftw.h"

#include "base/failure.h"
#include "dynamic_library.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

typedef void Execute(void *plan, void *in, void *out);

typedef struct {
    void *(*plan_complex)(int points, void *in, void *out, int sign, unsigned flags);
    void *(*plan_real[2])(int points, void *in, void *out, unsigned flags); /* forward, inverse */
    Execute *execute_complex, *execute_real[2];
    void (*destroy)(void *plan);
    const char *version;
} Fftw;

static Fftw precisions[2]; /* single, double */

#define FFTW_SYMBOLS(prefix, fftw)                                                                 \
    (const Symbol[]) {                                                                             \
        {prefix "plan_dft_1d", &(fftw).plan_complex},                                              \
            {prefix "plan_dft_r2c_1d", &(fftw).plan_real[0]},                                      \
            {prefix "plan_dft_c2r_1d", &(fftw).plan_real[1]},                                      \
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

static char *cell_at(const TileShape *shape, char *cells, int64_t cell) {
    return cells + cell * (shape->is_double ? 16 : 8);
}

void *plan_fftw(const TileShape *shape, const Phase *phase, void *cells) {
    enum { FFTW_DESTROY_INPUT = 1, FFTW_ESTIMATE = 64, FLAGS = FFTW_DESTROY_INPUT | FFTW_ESTIMATE };
    const Fftw *fftw = &precisions[shape->is_double];
    char *from = cell_at(shape, cells, phase->start), *to = cell_at(shape, cells, phase->to);
    return phase->is_real
               ? fftw->plan_real[phase->is_backward](phase->count, from, to, FLAGS)
               : fftw->plan_complex(phase->count, from, to, phase->is_backward ? 1 : -1, FLAGS);
}

void run_fftw(const TileShape *shape, const Phase *phase, void *plan, void *cells) {
    const Fftw *fftw = &precisions[shape->is_double];
    (phase->is_real ? fftw->execute_real[phase->is_backward] : fftw->execute_complex)(
        plan, cell_at(shape, cells, phase->start), cell_at(shape, cells, phase->to));
}

void destroy_fftw(const TileShape *shape, void *plan) {
    precisions[shape->is_double].destroy(plan);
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
