#include "pool.h"

#include "team/pulse.h"

#include <stdlib.h>

_Static_assert((int)SPARE_BUFFERS <= (int)BALLOT_WORDS, "one vote must cover all spare buffers");
_Static_assert((int)WORKSPACES <= (int)BALLOT_WORDS, "one vote must cover all workspaces");

typedef struct Reserve {
    Allocation allocation;
    Workspace workspace;
    struct Reserve *next;
} Reserve;

void pool_discard(Pool *pool, Buffer *buffer) {
    if (!buffer)
        return;
    pencil_error cause = *pencil_last_error();
    queue_settle(pool->queue);
    bool stays = buffer->is_one_block && pool->idle_count[buffer->kind] < IDLE_BLOCKS;
    if (!stays)
        buffer_unmap(pool, buffer);
    /* Exported memory is not returned, or written anew, until every peer has let go of it. */
    team_tally(pool->team, PENCIL_OK, NULL);
    restore_failure(&cause);
    pool->charged -= buffer->charged;
    pool->changes++;
    if (stays) {
        buffer->charged = 0;
        buffer->next = pool->idle[buffer->kind];
        pool->idle[buffer->kind] = buffer;
        pool->idle_count[buffer->kind]++;
        return;
    }
    if (buffer->kind != BUFFER_SYMMETRIC)
        pool->device->ops->release(pool->device, &buffer->allocation);
    else if (buffer->allocation.data)
        pool->symmetric.release(buffer->allocation.data);
    free(buffer);
}

static Buffer *take_idle(Pool *pool, BufferKind kind) {
    Buffer *buffer = pool->idle[kind];
    pool->idle[kind] = buffer->next;
    pool->idle_count[kind]--;
    buffer->next = NULL;
    buffer->references = 1;
    return buffer;
}

static void discard_workspace(Pool *pool, Workspace workspace) {
    pool_discard(pool, pool->workspaces[workspace]);
    pool->workspaces[workspace] = NULL;
}

static void release_reserves(Pool *pool) {
    if (!pool->exports.told)
        return;
    pencil_error cause = *pencil_last_error();
    queue_settle(pool->queue);
    if (pool->is_in_graph)
        exports_collect(&pool->exports);
    else
        exports_withdraw_own(&pool->exports);
    restore_failure(&cause);
    while (pool->reserves && !pool->is_in_graph) {
        Reserve *reserve = pool->reserves;
        pool->reserves = reserve->next;
        pool->charged -= reserve->allocation.bytes;
        pool->device->ops->release(pool->device, &reserve->allocation);
        free(reserve);
    }
}

void pool_trim(Pool *pool) {
    if (pool->on_trim)
        pool->on_trim(pool->user);
    pool->changes++;
    while (pool->spare_count > 0)
        pool_discard(pool, pool->spares[--pool->spare_count]);
    for (Workspace each = 0; each < WORKSPACES; each++)
        discard_workspace(pool, each);
    release_reserves(pool);
}

void pool_close(Pool *pool) {
    pool_trim(pool);
    for (BufferKind kind = 0; kind < BUFFER_KINDS; kind++)
        while (pool->idle[kind]) {
            Buffer *buffer = take_idle(pool, kind);
            buffer->is_one_block = false;
            pool_discard(pool, buffer);
        }
}

static int64_t workspace_bytes(const Pool *pool, Workspace workspace) {
    return pool->workspaces[workspace] ? pool->workspaces[workspace]->charged : 0;
}

int64_t pool_held_bytes(const Pool *pool) {
    return pool->charged + pool->device->fft_plan_bytes;
}

int64_t pool_spare_bytes(const Pool *pool) {
    int64_t bytes = pool->device->fft_plan_bytes;
    for (int i = 0; i < pool->spare_count; i++)
        bytes += pool->spares[i]->charged;
    for (Workspace each = 0; each < WORKSPACES; each++)
        bytes += workspace_bytes(pool, each);
    for (const Reserve *each = pool->reserves; each && !pool->is_in_graph; each = each->next)
        bytes += each->allocation.bytes;
    return bytes;
}

