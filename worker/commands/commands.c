/* The command table. A row says what must be prepared, and executes through pencil.h, whose calls
   succeed or fail on all ranks together. Rolling back is removing what was prepared. */
#include "dtype.h"
#include "spectral/fft.h"
#include "state.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    Worker *worker;
    pencil_context *context;
    const Command *command;
    CommandResult *result;
    pencil_field *field, *out;
    Object *added;
} Call;

typedef enum {
    ADDS_NOTHING,
    ADDS_GRID,
    ADDS_EMPTY_OUT,
    ADDS_RESULT,     /* a field from out_settings, whose owned cells the command writes */
    ADDS_MISSING_OUT /* a field from out_settings, where `out` is set but not known */
} Addition;

typedef struct {
    bool needs_field;
    Addition adds;
    pencil_status (*execute)(Call *call);
} CommandRow;

static pencil_status create_grid(Call *call) {
    return pencil_grid_create(call->context, &call->command->grid_settings, &call->added->grid);
}

static pencil_status delete_grid(Call *call) {
    remove_object(call->worker, call->command->grid);
    return PENCIL_OK;
}

static pencil_status delete_field(Call *call) {
    remove_object(call->worker, call->command->field);
    return PENCIL_OK;
}

static pencil_status trim(Call *call) {
    return pencil_trim(call->context);
}

static pencil_status snapshot(Call *call) {
    return pencil_field_snapshot(call->field, &call->added->field);
}

static pencil_status write_from_arena(Call *call) {
    return write_piece(call->worker, call->field, &call->command->piece);
}

static pencil_status read_into_arena(Call *call) {
    return read_piece(call->worker, call->field, &call->command->piece);
}

static pencil_status adopt(Call *call) {
    TRY(adopt_upload(call->out, call->field, call->command->adopted_rank));
    return delete_field(call);
}

static pencil_status fill(Call *call) {
    return pencil_fill(call->field, &call->command->pattern);
}

static pencil_status verify(Call *call) {
    return pencil_verify(call->field, &call->command->pattern, &call->result->mismatches);
}

static pencil_status take_report(Call *call, int64_t bytes) {
    pencil_report report;
    TRY(pencil_last_report(call->context, &report));
    memcpy(call->result->backend, report.backend, sizeof report.backend);
    call->result->ms = report.ms;
    call->result->bytes = bytes;
    return PENCIL_OK;
}

static pencil_status transpose(Call *call) {
    const Command *command = call->command;
    TRY(pencil_transpose_as(call->field, call->out, &command->out_settings,
                            command->transpose_backend));
    return take_report(call,
                       volume(call->out->grid.gdims) * dtype_bytes(call->out->settings.dtype));
}

static pencil_status update_halos(Call *call) {
    TRY(pencil_update_halos(call->field, &call->command->halo, PENCIL_BLOCKING));
    Movement movement = halo_movement(field_spread(call->field), &call->command->halo);
    return take_report(call, halo_bytes(&movement));
}

static pencil_status copy(Call *call) {
    TRY(pencil_copy(call->field, call->out, &call->command->copy, PENCIL_BLOCKING));
    return take_report(call,
                       volume(call->command->copy.count) * dtype_bytes(call->out->settings.dtype));
}

static pencil_status reduce(Call *call) {
    const pencil_reduction *reduction = &call->command->reduction;
    TRY(call->out ? pencil_reduce_into(call->field, reduction, call->out)
                  : pencil_reduce(call->field, reduction, call->result->values));
    return take_report(call, 0);
}

static pencil_status barrier(Call *call) {
    return pencil_barrier(call->context, call->result->values);
}

static pencil_status benchmark(Call *call) {
    return pencil_benchmark(call->context, &call->command->workload, &call->result->observer,
                            &call->result->timed);
}

static pencil_status autotune(Call *call) {
    return pencil_autotune(call->context, &call->command->tuning, &call->result->observer,
                           &call->result->best);
}

static pencil_status fft(Call *call) {
    TRY(field_fft(call->field, call->out, &call->command->fft));
    return take_report(call, 0);
}

static pencil_status poisson(Call *call) {
    const Domain *domain = &call->command->domain;
    TRY(field_poisson(call->field, call->out, domain->lengths, domain->laplacian,
                      call->result->mean));
    return take_report(call, 0);
}

static pencil_status spectrum(Call *call) {
    TRY(field_spectrum(call->field, call->command->domain.lengths, call->result->values));
    return take_report(call, 0);
}

static pencil_status load_or_save(Call *call) {
    const FileArray *file = &call->command->file;
    bool loads = call->command->kind == COMMAND_LOAD;
    TRY(transfer_file(call->worker, loads ? call->out : call->field, file, loads,
                      &call->result->observer));
    return take_report(call, file->file_bytes - file->offset - file->trailer);
}

