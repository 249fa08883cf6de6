/* The performance report, as rank 0 prints it. */
#include "cudecomp_tests.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROOM = 1 << 16 };

static void make_calls(cudecompHandle_t handle, cudecompGridDesc_t grid) {
    char *lent, *managed = device_alloc(ROOM, true);
    OK(cudecompMalloc(handle, grid, (void **)&lent, 2L * ROOM));
    for (int i = 0; i < 6; i++) {
        char *input = i < 3 ? lent : i < 5 ? lent + ROOM : managed;
        OK(cudecompTransposeXToY(handle, grid, input, lent + ROOM, NULL, CUDECOMP_DOUBLE, NULL,
                                 NULL, NULL, NULL, own_stream()));
    }
    OK(cudecompUpdateHalosZ(handle, grid, lent, NULL, CUDECOMP_FLOAT, (int32_t[]){1, 1, 1}, NULL, 1,
                            NULL, own_stream()));
    REFUSED(cudecompTransposeYToZ(handle, grid, NULL, NULL, NULL, CUDECOMP_DOUBLE, NULL, NULL, NULL,
                                  NULL, own_stream()));
    OK(cudecompFree(handle, grid, lent));
    device_free(managed);
}

static void report_on(cudecompHandle_t handle, cudecompGridDescConfig_t config, char text[ROOM]) {
    cudecompGridDesc_t grid;
    OK(cudecompGridDescCreate(handle, &grid, &config, NULL));
    make_calls(handle, grid);
    fflush(stdout);
    FILE *capture = tmpfile();
    int real = dup(STDOUT_FILENO);
    EXPECT(capture && real >= 0 && dup2(fileno(capture), STDOUT_FILENO) >= 0);
    OK(cudecompGridDescDestroy(handle, grid));
    EXPECT(dup2(real, STDOUT_FILENO) >= 0 && close(real) == 0);
    EXPECT(fseek(capture, 0, SEEK_SET) == 0);
    text[fread(text, 1, ROOM - 1, capture)] = '\0';
    fclose(capture);
}

static void capture_report(char text[ROOM]) {
    cudecompHandle_t handle;
    cudecompGridDescConfig_t config = small_config();
    config.transpose_comm_backend = CUDECOMP_TRANSPOSE_COMM_DIRECT;
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    setenv("PENCIL_BACKEND", "literal", true);
    report_on(handle, config, text);
    unsetenv("PENCIL_BACKEND");
    OK(cudecompFinalize(handle));
}

#define TIMES "( +[0-9]+\\.[0-9]{3}){3} +"

void the_report_names_each_kind_of_call(void) {
    stay_on_one_node();
    static char text[ROOM];
    capture_report(text);
    EXPECT(text[0] == '\0');
    setenv("CUDECOMP_ENABLE_PERFORMANCE_REPORT", "1", true);
    capture_report(text);
    unsetenv("CUDECOMP_ENABLE_PERFORMANCE_REPORT");
    regex_t expected;
    EXPECT(regcomp(&expected,
                   "^cudecomp .* 12 x 10 x 14 points on 2 x [0-9]+ ranks.*passes\n"
                   " +TransposeXToY +double +3" TIMES "direct +1\n"
                   " +TransposeXToY +double +2" TIMES "direct +2: it is in place\n"
                   " +TransposeXToY +double +1" TIMES "direct +2: the input is (host|managed) "
                   "memory[^\n]*\n"
                   " +UpdateHalosZ\\(y\\) +float +1" TIMES "mpi +3: this backend packs[^\n]*\n$",
                   REG_EXTENDED) == 0);
    snprintf(scene, sizeof scene, "in %.190s", text);
    EXPECT(world_rank == 0 ? regexec(&expected, text, 0, NULL, 0) == 0 : text[0] == '\0');
    regfree(&expected);
}

static void expect_transposes_by(cudecompHandle_t handle, cudecompGridDescConfig_t config,
                                 const char *backend) {
    static char text[ROOM];
    report_on(handle, config, text);
    snprintf(scene, sizeof scene, "%s in %.150s", backend, text);
    char *line = strstr(text, "TransposeXToY");
    EXPECT(world_rank > 0 || (line && strstr(strtok(line, "\n"), backend)));
}

static cudecompGridDescConfig_t tuned_among(cudecompHandle_t handle, const char *backends,
                                            int given) {
    cudecompGridDesc_t grid;
    cudecompGridDescConfig_t config = small_config();
    cudecompGridDescAutotuneOptions_t options;
    OK(cudecompGridDescAutotuneOptionsSetDefaults(&options));
    options.autotune_transpose_backend = options.disable_nvshmem_backends = true;
    options.n_warmup_trials = 0;
    options.n_trials = 1;
    config.transpose_comm_backend = given;
    setenv("CUDECOMP_AUTOTUNE_TRANSPOSE_BACKENDS", backends, true);
    OK(cudecompGridDescCreate(handle, &grid, &config, &options));
    unsetenv("CUDECOMP_AUTOTUNE_TRANSPOSE_BACKENDS");
    return config;
}

void a_tuned_number_is_cudecomps_and_runs_as_tuned(void) {
    stay_on_one_node();
    cudecompHandle_t handle, later;
    setenv("CUDECOMP_ENABLE_PERFORMANCE_REPORT", "1", true);
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    OK(cudecompInit(&later, MPI_COMM_WORLD));
    unsetenv("CUDECOMP_ENABLE_PERFORMANCE_REPORT");
    EXPECT(tuned_among(handle, "DIRECT", 9).transpose_comm_backend == 9);
    cudecompGridDescConfig_t config = tuned_among(handle, "DIRECT", 0);
    EXPECT(config.transpose_comm_backend == 1);
    expect_transposes_by(handle, config, " direct ");
    expect_transposes_by(later, config, " direct ");

    config = tuned_among(handle, "MPI_P2P", 0);
    EXPECT(config.transpose_comm_backend == 1);
    expect_transposes_by(handle, config, " mpi_p2p ");

    /* NCCL cannot start where ranks have no GPU of their own, so DIRECT wins and takes its number.
     */
    if (!on_gpu && !several_gpus) {
        config = tuned_among(handle, "NCCL,DIRECT", 0);
        EXPECT(config.transpose_comm_backend == CUDECOMP_TRANSPOSE_COMM_NCCL);
        expect_transposes_by(handle, config, " direct ");
    }
    OK(cudecompFinalize(handle));
    OK(cudecompFinalize(later));
}

/* CTest looks for the report in what this prints. */
void ends_without_finalizing(void) {
    static cudecompHandle_t handle;
    cudecompGridDesc_t grid;
    cudecompGridDescConfig_t config = small_config();
    setenv("CUDECOMP_ENABLE_PERFORMANCE_REPORT", "1", true);
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    OK(cudecompGridDescCreate(handle, &grid, &config, NULL));
    make_calls(handle, grid);
}
