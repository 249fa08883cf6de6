/* Runs any movement on any backend: plan, vote, set up, move, vote. */
#ifndef PENCIL_EXECUTOR_H
#define PENCIL_EXECUTOR_H

#include "local_work.h"
#include "memory/pool.h"
#include "transport/transport.h"

/* This rank's memory on one side of a movement. */
typedef struct {
    char *data;
    int64_t bytes;
    Buffer *buffer; /* that `data` lies in; NULL for the caller's memory */
    bool on_host;   /* pinned memory beside a GPU */
    int64_t offset; /* of `data` in `buffer`, the same on all ranks */
} Operand;

typedef struct {
    Movement movement;
    Backend backend;
    Operand from, to; /* may overlap */
    Group group;      /* of size 0 for all ranks */
    pencil_stream stream;
    bool sends_to_self; /* even where a copy would do */
    bool once;          /* keep the plan out of the cache */
    bool rehearses;     /* set up, which shows that it fits in memory, and move nothing */
    LocalWork work;
} MoveRequest;

/* Collective. A failure in set-up leaves the destination untouched. Fills in the context's report.
 */
pencil_status execute(pencil_context *context, const MoveRequest *request);

/* Local. Whether any of this rank's messages would wait for its local work, or that for them. */
pencil_status work_meets_messages(pencil_context *context, const MoveRequest *request, bool *meets);

#endif
