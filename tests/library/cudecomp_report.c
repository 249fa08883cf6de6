/* The performance report, as rank 0 prints it. */
#include "cudecomp_tests.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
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

static void capture_report(char text[ROOM]) {
    cudecompHandle_t handle;
    cudecompGridDesc_t grid;
    cudecompGridDescConfig_t config = small_config();
    config.transpose_comm_backend = CUDECOMP_TRANSPOSE_COMM_DIRECT;
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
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
    OK(cudecompFinalize(handle));
}

#define TIMES "( +[0-9]+\\.[0-9]{3}){3} +"

void the_report_names_each_kind_of_call(void) {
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
