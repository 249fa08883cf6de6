/* The ranks of the service. Every rank opens a worker; rank 0 then runs commands and the others
   serve them. All of MPI is behind this header. Calls belong to the thread that opened the worker
   unless they say otherwise, and failures are read with pencil_last_error(). */
#ifndef PENCIL_WORKER_H
#define PENCIL_WORKER_H

#include "command.h"

#include <limits.h>

/* Uploads and downloads pass through this much of rank 0's memory, and no more. It lies outside
   the memory limit; a GPU stages one piece besides. */
#define ARENA_BYTES ((int64_t)224 << 20)
#define MAX_PIECE_BYTES ((int64_t)32 << 20)

typedef struct Worker Worker;

typedef struct {
    pencil_device device;
    int64_t memory_limit;      /* per rank; 0: what the device has, shared among its ranks */
    int64_t max_message_bytes; /* 0: 1 GiB */
    double op_timeout;         /* seconds; see worker_open() */
    char data_dir[PATH_MAX];   /* absolute and without links, or empty */
} WorkerOptions;

/* How fast data reached a rank from another, at the start. */
typedef struct {
    int from;
    char backend[12];
    double gb_per_s;
} LinkFacts;

typedef struct {
    char host[72], device_name[96];
    int64_t pid, memory_limit;
    int link_count;
    LinkFacts links[17];
} RankFacts;

typedef struct {
    char name[16], version[96];
} LibraryVersion;

/* Fixed once the worker is open. Reasons are NULL for backends that are available. */
typedef struct {
    int ranks, nodes, ranks_per_device;
    pencil_device device;      /* CUDA or CPU */
    const char *device_reason; /* why that one */
    const char *auto_reason;   /* what `auto` uses, and why */
    bool cuda_aware_mpi;
    int64_t max_message_bytes;
    const RankFacts *workers;
    const char *transpose_unavailable[PENCIL_TRANSPOSE_BACKEND_COUNT];
    const char *halo_unavailable[PENCIL_HALO_BACKEND_COUNT];
    const char *hdf5_unavailable;
    const char *fft_library, *fft_unavailable;
    const char *expression_library, *expressions_unavailable;
    int64_t most_fields; /* that the system's limits leave room for */
    const char *most_fields_reason;
    int library_count;
    LibraryVersion libraries[8]; /* those in use, such as mpi, cuda, nccl, cufft and nvrtc */
} ClusterFacts;

/* How many of this process's descriptors the fields leave for all else. */
int64_t worker_reserved_files(void);

typedef struct {
    int64_t used;   /* by fields and snapshots */
    int64_t pooled; /* spare buffers and workspaces, given up whenever a field needs the room */
} RankMemory;

typedef struct {
    int64_t plan_hits, plan_misses, votes;
    int64_t progress; /* rises whenever the ranks get a step further */
} WorkerCounters;

/* Starts MPI, and gives this process's rank. Fails if the launcher is not this MPI's. */
pencil_status worker_start_ranks(int *rank);

/* Collective, and last. */
void worker_finish_ranks(void);

/* Collective. Rank 0's options hold for all; the other ranks pass NULL. If rank 0 passes NULL too
   (it has printed the help, or met a bad option), all ranks get PENCIL_CANCELLED.

   A rank exits if this call sticks. On several nodes, one other than 0 also exits after standing
   still for twice `op_timeout`, so rank 0 must run some command more often than that. */
pencil_status worker_open(const WorkerOptions *options, Worker **worker);

/* Collective, after COMMAND_STOP. Accepts NULL. */
void worker_close(Worker *worker);

/* Ranks other than 0: runs commands until COMMAND_STOP, asleep between them. */
pencil_status worker_serve(Worker *worker);

/* Rank 0: broadcasts the command, and does this rank's share. `result` may be NULL. */
pencil_status worker_run(Worker *worker, const Command *command, CommandResult *result);

/* The rest is for any thread of rank 0. */

const ClusterFacts *worker_cluster(const Worker *worker);
const char *worker_data_dir(const Worker *worker);
RankMemory worker_memory(const Worker *worker, int rank); /* as of the latest command */
WorkerCounters worker_counters(const Worker *worker);
uint64_t worker_field_version(Worker *worker, ObjectId id); /* as COMMAND_SNAPSHOT; 0 if gone */

/* What this process may still take of its host's memory. */
pencil_status worker_host_free_bytes(const Worker *worker, int64_t *bytes);

/* Host memory of ARENA_BYTES, pinned with CUDA, which the caller divides among its transfers. */
char *worker_arena(const Worker *worker);

/* While a command makes no progress: watches for a fifth of a second, and gives a rank that is not
   waiting for the others, or -1 if it cannot be known because it is on another node. */
int worker_stuck_rank(const Worker *worker);

#endif
