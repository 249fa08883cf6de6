/* Banded solves on the host. */
#include "solve.h"

#include "arithmetic/banded/line.h"
#include "base/failure.h"
#include "host/host.h"

ALWAYS_INLINE void join_lines(SystemShape shape, const BandedTask *task) {
    for (int64_t line = 0, lines = line_count(task); line < lines; line++) {
        LinePlace place = line_place(task, line);
        line_join(shape, &task->system, line_square(shape, &task->system, place), task->pieces,
                  line_numbers(&task->ends, place), line_numbers(&task->starts, place));
    }
}

pencil_status host_solve_lines(UNUSED Stream stream, const BandedTask *given) {
    static void (*const SWEEPS[])(const BandedTask *) = {
        [SIMD_PORTABLE] = portable_sweep_lines,
#ifdef __x86_64__
        [SIMD_AVX2] = avx2_sweep_lines,
        [SIMD_AVX512] = avx512_sweep_lines,
#endif
    };
    if (given->phase != BANDED_JOIN) {
        SimdLevel simd;
        TRY(host_choose_simd(&simd));
        SWEEPS[simd](given);
        return PENCIL_OK;
    }
#define JOIN(reach, is_periodic, lanes)                                                            \
    if (shape_is(given->system.shape, reach, is_periodic, lanes))                                  \
        join_lines((SystemShape){reach, is_periodic, lanes}, given);
    FOR_EACH_SYSTEM_SHAPE(JOIN)
    return PENCIL_OK;
}
