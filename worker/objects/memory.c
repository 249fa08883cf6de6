/* Memory that the caller allocates through the library, or offers to it. */
#include "context.h"

static pencil_status check_request(int64_t bytes, void **data) {
    REQUIRE(data);
    return bytes < 0 ? FAIL_PARAM("bytes", "bytes must be a size from 0 to 2^63") : PENCIL_OK;
}

static void *lent_data(const Buffer *buffer) {
    return buffer->charged > 0 ? buffer->allocation.data : NULL;
}

pencil_status pencil_malloc(pencil_context *context, int64_t bytes, void **data) {
    REQUIRE(context);
    Pool *pool = &context->pool;
    TRY(VOTE_ON_CALL(context, check_request(bytes, data)));
    Ballot largest = {{bytes}};
    TRY(team_vote(&context->team, PENCIL_OK, &largest));
    *data = NULL;
    if (largest.word[0] == 0)
        return PENCIL_OK;
    TRY(team_vote(&context->team, queue_settle(&context->queue), NULL));
    Buffer *buffer;
    TRY(pool_acquire(pool, BUFFER_DEVICE, bytes, "the allocation", &buffer));
    pencil_status status = context->maps_peers ? buffer_map(pool, buffer) : PENCIL_OK;
    if (status != PENCIL_OK) {
        pool_discard(pool, buffer);
        return status;
    }
    buffer->next = pool->lent;
    pool->lent = buffer;
    *data = lent_data(buffer);
    return PENCIL_OK;
}

static Buffer **find_link(Pool *pool, const void *data, int64_t id) {
    Buffer **link = &pool->lent;
    while (*link && (lent_data(*link) != data || (id != 0 && (*link)->id != id)))
        link = &(*link)->next;
    return link;
}

pencil_status pencil_free(pencil_context *context, void *data) {
    REQUIRE(context);
    TRY(VOTE_ON_CALL(context, PENCIL_OK));
    Pool *pool = &context->pool;
    /* A rank that was given NULL learns from the others which allocation is meant. */
    const Buffer *mine = data ? *find_link(pool, data, 0) : NULL;
    Ballot id = {{mine ? mine->id : 0}};
    TRY(team_vote(
        &context->team,
        data && !mine
            ? FAIL_PARAM("data", "this pointer did not come from this context's allocator")
            : PENCIL_OK,
        &id));
    TRY(exports_collect(&pool->exports));
    if (id.word[0] == 0)
        return PENCIL_OK;
    Buffer **link = find_link(pool, data, id.word[0]), *buffer = *link;
    TRY(team_vote(&context->team,
                  buffer ? PENCIL_OK
                         : FAIL_PARAM("data", "the ranks are freeing different allocations"),
                  NULL));
    *link = buffer->next;
    if ((uintptr_t)context->offered.data - (uintptr_t)data < (uintptr_t)buffer->allocation.bytes)
        context->offered = (Mapping){0};
    pool_discard(pool, buffer);
    return PENCIL_OK;
}

pencil_status pencil_offer_workspace(pencil_context *context, void *data, int64_t bytes) {
    REQUIRE(context);
    int64_t skipped = (int64_t)(-(uintptr_t)data % 256);
    context->offered =
        data && bytes > skipped ? (Mapping){(char *)data + skipped, bytes - skipped} : (Mapping){0};
    return PENCIL_OK;
}

pencil_status pencil_trim(pencil_context *context) {
    REQUIRE(context);
    TRY(VOTE_ON_CALL(context, PENCIL_OK));
    TRY(context->pool.is_in_graph ? exports_collect(&context->pool.exports)
                                  : exports_withdraw(&context->pool.exports, NULL));
    pool_trim(&context->pool);
    return team_vote(&context->team, PENCIL_OK, NULL);
}
