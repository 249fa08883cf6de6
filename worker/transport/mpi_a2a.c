/* MPI_Alltoallv within a row or a column of the process grid. It is the blocking call, because
   that is the one that MPI libraries tune and make CUDA-aware. */
#include "context.h"
#include "transport.h"

#include <stdlib.h>
#include <string.h>

enum { CACHED_GROUPS = 8 };

typedef struct {
    struct {
        Group group; /* of size 0 while unused */
        MPI_Comm comm;
    } cached[CACHED_GROUPS];
    int current, next_evicted;
    int numbers[]; /* counts and displacements, for both directions */
} AllToAll;

static pencil_status connect_a2a(pencil_context *context, void **state) {
    pencil_status status;
    int64_t bytes = (int64_t)(sizeof(AllToAll) + 4 * sizeof(int) * context->team.size);
    *state = team_calloc(&context->team, 1, bytes, &status);
    return status;
}

static void forget_group(AllToAll *all, int index) {
    if (all->cached[index].group.size > 0)
        MPI_Comm_free(&all->cached[index].comm);
    all->cached[index].group.size = 0;
}

static void disconnect_a2a(pencil_context *context, void *state) {
    (void)context;
    for (int i = 0; i < CACHED_GROUPS; i++)
        forget_group(state, i);
    free(state);
}

static int member_index(Group group, int rank) {
    return rank / group.step % group.size;
}

static pencil_status begin_a2a(void *state, const Round *round) {
    AllToAll *all = state;
    Group group = round->group;
    for (all->current = 0; all->current < CACHED_GROUPS; all->current++)
        if (memcmp(&all->cached[all->current].group, &group, sizeof group) == 0)
            return PENCIL_OK;
    all->current = all->next_evicted;
    all->next_evicted = (all->current + 1) % CACHED_GROUPS;
    forget_group(all, all->current);
    const Team *team = &round->context->team;
    int first_member = team->rank - member_index(group, team->rank) * group.step;
    TRY(MPI_CALL(MPI_Comm_split, team->all, first_member, team->rank,
                 &all->cached[all->current].comm));
    all->cached[all->current].group = group;
    return PENCIL_OK;
}

/* Returns the address that the displacements count from. */
static char *describe(const Traffic *traffic, Group group, int *counts, int *displacements,
                      char *unused) {
    char *base = NULL;
    for (int i = 0; i < traffic->count; i++)
        if (traffic->parcels[i].bytes > 0 && (!base || traffic->parcels[i].data < base))
            base = traffic->parcels[i].data;
    for (int i = 0; i < traffic->count; i++) {
        int member = member_index(group, traffic->messages[i].peer);
        counts[member] = (int)traffic->parcels[i].bytes;
        displacements[member] = counts[member] > 0 ? (int)(traffic->parcels[i].data - base) : 0;
    }
    return base ? base : unused;
}

static pencil_status finish_a2a(void *state, const Round *round) {
    AllToAll *all = state;
    size_t size = round->group.size;
    int *sent = memset(all->numbers, 0, 4 * size * sizeof(int)), *received = sent + 2 * size;
    char nothing[2];
    char *from = describe(&round->plan->outgoing, round->group, sent, sent + size, &nothing[0]);
    char *to =
        describe(&round->plan->incoming, round->group, received, received + size, &nothing[1]);
    return MPI_CALL(MPI_Alltoallv, from, sent, sent + size, MPI_BYTE, to, received, received + size,
                    MPI_BYTE, all->cached[all->current].comm);
}

const Transport MPI_A2A_TRANSPORT = {.connect = connect_a2a,
                                     .disconnect = disconnect_a2a,
                                     .begin = begin_a2a,
                                     .finish = finish_a2a,
                                     .is_mpi = true,
                                     .has_one_base = true};
