/* What the engine's layers promise each other, which pencil.h cannot show. */
#include "script/call.h"
#include "support.h"

enum { CHAIN = 5 };

typedef struct {
    const pencil_field *fields[CHAIN];
    char *addresses[CHAIN];
} Chain;

static pencil_status note_addresses(const void *state, Execution *run) {
    (void)state;
    Chain *chain = run->arguments;
    for (int i = 0; i < CHAIN; i++)
        chain->addresses[i] = chain->fields[i]->data;
    return PENCIL_OK;
}

/* Each step goes from one field to the next, and the last from the last to the first. */
static pencil_status write_chain(Script *script, void *arguments) {
    const pencil_field **fields = ((Chain *)arguments)->fields;
    for (int i = 0; i < CHAIN; i++)
        TRY(script_scratch(script, *script->inputs[0], &fields[i]));
    for (int i = 0; i < CHAIN; i++)
        TRY(script_work(script, note_addresses, NULL, fields[i], fields[(i + 1) % CHAIN]));
    return PENCIL_OK;
}

static void scratch_fields_share_memory_only_while_they_are_not_in_use_together(void) {
    pencil_context *context;
    pencil_grid *grid;
    pencil_field *field;
    EXPECT(pencil_context_create(MPI_COMM_WORLD, NULL, &context) == PENCIL_OK);
    EXPECT(pencil_grid_create(context, &(pencil_grid_settings){.gdims = {8, 8, 8}}, &grid) ==
           PENCIL_OK);
    EXPECT(pencil_field_create(grid, &(pencil_field_settings){.dtype = {PENCIL_F64, 1}}, &field) ==
           PENCIL_OK);
    Chain chain;
    EXPECT(perform(&(Call){.name = "chain",
                           .context = context,
                           .inputs = {field},
                           .write = write_chain,
                           .arguments = &chain,
                           .stream = PENCIL_BLOCKING}) == PENCIL_OK);
    for (int i = 1; i < CHAIN; i++)
        EXPECT(chain.addresses[i] != chain.addresses[i - 1] &&
               chain.addresses[i] != chain.addresses[0]);
    EXPECT(pool_spare_bytes(&context->pool) == 3 * field->layout.bytes);
    pencil_field_destroy(field);
    pencil_grid_destroy(grid);
    pencil_context_destroy(context);
}

int main(int argc, char **argv) {
    const Test tests[] = {
        TEST(scratch_fields_share_memory_only_while_they_are_not_in_use_together)};
    return run_tests(argc, argv, tests, sizeof tests / sizeof *tests);
}
