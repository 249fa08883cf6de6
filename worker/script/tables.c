#include "tables.h"

#include <string.h>

/* A table counts among the plans, which give way when room is short. */
static void release_table(pencil_context *context, void *kept) {
    Allocation *table = kept;
    if (!table->data)
        return;
    context->device->fft_plan_bytes -= table->bytes;
    DEVICE_CALL(context, release, table);
}

pencil_status script_table(Script *script, const void *entries, int64_t bytes, void *pointer) {
    pencil_context *context = script->context;
    if (context->device->is_cuda && bytes > 0) {
        Allocation *table;
        TRY(script_keep(script, NULL, sizeof *table, release_table, &table));
        TRY(pool_check_room(&context->pool, BUFFER_DEVICE, bytes, "a table"));
        TRY(DEVICE_CALL(context, allocate, ALLOCATE_DEVICE, bytes, table));
        context->device->fft_plan_bytes += table->bytes;
        TRY(DEVICE_CALL(context, copy_bytes, context->queue.stream, table->data, entries, bytes));
        TRY(DEVICE_CALL(context, synchronize, context->queue.stream));
        entries = table->data;
    }
    memcpy(pointer, &entries, sizeof entries);
    return PENCIL_OK;
}
