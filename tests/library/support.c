#include "support.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int world_rank, world_size;
bool on_gpu, several_gpus;
char scene[200];

void fail_all(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: rank %d expected %s %s\n", file, line, world_rank, condition, scene);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

#ifdef PENCIL_HAS_CUDA
#include <cuda_runtime.h>

static cudaStream_t stream, ordinary;
#define CUDA(call) EXPECT((call) == cudaSuccess)

static bool open_gpu(void) {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0)
        return false;
    CUDA(cudaSetDevice(world_rank % count));
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CUDA(cudaStreamCreate(&ordinary));
    return true;
}

static void pause_briefly(void *unused) {
    (void)unused;
    usleep(2000);
}
#else
static void *const stream = NULL, *const ordinary = NULL;
#define CUDA(call) (void)0

static bool open_gpu(void) {
    return false;
}
#endif

void *device_alloc(size_t bytes, bool managed) {
    (void)managed;
    void *data = on_gpu ? NULL : malloc(bytes + 1);
    if (on_gpu)
        CUDA(managed ? cudaMallocManaged(&data, bytes + 1, cudaMemAttachGlobal)
                     : cudaMalloc(&data, bytes + 1));
    EXPECT(data);
    return data;
}

void device_free(void *data) {
    if (!on_gpu)
        free(data);
    else
        CUDA(cudaFree(data));
}

void *own_stream(void) {
    return stream;
}

void upload(void *to, const void *from, size_t bytes) {
    if (on_gpu)
        CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
    else if (bytes > 0)
        memcpy(to, from, bytes);
}

void download(void *to, const void *from, size_t bytes) {
    upload(to, from, bytes);
    if (on_gpu)
        CUDA(cudaStreamSynchronize(stream));
}

void delay_stream(void) {
    if (on_gpu)
        CUDA(cudaLaunchHostFunc(stream, pause_briefly, NULL));
}

static _Atomic bool is_held;

static void await_release(void *unused) {
    (void)unused;
    while (is_held)
        usleep(1000);
}

void hold_stream(void) {
    is_held = on_gpu;
    if (is_held)
        CUDA(cudaLaunchHostFunc(stream, await_release, NULL));
    (void)await_release;
}

void release_stream(void) {
    is_held = false;
}

void *ordinary_stream(void) {
    return ordinary;
}

void copy_late(void *to, const void *from, size_t bytes, void *on_stream) {
    (void)on_stream;
    if (!on_gpu)
        memcpy(to, from, bytes);
    for (int i = 0; on_gpu && i < 10 * world_rank; i++)
        CUDA(cudaLaunchHostFunc(on_stream, pause_briefly, NULL));
    if (on_gpu)
        CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, on_stream));
}

void finish_all_streams(void) {
    if (on_gpu)
        CUDA(cudaDeviceSynchronize());
}

static bool is_listed(int argc, char **argv, const char *word) {
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], word) == 0)
            return true;
    return false;
}

static void set_number(const char *variable, int number) {
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    setenv(variable, text, true);
}

/* As SEVERAL_GPUS in harness/service.py. */
static void simulate_several_gpus(void) {
    set_number("PENCIL_NODE_ID", world_rank / 2);
    set_number("NCCL_HOSTID", world_rank);
    setenv("NCCL_SOCKET_IFNAME", "lo", false);
    setenv("PENCIL_PEERS", "remote", true);
    setenv("PENCIL_FENCES", "events", true);
    setenv("PENCIL_MEASURE_LINKS", "off", true);
    if (on_gpu)
        return;
    EXPECT(dlsym(RTLD_DEFAULT, "is_stand_in_gpu_memory"));
    set_number("STAND_IN_GPUS", world_size);
    set_number("STAND_IN_GPU_BYTES", 1 << 30);
}

void stay_on_one_node(void) {
    if (several_gpus)
        set_number("PENCIL_NODE_ID", 0);
}

int run_tests(int argc, char **argv, const Test *tests, int count) {
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    bool wants_gpu = is_listed(argc, argv, "--cuda");
    several_gpus = is_listed(argc, argv, "--several-gpus");
    if (!wants_gpu)
        setenv("CUDA_VISIBLE_DEVICES", "", true);
    on_gpu = wants_gpu && open_gpu();
    int passed = 0;
    for (int i = 0; i < count && on_gpu == wants_gpu; i++) {
        if (argc > 1 + wants_gpu + several_gpus && !is_listed(argc, argv, tests[i].name))
            continue;
        scene[0] = '\0';
        if (several_gpus)
            simulate_several_gpus();
        tests[i].run();
        MPI_Barrier(MPI_COMM_WORLD);
        passed++;
        if (world_rank == 0)
            printf("ok %s\n", tests[i].name);
    }
    if (on_gpu != wants_gpu && world_rank == 0)
        printf("skipped: there is no GPU\n");
    MPI_Finalize();
    return on_gpu != wants_gpu ? 77 : passed == 0;
}
