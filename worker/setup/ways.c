#include "ways.h"

#include "automatic.h"
#include "environment.h"
#include "fencing.h"
#include "transport/transport.h"

#include <dlfcn.h>
#include <stdio.h>

enum { CHECKED_BYTES = 256 << 10 }; /* of each peer's sample */

typedef enum { PEERS_READABLE, PEERS_NOT_TRIED, PEERS_UNMAPPABLE, PEERS_CORRUPT } PeerAccess;

static pencil_status read_every_peer(const Sample *sample) {
    const Team *team = &sample->context->team;
    int64_t bytes = min64(sample->bytes, CHECKED_BYTES);
    for (int step = 1; step < team->node_size; step++)
        for (int permuted = 0; permuted < 2; permuted++) {
            int peer = team->node_members[(team->node_rank + step) % team->node_size];
            TRY(sample_pull(sample, peer, bytes, permuted));
            TRY(sample_verify(sample, peer, bytes, permuted));
        }
    return PENCIL_OK;
}

/* A mapping that opens need not work: over PCIe, an IOMMU can corrupt peer reads silently. */
static PeerAccess try_peers(const Sample *sample) {
    pencil_context *context = sample->context;
    bool refused = environment_says("PENCIL_PEER_MAPPING", "off");
    if (team_vote(&context->team,
                  refused ? FAIL(PENCIL_UNAVAILABLE, "PENCIL_PEER_MAPPING is off") : PENCIL_OK,
                  NULL) != PENCIL_OK)
        return PEERS_NOT_TRIED;
    if (context->team.size == 1)
        return PEERS_READABLE;
    if (buffer_map(&context->pool, sample->own) != PENCIL_OK)
        return PEERS_UNMAPPABLE;
    return team_vote(&context->team, read_every_peer(sample), NULL) == PENCIL_OK ? PEERS_READABLE
                                                                                 : PEERS_CORRUPT;
}

static void note_peer_access(pencil_context *context, PeerAccess access) {
    static const char *const GPU_ADVICE[] = {
        [PEERS_NOT_TRIED] = "",
        [PEERS_UNMAPPABLE] = "; if Slurm hides the other GPUs, give srun --gpu-bind=none",
        [PEERS_CORRUPT] = "; over PCIe, peer access needs the IOMMU off"};
    context->maps_peers = access == PEERS_READABLE;
    context->pool.maps_at_once &= context->maps_peers;
    if (!context->maps_peers)
        snprintf(context->mapping_reason, sizeof context->mapping_reason,
                 "rank %d cannot %s its peers' memory: %.300s%s", pencil_last_error()->rank,
                 access == PEERS_CORRUPT ? "read" : "map", pencil_last_error()->message,
                 context->device->is_cuda ? GPU_ADVICE[access] : "");
}

/* Asked of the library that was loaded, which on a cluster is often not the one built against. */
static bool mpi_is_cuda_aware(void) {
    /* MPICH and Cray's. They have the second query too, but in MPICH 3.4 that one can assert. */
    enum { GPU_SUPPORT_CUDA = 0 };
    int (*ask_mpich)(int, int *) =
        (int (*)(int, int *))dlsym(RTLD_DEFAULT, "MPIX_GPU_query_support");
    int supported = 0;
    if (ask_mpich)
        return ask_mpich(GPU_SUPPORT_CUDA, &supported) == MPI_SUCCESS && supported;
    /* Open MPI 4 only says how it was compiled; its parameter says if that is switched on. */
    int (*ask_open_mpi)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    const bool *switched_on = dlsym(RTLD_DEFAULT, "opal_cuda_support");
    return ask_open_mpi && ask_open_mpi() == 1 && (!switched_on || *switched_on);
}

/* MPI is asked only where the user has not said. */
static bool mpi_takes_gpu_memory(const pencil_context *context) {
    return context->device->is_cuda && !environment_says("PENCIL_MPI_STAGING", "on") &&
           (environment_says("PENCIL_MPI_STAGING", "off") || mpi_is_cuda_aware());
}

/* Within a node, a CUDA-aware MPI relies on the same peer access as `direct`, and does not survive
   its failure. Staged and unstaged ranks would cut their messages differently, so one rank's need
   binds all. */
static pencil_status choose_staging(pencil_context *context, PeerAccess access) {
    enum { UNAWARE, STAGES };
    bool on_gpu = context->device->is_cuda;
    bool always = environment_says("PENCIL_MPI_STAGING", "on");
    bool never = environment_says("PENCIL_MPI_STAGING", "off");
    bool aware = mpi_takes_gpu_memory(context);
    bool endangered = !never && (access == PEERS_UNMAPPABLE || access == PEERS_CORRUPT);
    Ballot ballot = {{[UNAWARE] = !aware, [STAGES] = always || (on_gpu && (!aware || endangered))}};
    TRY(team_vote(&context->team, PENCIL_OK, &ballot));
    context->cuda_aware_mpi = !ballot.word[UNAWARE];
    context->stages_mpi = ballot.word[STAGES];
    return PENCIL_OK;
}

static pencil_status survey_with(const Sample *sample) {
    pencil_context *context = sample->context;
    PeerAccess access = try_peers(sample);
    note_peer_access(context, access);
    TRY(choose_staging(context, access));
    TRY(choose_fences(context));
    TRY(probe_transports(context));
    /* NVSHMEM would use the same access. NCCL may not, so it must pass a trial even if that was
       switched off. */
    if (access == PEERS_CORRUPT)
        rule_out_transport(context, TRANSPORT_NVSHMEM, context->mapping_reason);
    Ballot skips = {{environment_says("PENCIL_MEASURE_LINKS", "off") && access != PEERS_CORRUPT}};
    TRY(team_vote(&context->team, PENCIL_OK, &skips));
    return choose_automatic(context, skips.word[0] || context->team.size == 1 ? NULL : sample);
}

/* Before the first buffer, since the caller may have given MPI a GPU's memory already. */
static pencil_status choose_when_to_map(pencil_context *context) {
    enum { MPI_MAPS, IS_REFUSED };
    Ballot any = {{[MPI_MAPS] = context->team.node_size > 1 && mpi_takes_gpu_memory(context),
                   [IS_REFUSED] = environment_says("PENCIL_PEER_MAPPING", "off")}};
    TRY(team_vote(&context->team, PENCIL_OK, &any));
    context->pool.maps_at_once = any.word[MPI_MAPS] && !any.word[IS_REFUSED];
    return PENCIL_OK;
}

pencil_status survey_ways(pencil_context *context) {
    context->peers_are_remote =
        environment_says("PENCIL_PEERS", "remote") ||
        (context->device->is_cuda && context->ranks_per_device < context->team.node_size);
    TRY(choose_when_to_map(context));
    Sample sample = {.context = context};
    pencil_status status = context->team.size > 1 ? sample_open(context, &sample) : PENCIL_OK;
    if (status == PENCIL_OK)
        status = survey_with(&sample);
    sample_close(&sample);
    return status;
}
