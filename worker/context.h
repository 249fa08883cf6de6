/* The engine's objects, behind the handles of pencil.h. The layers above keep their state in the
   context too, behind pointers that only they can follow; setup/ makes all of it. */
#ifndef PENCIL_CONTEXT_H
#define PENCIL_CONTEXT_H

#include "geometry/layout.h"
#include "memory/pool.h"
#include "pencil.h"

enum { MOST_NODE_LINKS = 15, MOST_LINKS = MOST_NODE_LINKS + 2 };

/* How fast data reached this rank from another, at the start. */
typedef struct {
    int from;
    const char *backend;
    double gb_per_s;
} LinkSpeed;

struct pencil_context {
    Team team;
    Device *device, *host;
    Queue queue;
    Pool pool;
    struct PreparedCache *prepared;
    struct Fences *fences;
    struct Link *links;         /* by transport */
    Stream side_stream;         /* transfers overlap the kernels on the main one */
    Event packed, moved;        /* join the two */
    struct Location *locations; /* of the peers' sources, by node rank */
    Mapping offered;            /* the caller's workspace */
    int ranks_per_device;
    int64_t max_message_bytes;
    bool maps_peers, cuda_aware_mpi, stages_mpi;
    bool checks_calls;     /* so none is agreed on, to be repeated without a vote */
    bool is_timing;        /* a workload, whose steps vote even if they were agreed on */
    bool has_several_gpus; /* on some machine */
    bool peers_are_remote; /* a link lies between this rank and others of its node */
    bool auto_reads_node, auto_prefers_nccl;
    int64_t start_timeout_ns;  /* for a library to start, or to reach a peer */
    int64_t patience_ns;       /* for another rank to make the same call */
    int64_t watch_deadline_ns; /* for a transfer to end; 0 but while the links are measured */
    LinkSpeed speeds[MOST_LINKS];
    int speed_count;

    char device_reason[480], mapping_reason[480], auto_reason[1200];
    uint64_t seeds_used; /* by benchmarks */
    bool times_streams;
    pencil_report report;
    pencil_passes passes;
};

struct pencil_grid {
    pencil_context *context;
    pencil_grid_settings settings;
};

struct pencil_field {
    pencil_context *context;
    pencil_grid_settings grid;
    pencil_field_settings settings;
    pencil_basis basis[3];
    Layout layout;
    bool is_wrapped; /* around the caller's memory */
    Buffer *buffer;  /* NULL then, and in an outline */
    char *data;
};

#define DEVICE_CALL(context, function, ...)                                                        \
    (context)->device->ops->function((context)->device, __VA_ARGS__)

/* A thread's stay on a context's device. */
typedef struct {
    void (*leave)(void *previous); /* NULL if there is nothing to undo */
    void *previous;
} DeviceVisit;

static inline DeviceVisit device_visit(Device *device) {
    if (!device || !device->ops->enter)
        return (DeviceVisit){0};
    return (DeviceVisit){device->ops->leave, device->ops->enter(device)};
}

static inline void end_device_visit(const DeviceVisit *visit) {
    if (visit->leave)
        visit->leave(visit->previous);
}

static inline Device *device_of_context(const void *context) {
    return context ? ((const pencil_context *)context)->device : NULL;
}

/* Every handle but the context begins with a pointer to its context. */
static inline Device *device_of_handle(const void *handle) {
    return handle ? device_of_context(*(pencil_context *const *)handle) : NULL;
}

static inline Device *no_device(const void *other) {
    (void)other;
    return NULL;
}

/* A new kind of handle needs a row; with no_device, if it belongs to no context. */
/* clang-format off */
#define DEVICE_OF(pointer) _Generic((pointer),                                                     \
    pencil_context *: device_of_context,  const pencil_context *: device_of_context,               \
    pencil_grid *: device_of_handle,      const pencil_grid *: device_of_handle,                   \
    pencil_field *: device_of_handle,     const pencil_field *: device_of_handle,                  \
    pencil_allreduce *: device_of_handle, const pencil_allreduce *: device_of_handle,              \
    default: no_device)(pointer)
/* clang-format on */

/* If `pointer` is a handle: makes its GPU current in this thread until the end of the block, and
   then puts back what was. So kernels, cuFFT, NCCL, NVSHMEM and MPI all find it, in any thread. */
#define ON_DEVICE_OF(pointer) DECLARE_VISIT(DEVICE_OF(pointer), __COUNTER__)
#define DECLARE_VISIT(device, number) DECLARE_NUMBERED_VISIT(device, number)
#define DECLARE_NUMBERED_VISIT(device, number)                                                     \
    const DeviceVisit visit##number __attribute__((cleanup(end_device_visit), unused)) =           \
        device_visit(device)

/* The first line of every public function, on its handle; one that accepts NULL has ON_DEVICE_OF
   instead. A failure names the argument, which is all that a rank can do without a handle to vote
   through. It is two statements, so under an `if` it needs braces. */
#define REQUIRE(pointer)                                                                           \
    TRY((pointer) ? PENCIL_OK : FAIL_PARAM(#pointer, #pointer " is NULL"));                        \
    ON_DEVICE_OF(pointer)

/* For another argument of a collective call, which then fails on all ranks. */
#define REQUIRE_ON_ALL(context, pointer)                                                           \
    TRY(team_object(&(context)->team,                                                              \
                    (pointer) ? PENCIL_OK : FAIL_PARAM(#pointer, #pointer " is NULL")))

/* The first vote of a call whose arguments may differ by rank: all must at least be making it. */
#define VOTE_ON_CALL(context, status)                                                              \
    team_vote_alike(&(context)->team, status, FINGERPRINT(0, __func__), "their order")

/* In place of REQUIRE, for a collective call with two fields: either leads to the other ranks. */
#define REQUIRE_EITHER(first, second)                                                              \
    if (second) {                                                                                  \
        REQUIRE_ON_ALL((second)->context, first);                                                  \
    }                                                                                              \
    REQUIRE(first);                                                                                \
    REQUIRE_ON_ALL((first)->context, second)

/* Collective. Ends an operation that began at `start`, and puts its time in the report. */
pencil_status context_finish(pencil_context *context, pencil_status mine, Moment start);

#endif
