#include "operations/delivery.h"

#include "elements/dtype.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

static pencil_status send_pieces(Dispatcher *dispatcher, const Delivery *delivery, Lease lease,
                                 const char *values) {
    ArenaPiece sent = {.offset = lease.offset};
    Command command = {.kind = COMMAND_WRITE_PIECE,
                       .inputs = {delivery->draft.field.id},
                       .payload = PAYLOAD(sent)};
    for (int64_t done = 0; done < array_bytes(&delivery->array); done += piece_bytes(&sent.piece)) {
        sent.piece = array_piece(&delivery->array, done, lease.bytes);
        memcpy(worker_arena(dispatcher->worker) + lease.offset, values + done,
               (size_t)piece_bytes(&sent.piece));
        TRY(dispatch(dispatcher, &command, NULL));
    }
    return PENCIL_OK;
}

pencil_status delivery_finish(Run *run, Delivery *delivery, const double *values) {
    Dispatcher *dispatcher = run->dispatcher;
    TRY(draft_run(&delivery->draft, &(Command){.kind = COMMAND_CREATE_FIELD}, NULL));
    Lease lease;
    TRY(arena_lease(run->arena, min64(array_bytes(&delivery->array), MAX_PIECE_BYTES), &lease));
    pencil_status status = send_pieces(dispatcher, delivery, lease, (const char *)values);
    arena_return(run->arena, lease);
    TRY(status);
    TRY(draft_commit(&delivery->draft));
    json_object_set_new(run->result, "out", json_string(delivery->draft.field.name.text));
    return PENCIL_OK;
}

pencil_status dispatch_for_reply(Run *run, const pencil_description *result, const Command *command,
                                 CommandResult *done) {
    pencil_dtype dtype = result->settings.dtype;
    int64_t points = volume(result->grid.gdims), numbers = points * dtype_as_lanes(dtype).lanes;
    if (numbers > MAX_RESULT_NUMBERS)
        return REFUSE(LIMIT_EXCEEDED, "out",
                      "the result has %" PRId64 " numbers, and JSON takes at most %d; name a field "
                      "for it with out, and download that",
                      numbers, MAX_RESULT_NUMBERS);
    done->values = malloc((size_t)(points * dtype_bytes(dtype)));
    if (!done->values)
        return FAIL_ALLOCATION("the result");
    pencil_status status = dispatch(run->dispatcher, command, done);
    if (status != PENCIL_OK)
        free(done->values);
    return status;
}
