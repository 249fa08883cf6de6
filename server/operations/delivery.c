#include "operations/delivery.h"

#include "elements/dtype.h"
#include "geometry/description.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static pencil_status lay_out(const Consignment *consignment, Array *array) {
    int64_t points[3];
    int places[3], used = 0;
    for (int dim = 0; dim < 3; dim++) {
        FurtherIndex along = {.count = 1};
        if (consignment->keep[dim])
            along.count = consignment->from->grid.gdims[dim];
        else if (used < consignment->further_count)
            along = consignment->further[used++];
        points[dim] = along.count;
        places[dim] = 3 * along.place + dim;
    }
    if (used < consignment->further_count)
        return FAIL_PARAM("out",
                          "a field has three axes, and none is left for %s; keep fewer axes, or "
                          "take the result from the reply",
                          consignment->further[used].what);
    *array = array_of_elements(&(pencil_array_options){.format = PENCIL_FORMAT_RAW}, points,
                               (pencil_dtype){PENCIL_F64, 1});
    for (int dim = 0; dim < 3; dim++) {
        int faster = 0;
        for (int other = 0; other < 3; other++)
            faster += places[other] < places[dim];
        array->order[faster] = dim;
    }
    return PENCIL_OK;
}

pencil_status delivery_open(Run *run, const Consignment *consignment, Delivery *delivery) {
    *delivery = (Delivery){0};
    TRY(lay_out(consignment, &delivery->array));
    Slice kept = slice_of_all(consignment->from->grid.gdims);
    Product product = {.description = array_description(&delivery->array, &delivery->array.slice),
                       .taken = &kept,
                       .inputs = consignment->inputs,
                       .input_count = consignment->input_count,
                       .writing = WRITE_AND_ADOPT,
                       .adopted_rank = WHOLE_FIELD,
                       .name = consignment->out};
    for (int dim = 0; dim < 3; dim++) {
        kept.count[dim] *= consignment->keep[dim];
        if (consignment->keep[dim])
            product.description.basis[dim] = consignment->from->basis[dim];
    }
    return draft_open(run->dispatcher, &product, &delivery->draft);
}

/* Between `values` and all of a field, with COMMAND_WRITE_PIECE or COMMAND_READ_PIECE. */
static pencil_status move_pieces(Run *run, CommandKind kind, ObjectId field, const Array *array,
                                 char *values) {
    Lease lease;
    TRY(arena_lease(run->arena, min64(array_bytes(array), MAX_PIECE_BYTES), &lease));
    char *leased = worker_arena(run->dispatcher->worker) + lease.offset;
    ArenaPiece moved = {.offset = lease.offset};
    Command command = {.kind = kind, .inputs = {field}, .payload = PAYLOAD(moved)};
    pencil_status status = PENCIL_OK;
    for (int64_t done = 0; done < array_bytes(array) && status == PENCIL_OK;
         done += piece_bytes(&moved.piece)) {
        moved.piece = array_piece(array, done, lease.bytes);
        if (kind == COMMAND_WRITE_PIECE)
            memcpy(leased, values + done, (size_t)piece_bytes(&moved.piece));
        status = dispatch(run->dispatcher, &command, NULL);
        if (kind == COMMAND_READ_PIECE)
            memcpy(values + done, leased, (size_t)piece_bytes(&moved.piece));
    }
    arena_return(run->arena, lease);
    return status;
}

pencil_status delivery_finish(Run *run, Delivery *delivery, const double *values) {
    TRY(draft_run(&delivery->draft, &(Command){.kind = COMMAND_CREATE_FIELD}, NULL));
    TRY(move_pieces(run, COMMAND_WRITE_PIECE, delivery->draft.field.id, &delivery->array,
                    (char *)values));
    TRY(draft_commit(&delivery->draft));
    json_object_set_new(run->result, "out", json_string(delivery->draft.field.name.text));
    return PENCIL_OK;
}

/* malloc() promises more than there is, and the OOM killer would take all fields with it. A large
   result gets fresh pages each time, and huge ones are several times quicker to fill. */
pencil_status allocate_result(const Run *run, int64_t bytes, void **values) {
    /* The ranks' own, this one, a copy in another order, and that of a client on the same host. */
    enum { COPIES = 4, LARGE_BYTES = 4 << 20 };
    int64_t free_bytes = INT64_MAX;
    if (bytes >= LARGE_BYTES)
        TRY(worker_host_free_bytes(run->dispatcher->worker, &free_bytes));
    if (bytes > free_bytes / COPIES)
        return FAIL_NO_MEMORY("the result on rank 0's host", bytes, free_bytes / COPIES);
    char *room = *values = malloc((size_t)bytes);
    if (!room)
        return FAIL_ALLOCATION("the result");
    if (bytes >= LARGE_BYTES) {
        size_t to_page = -(uintptr_t)room % (size_t)sysconf(_SC_PAGESIZE);
        madvise(room + to_page, (size_t)bytes - to_page, MADV_HUGEPAGE);
    }
    return PENCIL_OK;
}

/* Without `out` every rank would hold all the values, so many go by way of a field without a name.
 */
static pencil_status dispatch_through_field(Run *run, const pencil_description *result, int slowest,
                                            Command command, CommandResult *done) {
    Dispatcher *dispatcher = run->dispatcher;
    command.out = dispatcher_new_id(dispatcher);
    command.description = *result;
    TRY(description_resolve(&command.description, dispatcher->cluster->ranks));
    CommandResult made = {0};
    TRY(dispatch(dispatcher, &command, &made));
    done->report = made.report;
    Array array = array_of_elements(&(pencil_array_options){.format = PENCIL_FORMAT_RAW},
                                    result->grid.gdims, result->settings.dtype);
    for (int i = 0; i < 3; i++)
        array.order[i] = i == 2 ? slowest : i + (i >= slowest);
    pencil_status status = move_pieces(run, COMMAND_READ_PIECE, command.out, &array, done->values);
    dispatch_tidy(dispatcher, &(Command){.kind = COMMAND_DELETE_FIELD, .inputs = {command.out}});
    return status;
}

pencil_status dispatch_for_reply(Run *run, const pencil_description *result, int slowest,
                                 const Command *command, CommandResult *done) {
    pencil_dtype dtype = result->settings.dtype;
    int64_t points = volume(result->grid.gdims), numbers = points * dtype_as_lanes(dtype).lanes;
    if (!run_has_room_for(run, (double)numbers))
        return REFUSE(LIMIT_EXCEEDED, "out",
                      "the result has %" PRId64 " numbers, and JSON takes at most %d; name a field "
                      "for it with out, and download that",
                      numbers, MAX_RESULT_NUMBERS);
    TRY(allocate_result(run, points * dtype_bytes(dtype), &done->values));
    pencil_status status = numbers > MAX_RESULT_NUMBERS
                               ? dispatch_through_field(run, result, slowest, *command, done)
                               : dispatch(run->dispatcher, command, done);
    if (status != PENCIL_OK)
        free(done->values);
    return status;
}
