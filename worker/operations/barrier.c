#include "context.h"
#include "team/clock.h"

#include <stdlib.h>
#include <string.h>

pencil_status pencil_barrier(pencil_context *context, double *waits_ms) {
    REQUIRE(context);
    Team *team = &context->team;
    int64_t start_ns = now_ns();
    TRY(VOTE_ON_CALL(context, queue_settle(&context->queue)));
    double wait_ms = (double)(now_ns() - start_ns) / NS_PER_MS;
    pencil_status status;
    double *all = team_calloc(team, team->size, sizeof *all, &status);
    if (!all)
        return status;
    status = team_allgather(team, team->all, &wait_ms, all, sizeof wait_ms);
    if (waits_ms)
        memcpy(waits_ms, all, team->size * sizeof *all);
    free(all);
    return status;
}
