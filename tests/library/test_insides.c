/* What the engine's layers promise each other, which pencil.h cannot show. */
#include "context.h"
#include "support.h"

static void a_held_workspace_is_not_handed_out_again(void) {
    pencil_context *context;
    EXPECT(pencil_context_create(MPI_COMM_WORLD, NULL, &context) == PENCIL_OK);
    Pool *pool = &context->pool;
    Buffer *outer, *inner, *again;
    EXPECT(pool_acquire_workspace(pool, BUFFER_DEVICE, 4096, &outer) == PENCIL_OK);
    char *data = outer->allocation.data;
    for (int64_t bytes = 1024; bytes <= 16384; bytes *= 16) {
        EXPECT(pool_acquire_workspace(pool, BUFFER_DEVICE, bytes, &inner) == PENCIL_OK);
        EXPECT(inner != outer && inner->allocation.data != data);
        pool_release(pool, inner);
        pool_trim(pool);
        EXPECT(pool->charged == 4096 && outer->allocation.data == data);
    }
    pool_release(pool, outer);
    EXPECT(pool_acquire_workspace(pool, BUFFER_DEVICE, 100, &again) == PENCIL_OK && again == outer);
    pool_release(pool, again);
    pencil_context_destroy(context);
}

int main(int argc, char **argv) {
    const Test tests[] = {TEST(a_held_workspace_is_not_handed_out_again)};
    return run_tests(argc, argv, tests, sizeof tests / sizeof *tests);
}
