#include "product.h"

#include "fourier.h"
#include "script/fields.h"
#include "script/tables.h"

typedef struct {
    Product task;
    const pencil_field *field;
    int lane;
} Addition;

static pencil_status add_product(const void *state, Execution *run) {
    const Addition *addition = state;
    Product task = addition->task;
    task.cells = lane_cells(addition->field, addition->lane, addition->field->layout.owned);
    return volume(task.cells.box.count) == 0
               ? PENCIL_OK
               : run->context->device->fourier->add_product(run->stream, &task);
}

pencil_status script_add_product(Script *script, const pencil_field *field, int lane,
                                 TableEntry *entry, const void *user) {
    Addition addition = {.field = field, .lane = lane}, *kept;
    const Box *box = &field->layout.owned;
    int64_t bytes = (box->count[0] + box->count[1] + box->count[2]) * (int64_t)sizeof(double[2]);
    double *entries, *table;
    TRY(script_keep(script, NULL, bytes, NULL, &entries));
    for (int64_t dim = 0, next = 0; dim < 3; dim++)
        for (int64_t i = 0; i < box->count[dim]; i++, next += 2)
            entry(user, (int)dim, box->start[dim] + i, entries + next);
    TRY(script_table(script, entries, bytes, &table));
    for (int dim = 0; dim < 3; table += 2 * box->count[dim++])
        addition.task.tables[dim] = table;
    TRY(SCRIPT_KEEP(script, addition, &kept));
    return script_work(script, add_product, kept, NULL, field);
}
