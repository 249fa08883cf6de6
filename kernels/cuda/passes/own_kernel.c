#include "own_kernel.h"

#include "base/failure.h"
#include "cuda/expression/compiler.h"
#include "dynamic_library.h"
#include "source.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define FOR_EACH_DRIVER_CALL(X)                                                                    \
    X(cuGetErrorName)                                                                              \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleGetFunction)                                                                         \
    X(cuModuleUnload)                                                                              \
    X(cuFuncSetAttribute)                                                                          \
    X(cuLaunchKernel)

static struct {
#define MEMBER(name) __typeof__(name) *(name);
    FOR_EACH_DRIVER_CALL(MEMBER)
#undef MEMBER
} driver;

/* The latest that were compiled. Operations and layouts have many passes in common. */
enum { KEPT_IMAGES = 64 };
static struct Image {
    char *source, *code;
    int architecture;
} images[KEPT_IMAGES];
static int64_t compiled;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static pencil_status driver_status(CUresult result, const char *call) {
    if (result == CUDA_SUCCESS)
        return PENCIL_OK;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return FAIL_NO_MEMORY("a transform's kernel", -1, -1);
    const char *name = NULL;
    (void)driver.cuGetErrorName(result, &name);
    return FAIL(PENCIL_CUDA_ERROR, "%s failed: %s", call, name ? name : "an unknown error");
}

#define DRIVER_STATUS(name, ...) driver_status(driver.name(__VA_ARGS__), #name)

/* These two need the lock. The second leaves the oldest in `image`. */
static const struct Image *find_image(const struct Image *wanted) {
    for (const struct Image *image = images; image < images + KEPT_IMAGES; image++)
        if (image->architecture == wanted->architecture &&
            strcmp(image->source, wanted->source) == 0)
            return image;
    return NULL;
}

static const struct Image *keep_image(struct Image *image) {
    struct Image *kept = &images[compiled++ % KEPT_IMAGES], oldest = *kept;
    *kept = *image;
    *image = oldest;
    return kept;
}

static void *compile_image(void *wanted) {
    struct Image *image = wanted;
    return compiler_run(image->source, image->architecture, &image->code) == PENCIL_OK ? image
                                                                                       : NULL;
}

void own_kernels_compile(const Tiling *const *tilings, int count, int architecture) {
    struct Image wanted[MOST_OWN_KERNELS] = {0};
    pthread_t threads[MOST_OWN_KERNELS];
    bool is_started[MOST_OWN_KERNELS];
    pthread_mutex_lock(&lock);
    for (int i = 0; i < count; i++) {
        wanted[i].architecture = architecture;
        bool is_new =
            tiling_source(tilings[i], &wanted[i].source) == PENCIL_OK && !find_image(&wanted[i]);
        for (int earlier = 0; earlier < i && is_new; earlier++)
            is_new = !is_started[earlier] || strcmp(wanted[earlier].source, wanted[i].source) != 0;
        is_started[i] = is_new && pthread_create(&threads[i], NULL, compile_image, &wanted[i]) == 0;
    }
    for (int i = 0; i < count; i++) {
        void *done = NULL;
        if (is_started[i] && pthread_join(threads[i], &done) == 0 && done)
            keep_image(done);
        free(wanted[i].source);
        free(wanted[i].code);
    }
    pthread_mutex_unlock(&lock);
}

static pencil_status load_module(struct Image *wanted, CUmodule *module) {
#define SYMBOL(name) {#name, &driver.name},
    const Symbol symbols[] = {FOR_EACH_DRIVER_CALL(SYMBOL){0}};
#undef SYMBOL
    TRY(driver.cuLaunchKernel ? PENCIL_OK : load_library("libcuda.so.1", NULL, symbols));
    const struct Image *image = find_image(wanted);
    if (!image) {
        TRY(compiler_run(wanted->source, wanted->architecture, &wanted->code));
        image = keep_image(wanted);
    }
    return DRIVER_STATUS(cuModuleLoadData, module, image->code);
}

pencil_status own_kernel_open(const Tiling *tiling, int architecture, OwnKernel *kernel) {
    struct Image image = {.architecture = architecture};
    pencil_status status = tiling_source(tiling, &image.source);
    pthread_mutex_lock(&lock);
    status = status == PENCIL_OK ? load_module(&image, &kernel->module) : status;
    pthread_mutex_unlock(&lock);
    free(image.source);
    free(image.code);
    TRY(status);
    TRY(DRIVER_STATUS(cuModuleGetFunction, &kernel->function, kernel->module, "line_pass"));
    TRY(DRIVER_STATUS(cuFuncSetAttribute, kernel->function,
                      CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, tiling->shared_percent));
    return DRIVER_STATUS(cuFuncSetAttribute, kernel->function,
                         CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)tiling->tile_bytes);
}

void own_kernel_close(OwnKernel *kernel) {
    if (kernel->module)
        (void)driver.cuModuleUnload(kernel->module);
}

pencil_status own_kernel_launch(const OwnKernel *kernel, const Tiling *tiling, Stream stream,
                                TileTask *task) {
    void *arguments[] = {task};
    return DRIVER_STATUS(cuLaunchKernel, kernel->function, task->blocks[0] * task->blocks[1],
                         (unsigned)max64(1, tiling->block.strands.count), 1,
                         (unsigned)tiling->block.threads, 1, 1, (unsigned)tiling->tile_bytes,
                         (CUstream)stream, arguments, NULL);
}
