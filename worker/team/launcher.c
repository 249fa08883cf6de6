#include "launcher.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The variable's value, or -1. */
static int count_in(const char *variable) {
    const char *text = getenv(variable);
    if (!text)
        return -1;
    char *end;
    long value = strtol(text, &end, 10);
    return end == text || *end != '\0' || value < 0 || value > INT_MAX ? -1 : (int)value;
}

/* Slurm lists the tasks of every node: "4(x2),3" is four on each of two, and three on the next. */
static int slurm_tasks_here(const char *variable) {
    char *next = getenv(variable);
    for (long node = count_in("SLURM_NODEID"); next && node >= 0;) {
        long tasks = strtol(next, &next, 10);
        node -= strncmp(next, "(x", 2) == 0 ? strtol(next + 2, &next, 10) : 1;
        if (node < 0)
            return tasks > INT_MAX ? -1 : (int)tasks;
        next = strchr(next, ',');
        next = next ? next + 1 : NULL;
    }
    return -1;
}

/* In both tables Slurm comes last: an mpirun in a job starts its daemons with srun, and their ranks
   inherit Slurm's description of the daemons. */
static const char *const RANK_COUNTS[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                          "SLURM_STEP_NUM_TASKS"};

static const struct {
    const char *rank, *ranks;
    int (*read_ranks)(const char *variable);
} PLACES[] = {
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", count_in},
    {"MPI_LOCALRANKID", "MPI_LOCALNRANKS", count_in}, /* MPICH's Hydra */
    {"PMI_LOCAL_RANK", "PMI_LOCAL_SIZE", count_in},   /* Cray */
    {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE", slurm_tasks_here},
};

Launch launch_from_environment(void) {
    Launch launch = {0};
    for (size_t i = 0; i < sizeof RANK_COUNTS / sizeof *RANK_COUNTS && !launch.variable; i++)
        if (count_in(RANK_COUNTS[i]) > 0)
            launch = (Launch){.variable = RANK_COUNTS[i], .ranks = count_in(RANK_COUNTS[i])};
    for (size_t i = 0; i < sizeof PLACES / sizeof *PLACES && launch.host_ranks == 0; i++) {
        int rank = count_in(PLACES[i].rank), ranks = PLACES[i].read_ranks(PLACES[i].ranks);
        if (rank >= 0 && rank < ranks) {
            launch.host_rank = rank;
            launch.host_ranks = ranks;
        }
    }
    return launch;
}