Buffer *pool_lent_buffer(const Pool *pool, const char *data, int64_t bytes) {
    for (Buffer *buffer = pool->lent; buffer && data; buffer = buffer->next) {
        uintptr_t offset = (uintptr_t)data - (uintptr_t)buffer->allocation.data;
        if (bytes <= buffer->charged && offset <= (uintptr_t)(buffer->charged - bytes))
            return buffer;
    }
    return NULL;
}

void pool_release(Pool *pool, Buffer *buffer) {
    if (!buffer || --buffer->references > 0)
        return;
    pool->changes++;
    if (pool->spare_count == SPARE_BUFFERS)
        pool_discard(pool, pool->spares[--pool->spare_count]);
    for (int i = pool->spare_count++; i > 0; i--)
        pool->spares[i] = pool->spares[i - 1];
    pool->spares[0] = buffer;
}

/* The limit was set at the start, and other programs may have taken memory since. The host would
   answer that with its OOM killer and NVSHMEM by exiting, so leave room for the other ranks' share.
   cudaMalloc simply refuses. */
pencil_status pool_check_room(Pool *pool, BufferKind kind, int64_t bytes, const char *what) {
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
    if (buffer->kind != BUFFER_SYMMETRIC) {
        pulse_begin_work(pool->team->pulse); /* the host's pages come at a gigabyte a second */
        pencil_status status =
            pool->device->ops->allocate(pool->device, kind, bytes, &buffer->allocation);
        pulse_end_work(pool->team->pulse);
        return status;
    }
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
    if (pool->maps_at_once && kind == BUFFER_DEVICE)
        buffer_map_or_move(pool, buffer);
    *created = buffer;
    return PENCIL_OK;
}

static pencil_status create_charged(Pool *pool, BufferKind kind, int64_t bytes, const char *what,
                                    Buffer **buffer) {
    /* Its vote also shows that all ranks have freed what they were about to. */
    TRY(exports_collect(&pool->exports));
    int64_t block = pool->device->block_bytes;
    Ballot is_larger = {{bytes > block || block == 0}};
    /* Asking a GPU for its free memory takes longer than all the rest. */
    bool has_room =
        pool->idle[kind] && bytes <= block && bytes <= pool->limit - pool_held_bytes(pool);
    TRY(team_vote(pool->team, has_room ? PENCIL_OK : pool_check_room(pool, kind, bytes, what),
                  &is_larger));
    bool is_one_block = !is_larger.word[0];
    if (is_one_block && pool->idle[kind])
        *buffer = take_idle(pool, kind);
    else
        TRY(create(pool, kind, kind == BUFFER_PINNED ? ALLOCATE_PINNED : ALLOCATE_DEVICE,
                   is_one_block ? block : bytes, buffer));
    (*buffer)->is_one_block = is_one_block;
    (*buffer)->charged = bytes;
    pool->charged += bytes;
    pool->changes++;
    return PENCIL_OK;
}

pencil_status pool_acquire_uncharged(Pool *pool, AllocationKind kind, int64_t bytes,
                                     Buffer **buffer) {
    return create(pool, kind == ALLOCATE_PINNED ? BUFFER_PINNED : BUFFER_DEVICE, kind, bytes,
                  buffer);
}

/* Only an exact fit is reused, so that what fits under the limit never depends on history. */
void pool_mark_misfits(const Pool *pool, BufferKind kind, int64_t bytes, int64_t *words) {
    for (int i = 0; i < pool->spare_count; i++)
        words[i] = pool->spares[i]->kind != kind || pool->spares[i]->charged != bytes;
}

Buffer *pool_take_spare(Pool *pool, const int64_t *words) {
    int found = 0;
    while (found < pool->spare_count && words[found])
        found++;
    if (found == pool->spare_count)
        return NULL;
    Buffer *buffer = pool->spares[found];
    buffer->references = 1;
    for (pool->spare_count--; found < pool->spare_count; found++)
        pool->spares[found] = pool->spares[found + 1];
    pool->changes++;
    return buffer;
}

