#include "compiler.h"

#include "base/failure.h"
#include "dynamic_library.h"

#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#define HEADER(symbol, name, path)                                                                 \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection");      \
    extern const char(symbol)[] __attribute__((visibility("hidden")));
#include "kernel_headers.inc"
#undef HEADER

static const char *const HEADER_TEXTS[] = {
#define HEADER(symbol, name, path) symbol,
#include "kernel_headers.inc"
#undef HEADER
};

static const char *const HEADER_NAMES[] = {
#define HEADER(symbol, name, path) name,
#include "kernel_headers.inc"
#undef HEADER
};

#define FOR_EACH_NVRTC_CALL(X)                                                                     \
    X(nvrtcVersion)                                                                                \
    X(nvrtcGetErrorString)                                                                         \
    X(nvrtcCreateProgram)                                                                          \
    X(nvrtcDestroyProgram)                                                                         \
    X(nvrtcCompileProgram)                                                                         \
    X(nvrtcGetProgramLogSize)                                                                      \
    X(nvrtcGetProgramLog)                                                                          \
    X(nvrtcGetNumSupportedArchs)                                                                   \
    X(nvrtcGetSupportedArchs)                                                                      \
    X(nvrtcGetPTXSize)                                                                             \
    X(nvrtcGetPTX)                                                                                 \
    X(nvrtcGetCUBINSize)                                                                           \
    X(nvrtcGetCUBIN)

static struct {
#define MEMBER(name) __typeof__(name) *(name);
    FOR_EACH_NVRTC_CALL(MEMBER)
#undef MEMBER
} nvrtc;

static pencil_status nvrtc_status(nvrtcResult result, const char *call) {
    if (result == NVRTC_SUCCESS)
        return PENCIL_OK;
    if (result == NVRTC_ERROR_OUT_OF_MEMORY)
        return FAIL_NO_MEMORY("compiling an expression", -1, -1);
    return FAIL(PENCIL_CUDA_ERROR, "%s failed: %s", call, nvrtc.nvrtcGetErrorString(result));
}

#define NVRTC_STATUS(name, ...) nvrtc_status(nvrtc.name(__VA_ARGS__), #name)

pencil_status compiler_load(char version[32]) {
#define SYMBOL(name) {#name, &nvrtc.name},
    const Symbol symbols[] = {FOR_EACH_NVRTC_CALL(SYMBOL){0}};
#undef SYMBOL
    char soname[64];
    snprintf(soname, sizeof soname, "libnvrtc.so.%d", CUDA_VERSION / 1000);
    TRY(load_library(soname, PENCIL_CUDA_FOLDER, symbols));
    int major, minor;
    TRY(NVRTC_STATUS(nvrtcVersion, &major, &minor));
    snprintf(version, 32, "%d.%d", major, minor);
    /* NVRTC would look for its other half only once it compiles, and only on the library path. */
    snprintf(soname, sizeof soname, "libnvrtc-builtins.so.%s", version);
    return load_library(soname, PENCIL_CUDA_FOLDER, &(Symbol){0});
}

static pencil_status fail_with_log(nvrtcProgram program, const char *target) {
    size_t bytes;
    TRY(NVRTC_STATUS(nvrtcGetProgramLogSize, program, &bytes));
    char *log = malloc(bytes);
    if (!log)
        return FAIL_NO_MEMORY("NVRTC's log", (int64_t)bytes, -1);
    pencil_status status = NVRTC_STATUS(nvrtcGetProgramLog, program, log);
    if (status == PENCIL_OK)
        status = FAIL(PENCIL_CUDA_ERROR, "NVRTC cannot compile with %s: %s", target, log);
    free(log);
    return status;
}

/* The newest that NVRTC knows and this GPU can run; the GPU's own if there is none. */
static pencil_status find_architecture(int own, int *known) {
    int count;
    TRY(NVRTC_STATUS(nvrtcGetNumSupportedArchs, &count));
    int rising[count];
    TRY(NVRTC_STATUS(nvrtcGetSupportedArchs, rising));
    *known = own;
    for (int i = 0; i < count && rising[i] <= own; i++)
        *known = rising[i];
    return PENCIL_OK;
}

/* A GPU that is newer than NVRTC gets PTX, which its driver compiles. */
static pencil_status compile(nvrtcProgram program, int architecture, char **image) {
    int known, major, minor;
    TRY(find_architecture(architecture, &known));
    TRY(NVRTC_STATUS(nvrtcVersion, &major, &minor));
    bool as_ptx = known != architecture;
    char target[48];
    snprintf(target, sizeof target, "--gpu-architecture=%s_%d", as_ptx ? "compute" : "sm", known);
    /* Unfused, each step rounds as on the host and in NumPy. From 12.9 on NVRTC has a cache in the
       home folder, which all ranks of a cluster would use at once; before, it lacks that option. */
    const char *const options[] = {target,
                                   "--std=c++17",
                                   "--fmad=false",
                                   "--device-as-default-execution-space",
                                   "--disable-warnings",
                                   "--no-cache"};
    int count = (int)(sizeof options / sizeof *options) - (100 * major + minor < 1209);
    if (nvrtc.nvrtcCompileProgram(program, count, options) != NVRTC_SUCCESS)
        return fail_with_log(program, target);
    size_t bytes;
    TRY(as_ptx ? NVRTC_STATUS(nvrtcGetPTXSize, program, &bytes)
               : NVRTC_STATUS(nvrtcGetCUBINSize, program, &bytes));
    *image = malloc(bytes);
    if (!*image)
        return FAIL_NO_MEMORY("a compiled expression", (int64_t)bytes, -1);
    return as_ptx ? NVRTC_STATUS(nvrtcGetPTX, program, *image)
                  : NVRTC_STATUS(nvrtcGetCUBIN, program, *image);
}

pencil_status compiler_run(const char *source, int architecture, char **image) {
    *image = NULL;
    TRY(compiler_load((char[32]){0}));
    nvrtcProgram program;
    TRY(NVRTC_STATUS(nvrtcCreateProgram, &program, source, "expression.cu",
                     sizeof HEADER_NAMES / sizeof *HEADER_NAMES, HEADER_TEXTS, HEADER_NAMES));
    pencil_status status = compile(program, architecture, image);
    (void)nvrtc.nvrtcDestroyProgram(&program);
    return status;
}
