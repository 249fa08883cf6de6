/* Contexts in other threads and on parts of a job: on stand-in GPUs, or with --cuda on a real one.
 */
#include "pencil.h"
#include "stand_in_gpus.h"
#include "support.h"
#include "team/launcher.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OK(call) EXPECT((call) == PENCIL_OK)

static void use_stand_ins(const char *count) {
    if (!on_gpu)
        setenv("STAND_IN_GPUS", count, true);
}

static void *driver(const char *function) {
    void *found = dlsym(dlopen("libcuda.so.1", RTLD_NOW), function);
    EXPECT(found);
    return found;
}

static void *current_gpu(void) {
    void *context = current_stand_in;
    EXPECT(!on_gpu || ((int (*)(void **))driver("cuCtxGetCurrent"))(&context) == 0);
    return context;
}

/* A second CUDA context is as foreign to the library's streams and memory as a second GPU. */
static void take_another_gpu(void) {
    static char another;
    current_stand_in = &another;
    EXPECT(!on_gpu ||
           ((int (*)(void **, unsigned, int))driver("cuCtxCreate_v2"))(&(void *){0}, 0, 0) == 0);
}

typedef struct {
    pencil_context *context;
    bool has_another_gpu;
} Errand;

#define KEEPS_GPU(call)                                                                            \
    do {                                                                                           \
        call;                                                                                      \
        EXPECT(current_gpu() == before);                                                           \
    } while (0)

static void move_fields(pencil_grid *grid, const void *before) {
    pencil_field_settings settings = {.dtype = {PENCIL_C128, 1}};
    pencil_field *from, *to;
    KEEPS_GPU(OK(pencil_field_create(grid, &settings, &from)));
    settings.axis = 2;
    KEEPS_GPU(OK(pencil_field_create(grid, &settings, &to)));
    const pencil_pattern pattern = {.kind = PENCIL_PATTERN_INDEX};
    KEEPS_GPU(OK(pencil_fill(from, &pattern)));
    for (pencil_transpose_backend backend = 0; backend < PENCIL_TRANSPOSE_BACKEND_COUNT;
         backend++) {
        if (!on_gpu && backend >= PENCIL_TRANSPOSE_NCCL && backend <= PENCIL_TRANSPOSE_NVSHMEM_SM)
            continue;
        pencil_mismatches wrong;
        pencil_status status;
        KEEPS_GPU(OK(pencil_fill(to, &(pencil_pattern){.kind = PENCIL_PATTERN_CONSTANT})));
        KEEPS_GPU(status = pencil_transpose(from, to, backend, PENCIL_BLOCKING));
        if (status == PENCIL_UNAVAILABLE)
            continue;
        snprintf(scene, sizeof scene, "backend %d: %.150s", backend, pencil_last_error()->message);
        OK(status);
        KEEPS_GPU(OK(pencil_verify(to, &pattern, &wrong)));
        EXPECT(wrong.count == 0);
    }
    KEEPS_GPU(OK(pencil_fft(from, to, NULL, PENCIL_BLOCKING)));
    KEEPS_GPU(EXPECT(pencil_transpose(from, NULL, 0, PENCIL_BLOCKING) == PENCIL_INVALID));
    KEEPS_GPU(pencil_field_destroy(from));
    KEEPS_GPU(pencil_field_destroy(to));
}

static void *use_and_destroy(void *argument) {
    const Errand *errand = argument;
    pencil_context *context = errand->context;
    if (errand->has_another_gpu)
        take_another_gpu();
    const void *before = current_gpu();
    EXPECT((before != NULL) == errand->has_another_gpu);
    pencil_grid *grid;
    KEEPS_GPU(OK(pencil_grid_create(context, &(pencil_grid_settings){.gdims = {8, 9, 10}}, &grid)));
    move_fields(grid, before);
    KEEPS_GPU(pencil_grid_destroy(grid));
    void *data;
    pencil_allreduce *sum;
    KEEPS_GPU(OK(pencil_malloc(context, 4, &data)));
    KEEPS_GPU(
        OK(pencil_allreduce_create(context, (pencil_dtype){PENCIL_I32, 1}, PENCIL_SUM, 1, &sum)));
    KEEPS_GPU(OK(pencil_allreduce_run(sum, data, PENCIL_BLOCKING)));
    KEEPS_GPU(pencil_allreduce_destroy(sum));
    KEEPS_GPU(OK(pencil_free(context, data)));
    KEEPS_GPU(OK(pencil_trim(context)));
    KEEPS_GPU(pencil_context_destroy(context));
    return NULL;
}