static const CommandRow COMMANDS[COMMAND_KIND_COUNT] = {
    [COMMAND_CREATE_GRID] = {false, ADDS_GRID, create_grid},
    [COMMAND_DELETE_GRID] = {false, ADDS_NOTHING, delete_grid},
    [COMMAND_CREATE_FIELD] = {false, ADDS_MISSING_OUT, NULL},
    [COMMAND_DELETE_FIELD] = {false, ADDS_NOTHING, delete_field},
    [COMMAND_TRIM_POOL] = {false, ADDS_NOTHING, trim},
    [COMMAND_SNAPSHOT] = {true, ADDS_EMPTY_OUT, snapshot},
    [COMMAND_WRITE_PIECE] = {true, ADDS_NOTHING, write_from_arena},
    [COMMAND_READ_PIECE] = {true, ADDS_NOTHING, read_into_arena},
    [COMMAND_ADOPT] = {true, ADDS_MISSING_OUT, adopt},
    [COMMAND_FILL] = {true, ADDS_NOTHING, fill},
    [COMMAND_VERIFY] = {true, ADDS_NOTHING, verify},
    [COMMAND_TRANSPOSE] = {true, ADDS_MISSING_OUT, transpose},
    [COMMAND_HALO] = {true, ADDS_NOTHING, update_halos},
    [COMMAND_COPY] = {true, ADDS_MISSING_OUT, copy},
    [COMMAND_REDUCE] = {true, ADDS_MISSING_OUT, reduce},
    [COMMAND_BARRIER] = {false, ADDS_NOTHING, barrier},
    [COMMAND_BENCHMARK] = {false, ADDS_NOTHING, benchmark},
    [COMMAND_AUTOTUNE] = {false, ADDS_NOTHING, autotune},
    [COMMAND_FFT] = {true, ADDS_RESULT, fft},
    [COMMAND_POISSON] = {true, ADDS_RESULT, poisson},
    [COMMAND_SPECTRUM] = {true, ADDS_NOTHING, spectrum},
    [COMMAND_LOAD] = {false, ADDS_RESULT, load_or_save},
    [COMMAND_SAVE] = {true, ADDS_NOTHING, load_or_save},
    [COMMAND_STOP] = {false, ADDS_NOTHING, NULL},
};

static pencil_field *find_field(Worker *worker, ObjectId id) {
    const Object *object = find_object(worker, id);
    return object ? object->field : NULL;
}

/* Saves the pass that would zero the owned cells. */
static pencil_status create_result(const pencil_grid *grid, const pencil_field_settings *settings,
                                   pencil_field **field) {
    pencil_status status;
    *field = team_calloc(&grid->context->team, 1, sizeof **field, &status);
    if (!*field)
        return status;
    **field = field_outline(grid->context, &grid->settings, settings);
    TRY(field_allocate(*field));
    return complete(grid->context, field_zero_margins(*field));
}

static pencil_status prepare_out(Call *call, Addition adds) {
    const Command *command = call->command;
    call->out = find_field(call->worker, command->out);
    if (call->out || command->out == 0)
        return PENCIL_OK;
    const Object *grid = find_object(call->worker, command->grid);
    if (!grid)
        return FAIL_PARAM("grid", "the ranks have no grid %" PRIu64, command->grid);
    TRY(add_object(call->worker, command->out, &call->added));
    pencil_field **out = &call->added->field;
    TRY(adds == ADDS_RESULT ? create_result(grid->grid, &command->out_settings, out)
                            : pencil_field_create(grid->grid, &command->out_settings, out));
    call->out = call->added->field;
    return PENCIL_OK;
}

static pencil_status prepare(Call *call, const CommandRow *row) {
    const Command *command = call->command;
    call->field = find_field(call->worker, command->field);
    if (row->needs_field && !call->field)
        return FAIL_PARAM("field", "the ranks have no field %" PRIu64, command->field);
    if (row->adds == ADDS_GRID || row->adds == ADDS_EMPTY_OUT)
        return add_object(call->worker, row->adds == ADDS_GRID ? command->grid : command->out,
                          &call->added);
    return row->adds == ADDS_NOTHING ? PENCIL_OK : prepare_out(call, row->adds);
}

pencil_status run_command(Worker *worker, const Command *command, CommandResult *result) {
    const CommandRow *row = &COMMANDS[command->kind];
    Call call = {
        .worker = worker, .context = worker->context, .command = command, .result = result};
    pencil_status status = prepare(&call, row);
    if (status == PENCIL_OK && row->execute)
        status = row->execute(&call);
    if (status != PENCIL_OK && call.added)
        remove_object(worker, call.added->id);
    return status;
}
