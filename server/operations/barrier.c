#include "operations/operation.h"
#include "request/document.h"

#include <stdlib.h>

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    (void)cluster;
    (void)arguments;
    return reader_finish(reader);
}

static pencil_status run_barrier(Run *run, const void *arguments) {
    (void)arguments;
    int ranks = run->dispatcher->cluster->ranks;
    FREED double *waits = calloc((size_t)ranks, sizeof *waits);
    if (!waits)
        return FAIL_ALLOCATION("the result");
    TRY(dispatch(run->dispatcher, &(Command){.kind = COMMAND_BARRIER},
                 &(CommandResult){.values = waits}));
    json_t *list = json_array();
    for (int rank = 0; rank < ranks; rank++)
        json_array_append_new(list, measure_json(waits[rank]));
    json_object_set_new(run->result, "wait_ms", list);
    return PENCIL_OK;
}

const Operation BARRIER = {.name = "barrier", .decode = decode, .run = run_barrier};
