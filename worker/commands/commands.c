/* The command table. A row says how a new `out` is made, and runs the command through pencil.h,
   whose calls succeed or fail on all ranks together. Rolling back is removing the new `out`. */
#include "file_payload.h"
#include "objects/field.h"
#include "state.h"

#include <inttypes.h>

/* A command with its fields looked up. */
typedef struct {
    Worker *worker;
    pencil_context *context;
    const Command *command;
    const void *payload;
    const pencil_observer *observer;
    void *values; /* NULL on all ranks but 0 */
    pencil_field *inputs[MAX_COMMAND_INPUTS], *out;
} Call;

typedef struct {
    pencil_status (*run)(const Call *call);                            /* may be NULL */
    pencil_status (*make_out)(const Call *call, pencil_field **field); /* NULL: it makes none */
} CommandRow;

/* For functions that insist on room for their result on every rank. */
#define VALUES(call, type) ((call)->values ? (type *)(call)->values : &(type){0})

static pencil_status make_result(const Call *call, pencil_field **field) {
    return pencil_field_allocate(call->context, &call->command->description, field);
}

static pencil_status make_zeroed(const Call *call, pencil_field **field) {
    const pencil_description *description = &call->command->description;
    pencil_grid *grid;
    TRY(pencil_grid_create(call->context, &description->grid, &grid));
    pencil_status status = pencil_field_create(grid, &description->settings, field);
    pencil_grid_destroy(grid);
    return status == PENCIL_OK ? pencil_field_set_basis(*field, description->basis) : status;
}

static pencil_status make_snapshot(const Call *call, pencil_field **field) {
    *VALUES(call, uint64_t) = worker_field_version(call->worker, call->command->inputs[0]);
    return pencil_field_snapshot(call->inputs[0], field);
}

static pencil_status delete_field(const Call *call) {
    remove_object(call->worker, call->command->inputs[0]);
    return PENCIL_OK;
}

static pencil_status trim(const Call *call) {
    return pencil_trim(call->context);
}

static pencil_status write_from_arena(const Call *call) {
    return write_piece(call->worker, call->inputs[0], call->payload);
}

static pencil_status read_into_arena(const Call *call) {
    return read_piece(call->worker, call->inputs[0], call->payload);
}

static pencil_status adopt(const Call *call) {
    TRY(adopt_upload(call->out, call->inputs[0], *(const int *)call->payload));
    TRY(pencil_field_set_basis(call->out, call->command->description.basis));
    return delete_field(call);
}

static pencil_status fill(const Call *call) {
    return pencil_fill(call->out, call->payload);
}

static pencil_status verify(const Call *call) {
    return pencil_verify(call->inputs[0], call->payload, VALUES(call, pencil_mismatches));
}

static pencil_status transpose(const Call *call) {
    return pencil_transpose_as(call->inputs[0], call->out, &call->command->description.settings,
                               *(const pencil_transpose_backend *)call->payload);
}

static pencil_status update_halos(const Call *call) {
    note_write(call->worker, call->command->inputs[0]);
    TRY(pencil_update_halos(call->inputs[0], call->payload, PENCIL_BLOCKING));
    Movement movement = halo_movement(field_spread(call->inputs[0]), call->payload);
    *VALUES(call, int64_t) = halo_bytes(&movement);
    return PENCIL_OK;
}

static pencil_status copy(const Call *call) {
    const CopyPayload *copied = call->payload;
    return pencil_copy_slice(call->inputs[0], call->out, &copied->slice, copied->out_start,
                             PENCIL_BLOCKING);
}

static pencil_status reduce(const Call *call) {
    return call->out ? pencil_reduce_into(call->inputs[0], call->payload, call->out)
                     : pencil_reduce(call->inputs[0], call->payload, call->values);
}

static pencil_status evaluate(const Call *call) {
    return run_expression(call->context, call->command, call->inputs, call->out, call->values);
}

static pencil_status barrier(const Call *call) {
    return pencil_barrier(call->context, call->values);
}

static pencil_status benchmark(const Call *call) {
    return pencil_benchmark(call->context, call->payload, call->observer,
                            VALUES(call, pencil_case));
}

static pencil_status autotune(const Call *call) {
    return autotune_with_interludes(call->worker, call->payload, call->observer,
                                    VALUES(call, pencil_grid_settings));
}

static pencil_status fft(const Call *call) {
    return pencil_fft(call->inputs[0], call->out, call->payload, PENCIL_BLOCKING);
}

