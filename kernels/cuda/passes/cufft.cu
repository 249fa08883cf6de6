#include "cufft.cuh"

#include "base/failure.h"
#include "dynamic_library.h"

#include <stdio.h>

namespace {

#define FOR_EACH_CUFFT_CALL(X)                                                                     \
    X(cufftGetVersion)                                                                             \
    X(cufftCreate)                                                                                 \
    X(cufftDestroy)                                                                                \
    X(cufftSetAutoAllocation)                                                                      \
    X(cufftMakePlanMany64)                                                                         \
    X(cufftSetStream)                                                                              \
    X(cufftSetWorkArea)                                                                            \
    X(cufftXtExec)

struct {
#define MEMBER(name) decltype(::name) *name;
    FOR_EACH_CUFFT_CALL(MEMBER)
#undef MEMBER
} cufft;

pencil_status cufft_status(cufftResult result, const char *call) {
    if (result == CUFFT_SUCCESS)
        return PENCIL_OK;
    (void)cudaGetLastError();
    if (result == CUFFT_ALLOC_FAILED)
        return FAIL_NO_MEMORY("a cuFFT plan", -1, -1);
    if (result == CUFFT_INVALID_SIZE)
        return FAIL_PARAM("gdims", "cuFFT cannot transform a pencil of this size; use more ranks, "
                                   "or sizes with smaller prime factors");
    return FAIL(PENCIL_CUDA_ERROR, "%s failed with cufftResult %d", call, (int)result);
}

#define CUFFT_TRY(name, ...) TRY(cufft_status(cufft.name(__VA_ARGS__), #name))

pencil_status configure(cufftHandle handle, CufftLines lines, cufftType type, int64_t *work_bytes) {
    size_t bytes = 0;
    CUFFT_TRY(cufftSetAutoAllocation, handle, 0);
    CUFFT_TRY(cufftMakePlanMany64, handle, 1, &lines.points, &lines.points, 1, lines.from_pitch,
              &lines.points, 1, lines.to_pitch, type, lines.count, &bytes);
    *work_bytes = (int64_t)bytes;
    return PENCIL_OK;
}

} // namespace

pencil_status load_cufft(char version[32]) {
#define SYMBOL(name) {#name, &cufft.name},
    const Symbol symbols[] = {FOR_EACH_CUFFT_CALL(SYMBOL){}};
#undef SYMBOL
    char soname[32];
    snprintf(soname, sizeof soname, "libcufft.so.%d", CUFFT_VER_MAJOR);
    TRY(load_library(soname, PENCIL_CUFFT_FOLDER, symbols));
    int number;
    CUFFT_TRY(cufftGetVersion, &number);
    snprintf(version, 32, "%d.%d.%d", number / 1000, number % 1000 / 100, number % 100);
    return PENCIL_OK;
}

cufftType cufft_type(bool is_double, bool is_real, bool is_inverse) {
    if (!is_real)
        return is_double ? CUFFT_Z2Z : CUFFT_C2C;
    if (is_inverse)
        return is_double ? CUFFT_Z2D : CUFFT_C2R;
    return is_double ? CUFFT_D2Z : CUFFT_R2C;
}

pencil_status cufft_plan(CufftLines lines, cufftType type, cufftHandle *handle,
                         int64_t *work_bytes) {
    CUFFT_TRY(cufftCreate, handle);
    pencil_status status = configure(*handle, lines, type, work_bytes);
    if (status != PENCIL_OK)
        cufft_destroy(*handle);
    return status;
}

void cufft_destroy(cufftHandle handle) {
    if (cufft.cufftDestroy(handle) != CUFFT_SUCCESS)
        (void)cudaGetLastError();
}

pencil_status cufft_run(cufftHandle handle, Stream stream, void *from, void *to, void *work,
                        bool is_inverse) {
    CUFFT_TRY(cufftSetStream, handle, (cudaStream_t)stream);
    if (work)
        CUFFT_TRY(cufftSetWorkArea, handle, work);
    CUFFT_TRY(cufftXtExec, handle, from, to, is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
    return PENCIL_OK;
}
