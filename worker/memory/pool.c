#include "pool.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)SPARE_BUFFERS <= (int)BALLOT_WORDS, "one vote must cover all spare buffers");

void pool_discard(Pool *pool, Buffer *buffer) {
    if (!buffer)
        return;
    pencil_error cause = *pencil_last_error();
    queue_settle(pool->queue);
    buffer_unmap(pool, buffer);
    /* Exported memory is not returned until every peer has let go of it. */
    team_tally(pool->team, PENCIL_OK, NULL);
    restore_failure(&cause);
    if (buffer->kind != BUFFER_SYMMETRIC)
        pool->device->ops->release(pool->device, &buffer->allocation);
    else if (buffer->allocation.data)
        pool->symmetric.release(buffer->allocation.data);
    pool->charged -= buffer->charged;
    free(buffer);
}

static bool is_idle(const Buffer *workspace) {
    return workspace && workspace->references == 0;
}

void pool_trim(Pool *pool) {
    if (pool->device && fft_plans_bytes(pool->device) > 0) {
        queue_settle(pool->queue);
        fft_plans_trim(pool->device, pool->held_plan);
    }
    while (pool->spare_count > 0)
        pool_discard(pool, pool->spares[--pool->spare_count]);
    for (int i = 0; i < WORKSPACES; i++)
        if (is_idle(pool->workspaces[i])) {
            pool_discard(pool, pool->workspaces[i]);
            pool->workspaces[i] = NULL;
        }
}

int64_t pool_held_bytes(const Pool *pool) {
    return pool->charged + fft_plans_bytes(pool->device);
}

int64_t pool_spare_bytes(const Pool *pool) {
    int64_t bytes = fft_plans_bytes(pool->device);
    for (int i = 0; i < pool->spare_count; i++)
        bytes += pool->spares[i]->charged;
    for (int i = 0; i < WORKSPACES; i++)
        bytes += is_idle(pool->workspaces[i]) ? pool->workspaces[i]->charged : 0;
    return bytes;
}

Buffer *pool_lent_buffer(const Pool *pool, const char *data, int64_t bytes) {
    for (Buffer *buffer = pool->lent; buffer && data; buffer = buffer->next) {
        uintptr_t offset = (uintptr_t)data - (uintptr_t)buffer->allocation.data;
        if (bytes <= buffer->allocation.bytes &&
            offset <= (uintptr_t)(buffer->allocation.bytes - bytes))
            return buffer;
    }
    return NULL;
}

void pool_release(Pool *pool, Buffer *buffer) {
    if (!buffer || --buffer->references > 0 || buffer->is_workspace)
        return;
    if (pool->spare_count == SPARE_BUFFERS)
        pool_discard(pool, pool->spares[--pool->spare_count]);
    for (int i = pool->spare_count++; i > 0; i--)
        pool->spares[i] = pool->spares[i - 1];
    pool->spares[0] = buffer;
}

/* The limit was set at the start, and other programs may have taken memory since. The host would
   answer that with its OOM killer and NVSHMEM by exiting, so leave room for the other ranks' share.
   cudaMalloc simply refuses. */
static pencil_status check_room(Pool *pool, BufferKind kind, int64_t bytes, const char *what) {
    int64_t free_bytes;
    bool on_gpu = pool->device->is_cuda && kind != BUFFER_PINNED;
    Device *device = on_gpu ? pool->device : pool->host;
    TRY(device->ops->free_bytes(device, &free_bytes));
    int sharers = !on_gpu                    ? pool->team->host_size
                  : kind == BUFFER_SYMMETRIC ? pool->ranks_on_device
                                             : 1;
    int64_t room =
        min64(pool->limit - pool_held_bytes(pool), free_bytes / sharers - pool->overdraft) +
        pool->overdraft;
    return bytes > room ? FAIL_NO_MEMORY(what, bytes, max64(room, 0)) : PENCIL_OK;
}

static pencil_status allocate(Pool *pool, Buffer *buffer, AllocationKind kind, int64_t bytes) {
    if (bytes == 0)
        return PENCIL_OK;
    if (buffer->kind != BUFFER_SYMMETRIC)
        return pool->device->ops->allocate(pool->device, kind, bytes, &buffer->allocation);
    buffer->allocation = (Allocation){.data = pool->symmetric.allocate(bytes), .bytes = bytes};
    return buffer->allocation.data
               ? PENCIL_OK
               : FAIL_NO_MEMORY("NVSHMEM's workspace (nvshmem_malloc)", bytes, -1);
}

static pencil_status create(Pool *pool, BufferKind kind, AllocationKind allocation, int64_t bytes,
                            Buffer **created) {
    pencil_status status;
    Buffer *buffer = team_calloc(pool->team, 1, sizeof *buffer, &status);
    if (!buffer)
        return status;
    *buffer = (Buffer){.kind = kind, .id = ++pool->last_id, .references = 1};
    status = team_vote(pool->team, allocate(pool, buffer, allocation, bytes), NULL);
    if (status != PENCIL_OK) {
        pool_discard(pool, buffer);
        return status;
    }
    *created = buffer;
    return PENCIL_OK;
}