static pencil_status poisson(const Call *call) {
    pencil_poisson_options options = ((const ListsPayload *)call->payload)->poisson;
    point_at_lists(call->payload, options.faces);
    return pencil_poisson(call->inputs[0], call->out, &options, call->values);
}

static pencil_status resample(const Call *call) {
    pencil_resample_options options = ((const ListsPayload *)call->payload)->resample;
    point_at_lists(call->payload, options.positions);
    return pencil_resample(call->inputs[0], call->out, &options);
}

static pencil_status spectrum(const Call *call) {
    return pencil_spectrum(call->inputs[0], call->payload, call->values);
}

static pencil_status load(const Call *call) {
    const FilePayload *arguments = file_payload_unpack((void *)call->payload);
    return pencil_load(call->out, &arguments->file, call->observer, call->values);
}

static pencil_status save(const Call *call) {
    const FilePayload *arguments = file_payload_unpack((void *)call->payload);
    return pencil_save_many((const pencil_field *const *)call->inputs, arguments->names,
                            arguments->count, &arguments->file, call->observer, call->values);
}

static const CommandRow COMMANDS[COMMAND_KIND_COUNT] = {
    [COMMAND_CREATE_FIELD] = {NULL, make_zeroed},
    [COMMAND_DELETE_FIELD] = {delete_field, NULL},
    [COMMAND_TRIM_POOL] = {trim, NULL},
    [COMMAND_SNAPSHOT] = {NULL, make_snapshot},
    [COMMAND_WRITE_PIECE] = {write_from_arena, NULL},
    [COMMAND_READ_PIECE] = {read_into_arena, NULL},
    [COMMAND_ADOPT] = {adopt, NULL},
    [COMMAND_FILL] = {fill, NULL},
    [COMMAND_VERIFY] = {verify, NULL},
    [COMMAND_TRANSPOSE] = {transpose, make_result},
    [COMMAND_HALO] = {update_halos, NULL},
    [COMMAND_COPY] = {copy, make_zeroed},
    [COMMAND_REDUCE] = {reduce, make_result},
    [COMMAND_COMPUTE] = {evaluate, make_result},
    [COMMAND_REDUCE_EXPR] = {evaluate, make_result},
    [COMMAND_HISTOGRAM] = {evaluate, NULL},
    [COMMAND_BARRIER] = {barrier, NULL},
    [COMMAND_BENCHMARK] = {benchmark, NULL},
    [COMMAND_AUTOTUNE] = {autotune, NULL},
    [COMMAND_FFT] = {fft, make_result},
    [COMMAND_POISSON] = {poisson, make_result},
    [COMMAND_SPECTRUM] = {spectrum, NULL},
    [COMMAND_RESAMPLE] = {resample, make_result},
    [COMMAND_LOAD] = {load, make_result},
    [COMMAND_SAVE] = {save, NULL},
    [COMMAND_STOP] = {NULL, NULL},
};

static pencil_status refuse_unknown(ObjectId id) {
    return FAIL(PENCIL_SYSTEM_ERROR, "the ranks have no field %" PRIu64, id);
}

static pencil_status find_fields(Call *call, const CommandRow *row, Object **added) {
    const Command *command = call->command;
    for (int i = 0; i < MAX_COMMAND_INPUTS && command->inputs[i] != 0; i++)
        if (!(call->inputs[i] = find_field(call->worker, command->inputs[i])))
            return refuse_unknown(command->inputs[i]);
    call->out = find_field(call->worker, command->out);
    if (call->out || command->out == 0)
        return PENCIL_OK;
    if (!row->make_out)
        return refuse_unknown(command->out);
    TRY(add_object(call->worker, command->out, added));
    TRY(row->make_out(call, &(*added)->field));
    call->out = (*added)->field;
    return PENCIL_OK;
}

pencil_status run_command(Worker *worker, const Command *command, CommandResult *result) {
    const CommandRow *row = &COMMANDS[command->kind];
    Call call = {.worker = worker,
                 .context = worker->context,
                 .command = command,
                 .payload = command->payload.data,
                 .observer = &result->observer,
                 .values = result->values};
    Object *added = NULL;
    pencil_status status = find_fields(&call, row, &added);
    note_write(worker, command->out);
    if (status == PENCIL_OK && row->run)
        status = row->run(&call);
    if (status != PENCIL_OK && added)
        remove_object(worker, added->id);
    return status == PENCIL_OK ? pencil_last_report(worker->context, &result->report) : status;
}