pencil_status pool_acquire(Pool *pool, BufferKind kind, int64_t bytes, const char *what,
                           Buffer **buffer) {
    Ballot misfits = {0};
    pool_mark_misfits(pool, kind, bytes, misfits.word);
    TRY(team_vote(pool->team, PENCIL_OK, &misfits));
    Buffer *spare = pool_take_spare(pool, misfits.word);
    if (spare) {
        *buffer = spare;
        return PENCIL_OK;
    }
    pencil_status status = create_charged(pool, kind, bytes, what, buffer);
    if (status != PENCIL_NO_MEMORY)
        return status;
    pool_trim(pool);
    return create_charged(pool, kind, bytes, what, buffer);
}

char *pool_workspace(const Pool *pool, Workspace workspace) {
    return pool->workspaces[workspace] ? pool->workspaces[workspace]->allocation.data : NULL;
}

bool pool_provides(const Pool *pool, const Needs *needs) {
    for (Workspace each = 0; each < WORKSPACES; each++)
        if (needs->bytes[each] > workspace_bytes(pool, each))
            return false;
    return true;
}

static BufferKind kind_of(Workspace workspace) {
    if (workspace == WORKSPACE_PINNED_ROOM || workspace == WORKSPACE_PINNED_SLOTS)
        return BUFFER_PINNED;
    return workspace == WORKSPACE_SYMMETRIC_SLOTS ? BUFFER_SYMMETRIC : BUFFER_DEVICE;
}

static pencil_status add_reserve(Pool *pool, Workspace workspace, int64_t bytes) {
    BufferKind kind = kind_of(workspace);
    TRY(pool_check_room(pool, kind, bytes, "the workspace"));
    Reserve *reserve = malloc(sizeof *reserve);
    if (!reserve)
        return FAIL_NO_MEMORY("bookkeeping", sizeof *reserve, -1);
    *reserve = (Reserve){.workspace = workspace, .next = pool->reserves};
    pencil_status status = pool->device->ops->allocate(
        pool->device, kind == BUFFER_PINNED ? ALLOCATE_PINNED : ALLOCATE_DEVICE, bytes,
        &reserve->allocation);
    if (status != PENCIL_OK) {
        free(reserve);
        return status;
    }
    pool->reserves = reserve;
    pool->charged += bytes;
    return PENCIL_OK;
}

pencil_status pool_find_room(Pool *pool, Workspace workspace, int64_t bytes, bool is_avoided,
                             const Allocation **room) {
    static const Allocation NOTHING;
    const Buffer *shared = pool->workspaces[workspace];
    *room = shared && !is_avoided && shared->charged >= bytes ? &shared->allocation : &NOTHING;
    for (const Reserve *each = pool->reserves; each && (*room)->bytes < bytes; each = each->next)
        if (each->workspace == workspace)
            *room = &each->allocation;
    if ((*room)->bytes >= bytes)
        return PENCIL_OK;
    TRY(add_reserve(pool, workspace, bytes));
    *room = &pool->reserves->allocation;
    return PENCIL_OK;
}

pencil_status pool_provide(Pool *pool, const Needs *needs) {
    Ballot too_small = {0};
    for (Workspace each = 0; each < WORKSPACES; each++)
        too_small.word[each] = needs->bytes[each] > workspace_bytes(pool, each);
    TRY(team_vote(pool->team, PENCIL_OK, &too_small));
    for (Workspace each = 0; each < WORKSPACES; each++) {
        if (!too_small.word[each])
            continue;
        /* Keeping each rank's old size stops uneven steps from replacing each other's workspace. */
        int64_t bytes = max64(needs->bytes[each], workspace_bytes(pool, each));
        discard_workspace(pool, each);
        TRY(create_charged(pool, kind_of(each), bytes,
                           each < WORKSPACE_SCRATCH ? "the workspace" : "a scratch pencil",
                           &pool->workspaces[each]));
    }
    return PENCIL_OK;
}