static pencil_status try_charged(Pool *pool, BufferKind kind, int64_t bytes, const char *what,
                                 Buffer **buffer) {
    TRY(team_vote(pool->team, check_room(pool, kind, bytes, what), NULL));
    TRY(create(pool, kind, kind == BUFFER_PINNED ? ALLOCATE_PINNED : ALLOCATE_DEVICE, bytes,
               buffer));
    (*buffer)->charged = bytes;
    pool->charged += bytes;
    return PENCIL_OK;
}

/* Tries for `wanted` bytes, and where room is short trims the pool and makes do with `needed`. */
static pencil_status create_charged(Pool *pool, BufferKind kind, int64_t wanted, int64_t needed,
                                    const char *what, Buffer **buffer) {
    TRY(exports_collect(&pool->exports));
    pencil_status status = try_charged(pool, kind, wanted, what, buffer);
    if (status != PENCIL_NO_MEMORY)
        return status;
    pool_trim(pool);
    TRY(team_vote(pool->team, PENCIL_OK, NULL));
    return try_charged(pool, kind, needed, what, buffer);
}

pencil_status pool_acquire_uncharged(Pool *pool, AllocationKind kind, int64_t bytes,
                                     Buffer **buffer) {
    return create(pool, kind == ALLOCATE_PINNED ? BUFFER_PINNED : BUFFER_DEVICE, kind, bytes,
                  buffer);
}

pencil_status pool_acquire(Pool *pool, BufferKind kind, int64_t bytes, const char *what,
                           Buffer **buffer) {
    /* Only an exact fit is reused, so that what fits under the limit never depends on history. */
    Ballot misfits = {0};
    for (int i = 0; i < pool->spare_count; i++)
        misfits.word[i] = pool->spares[i]->kind != kind || pool->spares[i]->charged != bytes;
    TRY(team_vote(pool->team, PENCIL_OK, &misfits));
    int found = 0;
    while (found < pool->spare_count && misfits.word[found])
        found++;
    if (found == pool->spare_count)
        return create_charged(pool, kind, bytes, bytes, what, buffer);
    *buffer = pool->spares[found];
    (*buffer)->references = 1;
    for (pool->spare_count--; found < pool->spare_count; found++)
        pool->spares[found] = pool->spares[found + 1];
    return PENCIL_OK;
}

pencil_status pool_acquire_workspace(Pool *pool, BufferKind kind, int64_t bytes, Buffer **buffer) {
    enum { TOO_SMALL, LARGEST };
    Buffer **place = &pool->workspaces[(int64_t)kind * WORKSPACES_OF_A_KIND];
    for (int held = 1; *place && !is_idle(*place); held++, place++)
        if (held == WORKSPACES_OF_A_KIND)
            return FAIL(PENCIL_SYSTEM_ERROR, "all %d workspaces of one kind are held", held);
    Buffer *old = *place;
    Ballot ballot = {{[TOO_SMALL] = !old || old->charged < bytes, [LARGEST] = bytes}};
    TRY(team_vote(pool->team, PENCIL_OK, &ballot));
    if (old && !ballot.word[TOO_SMALL]) {
        old->references = 1;
        *buffer = old;
        return PENCIL_OK;
    }
    /* Keeping each rank's old size stops uneven steps from replacing each other's workspace. */
    bytes = kind == BUFFER_SYMMETRIC ? ballot.word[LARGEST] : bytes;
    int64_t grown = max64(bytes, old ? old->charged : 0);
    *place = NULL;
    pool_discard(pool, old);
    TRY(team_vote(pool->team, PENCIL_OK, NULL));
    TRY(create_charged(pool, kind, grown, bytes, "the workspace", buffer));
    (*buffer)->is_workspace = true;
    *place = *buffer;
    return PENCIL_OK;
}

static pencil_status try_plan(Pool *pool, const FftShape *shape) {
    if (volume(shape->count) == 0)
        return PENCIL_OK;
    if (!fft_plan_is_cached(pool->device, shape)) {
        TRY(check_room(pool, BUFFER_DEVICE, fft_plan_bytes(shape), "the FFT's plan"));
        TRY(queue_settle(pool->queue)); /* the plan that makes way may still be running */
    }
    return fft_plan_get(pool->device, shape, &pool->held_plan);
}

pencil_status pool_acquire_plan(Pool *pool, const FftShape *shape, const FftPlan **plan) {
    pencil_status status = team_vote(pool->team, try_plan(pool, shape), NULL);
    if (status == PENCIL_NO_MEMORY) {
        pool_trim(pool);
        TRY(team_vote(pool->team, PENCIL_OK, NULL));
        status = team_vote(pool->team, try_plan(pool, shape), NULL);
    }
    if (status != PENCIL_OK)
        pool_release_plan(pool);
    *plan = pool->held_plan;
    return status;
}

void pool_release_plan(Pool *pool) {
    pool->held_plan = NULL;
}
