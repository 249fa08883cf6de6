/* The engine's objects, behind the handles of pencil.h. The layers above keep their state in the
   context too, behind pointers that only they can follow; setup/ makes all of it. */
#ifndef PENCIL_CONTEXT_H
#define PENCIL_CONTEXT_H

#include "layout.h"
#include "memory/pool.h"
#include "pencil.h"

struct pencil_context {
    Team team;
    Device *device, *host;
    Queue queue;
    Pool pool;
    struct PlanCache *plans;
    struct Fences *fences;
    struct Link *links;  /* by transport */
    Stream side_stream;  /* transfers overlap the kernels on the main one */
    Event packed, moved; /* join the two */
    /* By node rank: the peers' sources, and then what this rank tells them. */
    struct Location *locations;
    Mapping offered; /* the caller's workspace */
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
    pencil_basis basis[3];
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

#endif
