/* Reading peers usually beats any transport, and NCCL usually beats MPI. But a read across a host
   bridge can crawl, and NCCL without its network's plug-in runs over TCP. So the usual choice
   stands only until a measurement clearly says otherwise. Every figure that decides is a voted one.
 */
#include "automatic.h"

#include "speeds.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A transport also packs and unpacks, which the measurement leaves out. */
#define MARGIN_OVER_DIRECT 1.5
#define MARGIN_OVER_NCCL 1.25

/* A transport that avoids peer access crosses PCIe 5, whose 60 GB/s cannot beat this by the margin.
   So NVLink machines need not pay the seconds and the memory of starting NCCL. */
#define UNBEATABLE_GB_PER_S 40.0

/* A way to carry data, and how it did. A pace of 0 was not measured. */
typedef struct {
    Backend backend;
    Speeds within, between; /* nodes */
} Way;

typedef struct {
    Schedule within, between;
    Way direct, nccl, mpi;
    char nccl_failure[sizeof(pencil_error){0}.message];
} Contest;

static pencil_status measure_transport(const Sample *sample, const Contest *contest,
                                       bool within_nodes, Way *way) {
    if (within_nodes)
        TRY(measure_speeds(sample, &way->backend, &contest->within, &way->within));
    return measure_speeds(sample, &way->backend, &contest->between, &way->between);
}

static void measure_nccl(const Sample *sample, Contest *contest, bool within_nodes) {
    Way *nccl = &contest->nccl;
    pencil_status status = measure_transport(sample, contest, within_nodes, nccl);
    if (status == PENCIL_OK)
        return;
    nccl->within.pace = nccl->between.pace = 0;
    snprintf(contest->nccl_failure, sizeof contest->nccl_failure, "%s",
             pencil_last_error()->message);
    if (status == PENCIL_SYSTEM_ERROR)
        rule_out_transport(sample->context, TRANSPORT_NCCL, contest->nccl_failure);
}

static pencil_status measure(const Sample *sample, Contest *contest) {
    pencil_context *context = sample->context;
    Way *direct = &contest->direct;
    TRY(schedule_turns(&context->team, &contest->within, &contest->between));
    if (context->maps_peers)
        TRY(measure_speeds(sample, &direct->backend, &contest->within, &direct->within));
    bool within_nodes = !context->maps_peers ||
                        (context->has_several_gpus && direct->within.pace < UNBEATABLE_GB_PER_S);
    if (transport_is_sound(context, TRANSPORT_NCCL))
        measure_nccl(sample, contest, within_nodes);
    if (measure_transport(sample, contest, within_nodes, &contest->mpi) == PENCIL_OK)
        return PENCIL_OK;
    pencil_error error = *pencil_last_error();
    snprintf(error.message, sizeof error.message, "MPI failed its trial: %.300s%s",
             pencil_last_error()->message,
             context->device->is_cuda && !context->stages_mpi ? "; try PENCIL_MPI_STAGING=on" : "");
    return restore_failure(&error);
}

static const Way *better_transport(const pencil_context *context, const Contest *contest) {
    const Way *nccl = &contest->nccl, *mpi = &contest->mpi;
    bool mpi_wins = context->team.nodes > 1
                        ? mpi->between.pace > MARGIN_OVER_NCCL * nccl->between.pace
                        : mpi->within.pace > MARGIN_OVER_NCCL * nccl->within.pace;
    return mpi_wins || !transport_is_sound(context, TRANSPORT_NCCL) ? mpi : nccl;
}

static void note_links(pencil_context *context, const Schedule *schedule, const Way *way,
                       const Speeds *speeds) {
    for (int i = 0; i < schedule->count; i++)
        if (schedule->turns[i].from >= 0)
            context->speeds[context->speed_count++] =
                (LinkSpeed){schedule->turns[i].from, way->backend.name, speeds->gb_per_s[i]};
}

__attribute__((format(printf, 2, 3))) static void say(pencil_context *context, const char *format,
                                                      ...) {
    size_t used = strlen(context->auto_reason);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context->auto_reason + used, sizeof context->auto_reason - used, format, arguments);
    va_end(arguments);
}

/* Only where there was a choice. */
static void say_paces(pencil_context *context, const Contest *contest, bool between) {
    const Way *ways[] = {&contest->direct, &contest->nccl, &contest->mpi};
    double paces[3];
    int measured = 0, said = 0;
    for (int i = 0; i < 3; i++) {
        paces[i] = between ? ways[i]->between.pace : ways[i]->within.pace;
        measured += paces[i] > 0;
    }
    if (measured < 2)
        return;
    say(context, "; GB/s %s nodes:", between ? "between" : "within");
    for (int i = 0; i < 3; i++)
        if (paces[i] > 0)
            say(context, "%s %s %.3g", said++ ? "," : "", ways[i]->backend.name, paces[i]);
}

static void explain(pencil_context *context, const Contest *contest) {
    Backend automatic = transpose_backend(context, PENCIL_TRANSPOSE_AUTO);
    char name[24];
    name_backend(context, &automatic, name);
    say(context, "%s, because ", name);
    if (!context->maps_peers)
        say(context, "%s", context->mapping_reason);
    else if (!context->auto_reads_node)
        say(context, "reading the peers' memory is slow");
    else if (context->team.nodes == 1)
        say(context, "all ranks are on one node");
    else
        say(context, "the ranks are on several nodes");
    say_paces(context, contest, false);
    say_paces(context, contest, true);
    if (contest->nccl_failure[0])
        say(context, "; NCCL failed its trial: %s", contest->nccl_failure);
}

pencil_status choose_automatic(pencil_context *context, const Sample *sample) {
    Contest contest = {.direct.backend = {.name = "direct", .reads_node = true},
                       .nccl.backend = {.name = "nccl", .transport = TRANSPORT_NCCL},
                       .mpi.backend = {.name = "mpi", .transport = TRANSPORT_MPI_P2P}};
    if (sample)
        TRY(measure(sample, &contest));
    const Way *transport = better_transport(context, &contest);
    context->auto_reads_node =
        context->maps_peers &&
        transport->within.pace <= MARGIN_OVER_DIRECT * contest.direct.within.pace;
    bool sends = context->team.size > 1 && (context->team.nodes > 1 || !context->auto_reads_node);
    context->auto_prefers_nccl = sends && transport == &contest.nccl;
    if (!context->auto_prefers_nccl)
        disconnect_transport(context, TRANSPORT_NCCL); /* which gives back its buffers */

    const Way *within = context->auto_reads_node ? &contest.direct : transport;
    note_links(context, &contest.within, within, &within->within);
    note_links(context, &contest.between, transport, &transport->between);
    explain(context, &contest);
    return PENCIL_OK;
}
