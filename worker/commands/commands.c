/* The command table. A row says how a new `out` is made, and runs the command through pencil.h,
   whose calls succeed or fail on all ranks together. Rolling back is removing the new `out`. */
#include "movement/movement.h"
#include "objects/field.h"
#include "operations/copying.h"
#include "operations/files/inspected.h"
#include "state.h"
#include "team/pulse.h"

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
} Task;

typedef struct {
    pencil_status (*run)(const Task *task); /* may be NULL */
    /* Fills in an `out` that is new. NULL leaves it an outline, which the operation gives memory.
     */
    pencil_status (*make_out)(const Task *task);
    bool can_stop; /* when it is cancelled, unless it writes a field that existed */
} CommandRow;

/* For functions that insist on room for their result on every rank. */
#define VALUES(task, type) ((task)->values ? (type *)(task)->values : &(type){0})

static pencil_status make_with(const Task *task,
                               pencil_status (*zero)(const pencil_field *field, Stream stream)) {
    TRY(field_allocate(task->out));
    return complete(task->context, zero(task->out, task->context->queue.stream));
}

static pencil_status make_result(const Task *task) {
    return make_with(task, field_zero_margins);
}

static pencil_status make_zeroed(const Task *task) {
    return make_with(task, field_zero);
}

static pencil_status make_snapshot(const Task *task) {
    TRY(team_vote(&task->context->team, PENCIL_OK, NULL)); /* whether all have their object */
    *VALUES(task, uint64_t) = worker_field_version(task->worker, task->command->inputs[0]);
    *task->out = *task->inputs[0];
    task->out->buffer->references++;
    return PENCIL_OK;
}

static pencil_status delete_field(const Task *task) {
    remove_object(task->worker, task->command->inputs[0]);
    return PENCIL_OK;
}

static pencil_status trim(const Task *task) {
    return pencil_trim(task->context);
}

static pencil_status write_from_arena(const Task *task) {
    return write_piece(task->worker, task->inputs[0], task->payload);
}

static pencil_status read_into_arena(const Task *task) {
    return read_piece(task->worker, task->inputs[0], task->payload);
}

static pencil_status adopt(const Task *task) {
    TRY(adopt_upload(task->out, task->inputs[0], *(const int *)task->payload));
    TRY(pencil_field_set_basis(task->out, task->command->description.basis));
    return delete_field(task);
}

static pencil_status fill(const Task *task) {
    return pencil_fill(task->out, task->payload);
}

static pencil_status verify(const Task *task) {
    return pencil_verify(task->inputs[0], task->payload, VALUES(task, pencil_mismatches));
}

static pencil_status transpose(const Task *task) {
    return pencil_transpose_as(task->inputs[0], task->out, &task->command->description.settings,
                               *(const pencil_transpose_backend *)task->payload);
}

static pencil_status update_halos(const Task *task) {
    note_write(task->worker, task->command->inputs[0]);
    TRY(pencil_update_halos(task->inputs[0], task->payload, PENCIL_BLOCKING));
    Movement movement = halo_movement(field_spread(task->inputs[0]), task->payload);
    *VALUES(task, int64_t) = halo_bytes(&movement);
    return PENCIL_OK;
}

static pencil_status copy(const Task *task) {
    return field_copy(task->inputs[0], task->out, *(const Copy *)task->payload, PENCIL_BLOCKING);
}

static pencil_status reduce(const Task *task) {
    return task->out ? pencil_reduce_into(task->inputs[0], task->payload, task->out)
                     : pencil_reduce(task->inputs[0], task->payload, task->values);
}

static pencil_status evaluate(const Task *task) {
    const ExpressionPayload *payload = task->payload;
    pencil_grid grid = {task->context, payload->grid};
    pencil_expression expression = payload->expression;
    expression.grid = &grid;
    for (int i = 0; i < MAX_COMMAND_INPUTS && task->inputs[i]; i++)
        ((pencil_variable *)expression.variables)[payload->input_variables[i]].field =
            task->inputs[i];
    if (task->command->kind == COMMAND_COMPUTE)
        return pencil_compute(&expression, task->out, PENCIL_BLOCKING);
    if (task->command->kind == COMMAND_SOLVE_EXPR)
        return pencil_solve_expression(&expression, task->out, &payload->solve.options,
                                       PENCIL_BLOCKING);
    if (task->command->kind == COMMAND_HISTOGRAM)
        return pencil_histogram(task->context, &expression, &payload->histogram,
                                VALUES(task, pencil_histogram_result));
    return task->out ? pencil_reduce_expression_into(&expression, &payload->reduction, task->out)
                     : pencil_reduce_expression(task->context, &expression, &payload->reduction,
                                                task->values);
}

static pencil_status barrier(const Task *task) {
    return pencil_barrier(task->context, task->values);
}

static pencil_status benchmark(const Task *task) {
    return pencil_benchmark(task->context, task->payload, task->observer,
                            VALUES(task, pencil_case));
}

static pencil_status measure_links(const Task *task) {
    MeasuredLinks *measured = VALUES(task, MeasuredLinks);
    return pencil_measure_links(task->context, task->payload, task->observer, measured->links,
                                &measured->count);
}

static pencil_status autotune(const Task *task) {
    return autotune_with_interludes(task->worker, task->payload, task->observer,
                                    VALUES(task, pencil_grid_settings));
}

