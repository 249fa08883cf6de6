/* `test_device` tests the host at every SIMD level that it has, `test_device cuda` the first GPU.
   A second argument picks tests by name, as in `test_device host 'copies_*'`. */
#include "fixture.h"

#include "host/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77 };

static void open_or_exit(const char *kind) {
    pencil_status status = fixture_open(kind);
    if (status == PENCIL_OK)
        return;
    bool no_gpu = status == PENCIL_UNAVAILABLE && strcmp(kind, "cuda") == 0;
    printf("%s: %s\n", no_gpu ? "Skipped" : "Failed", pencil_last_error()->message);
    exit(no_gpu ? EXIT_SKIPPED : EXIT_FAILURE);
}

/* Copies also run with the stores that large ones use. */
static int test_at(const char *level) {
    setenv("PENCIL_SIMD", level, 1);
    open_or_exit("host");
    int failures = 0;
    if (strstr(device->name, level)) {
        printf("Passes and copies on %s\n", device->name);
        failures += run_pass_tests() + run_copy_tests();
        printf("Copies on %s, all of them streaming\n", device->name);
        ((HostDevice *)device)->streaming_bytes = 0;
        failures += run_copy_tests();
    } else {
        printf("This processor has no %s\n", level);
    }
    fixture_close();
    return failures;
}

int main(int argc, char **argv) {
    const char *kind = argc > 1 ? argv[1] : "host";
    if (argc > 3 || (strcmp(kind, "host") != 0 && strcmp(kind, "cuda") != 0)) {
        fprintf(stderr, "Usage: test_device [host|cuda [TEST]]\n");
        return EXIT_FAILURE;
    }
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    open_or_exit(kind);
    printf("Testing %s\n", device->name);
    bool is_cuda = device->is_cuda;
    int failures = is_cuda ? run_copy_tests() + run_pass_tests() : 0;
    failures += run_memory_tests() + run_pattern_tests() + run_convert_tests() +
                run_reduce_tests() + run_expression_tests();
    fixture_close();
    if (!is_cuda)
        failures += test_at("portable") + test_at("avx2") + test_at("avx512");
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
