#include "names.h"

#include "integers.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

const char *const AXIS_NAMES[] = {"x", "y", "z", NULL};
const char *const DEVICE_NAMES[] = {"auto", "cuda", "cpu", NULL};
const char *const MEMORY_NAMES[] = {"device", "host", NULL};
const char *const RANK_ORDER_NAMES[] = {"row", "col", NULL};
const char *const REMAINDER_NAMES[] = {"first", "last", "spread", NULL};
const char *const TRANSPOSE_BACKEND_NAMES[] = {"auto",       "mpi_p2p", "mpi_p2p_pl", "mpi_a2a",
                                               "nccl",       "nccl_pl", "nvshmem",    "nvshmem_pl",
                                               "nvshmem_sm", "direct",  NULL};
const char *const HALO_BACKEND_NAMES[] = {
    "auto", "mpi", "mpi_blocking", "nccl", "nvshmem", "nvshmem_blocking", "direct", NULL};
const char *const FORMAT_NAMES[] = {"auto", "npy", "raw", "hdf5", "fortran", NULL};
const char *const PATTERN_NAMES[] = {"index", "random", "constant", NULL};
const char *const SIDES_NAMES[] = {"both", "low", "high", NULL};
const char *const REDUCE_OP_NAMES[] = {"sum",    "prod", "min",   "max",
                                       "absmax", "mean", "norm2", NULL};
const char *const BASIS_NAMES[] = {"points", "fourier", "halved", "dct1", "dct2", "dct3",
                                   "dct4",   "dst1",    "dst2",   "dst3", "dst4", NULL};
const char *const NORM_NAMES[] = {"backward", "ortho", "forward", NULL};
const char *const WORKLOAD_NAMES[] = {"transpose", "halo", "fft", NULL};

int name_index(const char *const names[], const char *word) {
    for (int i = 0; names[i]; i++)
        if (strcasecmp(names[i], word) == 0)
            return i;
    return -1;
}

enum { LONGEST_WORD = 64 };

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
int64_t edit_distance(const char *a, const char *b) {
    int rows = (int)strnlen(a, LONGEST_WORD), columns = (int)strnlen(b, LONGEST_WORD);
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (int i = 0; i <= rows; i++)
        for (int j = 0; j <= columns; j++) {
            int64_t best = i + j;
            if (i > 0 && j > 0)
                best = min64(min64(cost[i - 1][j], cost[i][j - 1]) + 1,
                             cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = min64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    return cost[rows][columns];
}