static pencil_status fft(const Task *task) {
    return pencil_fft(task->inputs[0], task->out, task->payload, PENCIL_BLOCKING);
}

static pencil_status poisson(const Task *task) {
    const PoissonPayload *payload = task->payload;
    return pencil_poisson(task->inputs[0], task->out, &payload->options, task->values);
}

static pencil_status solve(const Task *task) {
    const SolvePayload *payload = task->payload;
    return pencil_solve(task->inputs[0], task->out, &payload->options, PENCIL_BLOCKING);
}

static pencil_status resample(const Task *task) {
    const ResamplePayload *payload = task->payload;
    return pencil_resample(task->inputs[0], task->out, &payload->options);
}

static pencil_status spectrum(const Task *task) {
    return pencil_spectrum(task->inputs[0], task->payload, task->values);
}

static pencil_status load(const Task *task) {
    const FilePayload *arguments = task->payload;
    return load_inspected(task->out, &arguments->file, arguments->stored, task->observer,
                          task->values);
}

static pencil_status save(const Task *task) {
    const FilePayload *arguments = task->payload;
    return pencil_save_many((const pencil_field *const *)task->inputs, arguments->names,
                            arguments->count, &arguments->file, task->observer, task->values);
}

static const CommandRow COMMANDS[COMMAND_KIND_COUNT] = {
    [COMMAND_CREATE_FIELD] = {.make_out = make_zeroed},
    [COMMAND_DELETE_FIELD] = {.run = delete_field},
    [COMMAND_TRIM_POOL] = {.run = trim},
    [COMMAND_SNAPSHOT] = {.make_out = make_snapshot},
    [COMMAND_WRITE_PIECE] = {.run = write_from_arena},
    [COMMAND_READ_PIECE] = {.run = read_into_arena},
    [COMMAND_ADOPT] = {.run = adopt},
    [COMMAND_FILL] = {.run = fill},
    [COMMAND_VERIFY] = {.run = verify},
    [COMMAND_TRANSPOSE] = {.run = transpose},
    [COMMAND_HALO] = {.run = update_halos},
    [COMMAND_COPY] = {.run = copy},
    [COMMAND_REDUCE] = {.run = reduce, .can_stop = true},
    [COMMAND_COMPUTE] = {.run = evaluate, .can_stop = true},
    [COMMAND_REDUCE_EXPR] = {.run = evaluate, .can_stop = true},
    [COMMAND_HISTOGRAM] = {.run = evaluate, .can_stop = true},
    [COMMAND_BARRIER] = {.run = barrier},
    [COMMAND_BENCHMARK] = {.run = benchmark},
    [COMMAND_LINKS] = {.run = measure_links},
    [COMMAND_AUTOTUNE] = {.run = autotune},
    [COMMAND_FFT] = {.run = fft, .can_stop = true},
    [COMMAND_POISSON] = {.run = poisson, .can_stop = true},
    [COMMAND_SOLVE] = {.run = solve, .can_stop = true},
    [COMMAND_SOLVE_EXPR] = {.run = evaluate, .can_stop = true},
    [COMMAND_SPECTRUM] = {.run = spectrum, .can_stop = true},
    [COMMAND_RESAMPLE] = {.run = resample, .can_stop = true},
    [COMMAND_LOAD] = {.run = load, .make_out = make_result},
    [COMMAND_SAVE] = {.run = save},
    [COMMAND_STOP] = {0},
};

static pencil_status refuse_unknown(ObjectId id) {
    return FAIL(PENCIL_SYSTEM_ERROR, "the ranks have no field %" PRIu64, id);
}

static pencil_status find_fields(Task *task, const CommandRow *row, Object **added) {
    const Command *command = task->command;
    for (int i = 0; i < MAX_COMMAND_INPUTS && command->inputs[i] != 0; i++)
        if (!(task->inputs[i] = find_field(task->worker, command->inputs[i])))
            return refuse_unknown(command->inputs[i]);
    task->out = find_field(task->worker, command->out);
    if (task->out || command->out == 0)
        return PENCIL_OK;
    const pencil_description *description = &command->description;
    /* A failure here takes the place of the vote with which the other ranks go on. */
    TRY(team_object(&task->context->team, add_object(task->worker, command->out, added)));
    task->out = &(*added)->field;
    if (command->kind != COMMAND_SNAPSHOT) {
        *task->out = field_outline(task->context, &description->grid, &description->settings);
        field_take_basis(task->out, description);
    }
    return row->make_out ? row->make_out(task) : PENCIL_OK;
}

pencil_status run_command(Worker *worker, const Command *command, CommandResult *result) {
    const CommandRow *row = &COMMANDS[command->kind];
    Task task = {.worker = worker,
                 .context = worker->context,
                 .command = command,
                 .payload = command->payload.data,
                 .observer = &result->observer,
                 .values = result->values};
    Object *added = NULL;
    Pulse *pulse = worker->context->team.pulse;
    bool is_harmless = !find_field(worker, command->out);
    pulse_begin_command(pulse, row->can_stop && is_harmless, result->is_cancelled);
    pencil_status status = find_fields(&task, row, &added);
    note_write(worker, command->out);
    if (status == PENCIL_OK && row->run)
        status = row->run(&task);
    if (status != PENCIL_OK && added)
        remove_object(worker, added->id);
    pulse_end_command(pulse);
    return status == PENCIL_OK ? pencil_last_report(worker->context, &result->report) : status;
}
