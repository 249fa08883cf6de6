/* Lets each rank of a node read the others' parts of a buffer. */
#include "pool.h"

#include <stdlib.h>

typedef struct {
    ShareHandle handle;
    int64_t bytes;
} Offer;

void buffer_unmap(Pool *pool, Buffer *buffer) {
    for (int i = 0; buffer->peers && i < pool->team->node_size; i++)
        if (i != pool->team->node_rank && buffer->peers[i].data)
            pool->device->ops->unmap(pool->device, buffer->peers[i].data, buffer->peers[i].bytes);
    free(buffer->peers);
    buffer->peers = NULL;
}

static pencil_status map_offers(Pool *pool, Buffer *buffer, Offer *offers) {
    Team *team = pool->team;
    Device *device = pool->device;
    Offer mine = {.bytes = buffer->allocation.bytes};
    bool shares = mine.bytes > 0 && team->node_size > 1;
    TRY(team_vote(
        team, shares ? device->ops->share(device, &buffer->allocation, &mine.handle) : PENCIL_OK,
        NULL));
    TRY(team_allgather(team, team->node, &mine, offers, sizeof mine));
    for (int i = 0; i < team->node_size; i++) {
        Mapping *peer = &buffer->peers[i];
        peer->bytes = offers[i].bytes;
        if (i == team->node_rank)
            peer->data = buffer->allocation.data;
        else if (peer->bytes > 0)
            TRY(device->ops->map(device, &offers[i].handle, peer->bytes, &peer->data));
    }
    return PENCIL_OK;
}

pencil_status buffer_map(Pool *pool, Buffer *buffer) {
    if (buffer->peers)
        return PENCIL_OK;
    Team *team = pool->team;
    pencil_status status;
    buffer->peers = team_calloc(team, team->node_size, sizeof *buffer->peers, &status);
    TRY(status);
    Offer *offers = team_calloc(team, team->node_size, sizeof *offers, &status);
    if (offers)
        status = team_vote(team, map_offers(pool, buffer, offers), NULL);
    free(offers);
    if (status != PENCIL_OK)
        buffer_unmap(pool, buffer);
    return status;
}

/* The allocations that were refused are held meanwhile, so that their addresses cannot return. */
void buffer_map_or_move(Pool *pool, Buffer *buffer) {
    enum { MOST_MOVES = 8 };
    Device *device = pool->device;
    pencil_error earlier = *pencil_last_error();
    Allocation refused[MOST_MOVES] = {0};
    int moves = 0;
    while (buffer_map(pool, buffer) == PENCIL_UNAVAILABLE && moves < MOST_MOVES) {
        Allocation *other = &refused[moves++], old = buffer->allocation;
        pencil_status status =
            old.bytes > 0 ? device->ops->allocate(device, old.kind, old.bytes, other) : PENCIL_OK;
        /* This vote also shows that every peer has let go of the old one. */
        if (team_vote(pool->team, status, NULL) != PENCIL_OK)
            break;
        buffer->allocation = *other;
        *other = old;
    }
    for (int i = 0; i < moves; i++)
        device->ops->release(device, &refused[i]);
    restore_failure(&earlier);
}