static void calls_work_from_any_thread_and_leave_its_gpu_alone(void) {
    use_stand_ins("1");
    for (int has_another_gpu = 0; has_another_gpu < 2; has_another_gpu++) {
        Errand errand = {.has_another_gpu = has_another_gpu};
        OK(pencil_context_create(MPI_COMM_WORLD,
                                 &(pencil_context_options){.device = PENCIL_DEVICE_CUDA},
                                 &errand.context));
        pthread_t thread;
        EXPECT(pthread_create(&thread, NULL, use_and_destroy, &errand) == 0);
        pthread_join(thread, NULL);
    }
}

/* On each half of the ranks. */
static void expect_share(int gpu, int sharers) {
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank / 2, world_rank, &half);
    pencil_context *context;
    pencil_context_info info;
    OK(pencil_context_create(half, NULL, &context));
    OK(pencil_context_describe(context, &info));
    char name[32];
    snprintf(name, sizeof name, "stand-in %d", gpu);
    EXPECT(strcmp(info.device_name, name) == 0);
    EXPECT(info.memory_limit <= STAND_IN_GPU_BYTES / sharers);
    EXPECT(info.memory_limit > STAND_IN_GPU_BYTES / sharers * 9 / 10);
    pencil_context_destroy(context);
    MPI_Comm_free(&half);
}

static void contexts_on_parts_of_a_node_divide_its_gpus(void) {
    if (on_gpu)
        return;
    EXPECT(world_size == 4);
    use_stand_ins("4");
    expect_share(world_rank, 1);
    use_stand_ins("3");
    expect_share(world_rank % 3, world_rank % 3 == 0 ? 2 : 1);
    use_stand_ins("1");
    expect_share(0, 4);
    setenv("STAND_IN_PEERS", "isolated", true);
    expect_share(0, 1);
    unsetenv("STAND_IN_PEERS");
}

static void expect_launch(char **variables, int ranks, int host_rank, int host_ranks) {
    extern char **environ;
    char **real = environ;
    environ = variables;
    Launch launch = launch_from_environment();
    environ = real;
    snprintf(scene, sizeof scene, "with %s", variables[0] ? variables[0] : "nothing");
    EXPECT(launch.ranks == ranks);
    EXPECT(launch.host_rank == host_rank && launch.host_ranks == host_ranks);
}

static void other_launchers_are_understood(void) {
    expect_launch((char *[]){NULL}, 0, 0, 0);
    expect_launch((char *[]){"PMI_SIZE=8", "PMI_LOCAL_RANK=3", "PMI_LOCAL_SIZE=4", NULL}, 8, 3, 4);
    expect_launch((char *[]){"PMI_SIZE=many", "PMI_LOCAL_RANK=4", "PMI_LOCAL_SIZE=4", NULL}, 0, 0,
                  0);
    const int tasks[] = {4, 4, 3, 2, 2, 0};
    for (int node = 0; node < 6; node++) {
        char id[32];
        snprintf(id, sizeof id, "SLURM_NODEID=%d", node);
        expect_launch((char *[]){id, "SLURM_STEP_NUM_TASKS=15", "SLURM_LOCALID=1",
                                 "SLURM_STEP_TASKS_PER_NODE=4(x2),3,2(x2)", NULL},
                      15, tasks[node] > 0, tasks[node]);
    }
    expect_launch((char *[]){"PMI_SIZE=8", "MPI_LOCALRANKID=2", "MPI_LOCALNRANKS=4",
                             "SLURM_STEP_NUM_TASKS=2", "SLURM_LOCALID=0", "SLURM_NODEID=1",
                             "SLURM_STEP_TASKS_PER_NODE=1(x2)", NULL},
                  8, 2, 4);
}

int main(int argc, char **argv) {
    const Test tests[] = {TEST(calls_work_from_any_thread_and_leave_its_gpu_alone),
                          TEST(contexts_on_parts_of_a_node_divide_its_gpus),
                          TEST(other_launchers_are_understood)};
    return run_tests(argc, argv, tests, sizeof tests / sizeof *tests);
}
