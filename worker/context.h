/* The engine's objects, behind the handles of pencil.h. */
#ifndef PENCIL_CONTEXT_H
#define PENCIL_CONTEXT_H

#include "memory/pool.h"
#include "movement/fence.h"
#include "movement/plan.h"
#include "pencil.h"
#include "transport/transport.h"

struct pencil_context {
    Team team;
    Device *device, *host;
    Queue queue;
    Pool pool;
    PlanCache plans;
    Fences fences;
    Link links[TRANSPORT_COUNT];
    Stream side_stream;  /* transfers overlap the kernels on the main one */
    Event packed, moved; /* join the two */
    Location *locations; /* by node rank: the peers' sources, and then what this rank tells them */
    Mapping offered;     /* the caller's workspace */
    int ranks_per_device;
    int64_t max_message_bytes;
    bool maps_peers, cuda_aware_mpi, stages_mpi, fences_on_host;

    char device_reason[480], mapping_reason[480], auto_reason[560];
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
    Layout layout;
    Buffer *buffer; /* NULL around the caller's memory */
    char *data;
};

#define DEVICE_CALL(context, function, ...)                                                        \
    (context)->device->ops->function((context)->device, __VA_ARGS__)

/* Names the argument, which is all that a rank can do without a handle to vote through. */
#define REQUIRE(pointer) TRY((pointer) ? PENCIL_OK : FAIL_PARAM(#pointer, #pointer " is NULL"))

/* The same at the start of a collective call, which then fails on all ranks. */
#define REQUIRE_ON_ALL(context, pointer)                                                           \
    TRY(team_object(&(context)->team,                                                              \
                    (pointer) ? PENCIL_OK : FAIL_PARAM(#pointer, #pointer " is NULL")))

/* Collective. Ends an operation that began at `start_ns`, and puts its time in the report. */
pencil_status context_finish(pencil_context *context, pencil_status mine, int64_t start_ns);

uint64_t grid_fingerprint(const pencil_grid_settings *grid);

/* Local. The result of pencil_malloc() that holds all these bytes, or NULL. */
Buffer *context_lent_buffer(const pencil_context *context, const char *data, int64_t bytes);

#endif
