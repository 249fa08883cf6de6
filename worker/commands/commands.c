/* Runs each kind of command through pencil.h, whose calls succeed or fail on all ranks together.
   Rolling back is removing a new `out`. */
#include "movement/movement.h"
#include "objects/field.h"
#include "operations/copying.h"
#include "operations/files/inspected.h"
#include "operations/spectra.h"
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

/* For functions that insist on room for their result on every rank. */
#define VALUES(task, type) ((task)->values ? (type *)(task)->values : &(type){0})

static pencil_status make_snapshot(const Task *task) {
    TRY(team_vote(&task->context->team, PENCIL_OK, NULL)); /* whether all have their object */
    *VALUES(task, uint64_t) = worker_field_version(task->worker, task->command->inputs[0]);
    *task->out = *find_field(task->worker, task->command->inputs[0]);
    task->out->buffer->references++;
    return PENCIL_OK;
}

static pencil_status adopt(const Task *task) {
    TRY(adopt_upload(task->out, task->inputs[0], *(const int *)task->payload));
    TRY(pencil_field_set_basis(task->out, task->command->description.basis));
    remove_object(task->worker, task->command->inputs[0]);
    return PENCIL_OK;
}

static pencil_status update_halos(const Task *task) {
    int count = 0;
    while (count < MAX_COMMAND_INPUTS && task->inputs[count])
        note_write(task->worker, task->command->inputs[count++]);
    TRY(pencil_update_halos_many(task->inputs, count, task->payload, PENCIL_BLOCKING));
    Movement movement = halo_movement(field_spread(task->inputs[0]), task->payload);
    *VALUES(task, int64_t) = count * halo_bytes(&movement);
    return PENCIL_OK;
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
        return pencil_compute_slice(&expression, payload->is_sliced ? &payload->slice : NULL,
                                    task->out, PENCIL_BLOCKING);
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

static pencil_status measure_links(const Task *task) {
    MeasuredLinks *measured = VALUES(task, MeasuredLinks);
    return pencil_measure_links(task->context, task->payload, task->observer, measured->links,
                                &measured->count);
}

static pencil_status run_task(const Task *task) {
    pencil_context *context = task->context;
    pencil_field *in = task->inputs[0], *out = task->out;
    const void *payload = task->payload;
    const FilePayload *file = payload;
    switch (task->command->kind) {
    case COMMAND_DELETE_FIELD:
        remove_object(task->worker, task->command->inputs[0]);
        break;
    case COMMAND_TRIM_POOL:
        return pencil_trim(context);
    case COMMAND_WRITE_PIECE:
        return write_piece(task->worker, in, payload);
    case COMMAND_READ_PIECE:
        return read_piece(task->worker, in, payload);
    case COMMAND_ADOPT:
        return adopt(task);
    case COMMAND_FILL:
        return pencil_fill(out, payload);
    case COMMAND_VERIFY:
        return pencil_verify(in, payload, VALUES(task, pencil_mismatches));
    case COMMAND_TRANSPOSE:
        return pencil_transpose_as(in, out, &task->command->description.settings,
                                   *(const pencil_transpose_backend *)payload);
    case COMMAND_HALO:
        return update_halos(task);
    case COMMAND_COPY:
        return field_copy(in, out, *(const Copy *)payload, PENCIL_BLOCKING);
    case COMMAND_REDUCE:
        return out ? pencil_reduce_into(in, payload, out)
                   : pencil_reduce(in, payload, task->values);
    case COMMAND_COMPUTE:
    case COMMAND_REDUCE_EXPR:
    case COMMAND_HISTOGRAM:
    case COMMAND_SOLVE_EXPR:
        return evaluate(task);
    case COMMAND_BARRIER:
        return pencil_barrier(context, task->values);
    case COMMAND_BENCHMARK:
        return pencil_benchmark(context, payload, task->observer, VALUES(task, pencil_case));
    case COMMAND_LINKS:
        return measure_links(task);
    case COMMAND_AUTOTUNE:
        return autotune_with_interludes(task->worker, payload, task->observer,
                                        VALUES(task, pencil_grid_settings));
    case COMMAND_FFT:
        return pencil_fft(in, out, payload, PENCIL_BLOCKING);
    case COMMAND_POISSON:
        return pencil_poisson(in, out, &((const PoissonPayload *)payload)->options, task->values);
    case COMMAND_SOLVE:
        return pencil_solve(in, out, &((const SolvePayload *)payload)->options, PENCIL_BLOCKING);
    case COMMAND_SPECTRUM:
        return spectrum_into_sums(in, payload, task->values);
    case COMMAND_RESAMPLE:
        return pencil_resample(in, out, &((const ResamplePayload *)payload)->options);
    case COMMAND_SAMPLE:
        return pencil_sample(in, task->inputs[1], &((const SamplePayload *)payload)->options,
                             task->values, out);
    case COMMAND_LOAD:
        return load_inspected(out, &file->file, file->stored, task->observer, task->values);
    case COMMAND_SAVE:
        return pencil_save_many((const pencil_field *const *)task->inputs, file->names, file->count,
                                &file->file, task->observer, task->values);
    case COMMAND_CREATE_FIELD:
    case COMMAND_SNAPSHOT: /* find_fields() has made `out` */
    case COMMAND_STOP:
        break;
    }
    return PENCIL_OK;
}

/* Those that stop when they are cancelled, unless they write a field that existed. */
static const bool CAN_STOP[COMMAND_STOP + 1] = {
    [COMMAND_REDUCE] = true,    [COMMAND_COMPUTE] = true,    [COMMAND_REDUCE_EXPR] = true,
    [COMMAND_HISTOGRAM] = true, [COMMAND_FFT] = true,        [COMMAND_POISSON] = true,
    [COMMAND_SOLVE] = true,     [COMMAND_SOLVE_EXPR] = true, [COMMAND_SPECTRUM] = true,
    [COMMAND_RESAMPLE] = true};

static pencil_status find_fields(Task *task, Object **added) {
    const Command *command = task->command;
    for (int i = 0; i < MAX_COMMAND_INPUTS && command->inputs[i] != 0; i++)
        if (!(task->inputs[i] = find_field(task->worker, command->inputs[i])))
            return FAIL(PENCIL_SYSTEM_ERROR, "the ranks have no field %" PRIu64,
                        command->inputs[i]);
    task->out = find_field(task->worker, command->out);
    if (task->out || command->out == 0)
        return PENCIL_OK;
    const pencil_description *description = &command->description;
    /* A failure here takes the place of the vote with which the other ranks go on. */
    TRY(team_object(&task->context->team, add_object(task->worker, command->out, added)));
    task->out = &(*added)->field;
    if (command->kind == COMMAND_SNAPSHOT)
        return make_snapshot(task);
    *task->out = field_outline(task->context, &description->grid, &description->settings);
    field_take_basis(task->out, description);
    if (command->kind != COMMAND_CREATE_FIELD && command->kind != COMMAND_LOAD)
        return PENCIL_OK; /* the operation gives the outline memory */
    return field_allocate_zeroed(task->out, command->kind == COMMAND_LOAD);
}

pencil_status run_command(Worker *worker, const Command *command, CommandResult *result) {
    Task task = {.worker = worker,
                 .context = worker->context,
                 .command = command,
                 .payload = command->payload.data,
                 .observer = &result->observer,
                 .values = result->values};
    Object *added = NULL;
    Pulse *pulse = worker->context->team.pulse;
    bool is_harmless = !find_field(worker, command->out);
    pulse_begin_command(pulse, CAN_STOP[command->kind] && is_harmless, result->is_cancelled);
    pencil_status status = find_fields(&task, &added);
    note_write(worker, command->out);
    if (status == PENCIL_OK)
        status = run_task(&task);
    if (status != PENCIL_OK && added)
        remove_object(worker, added->id);
    pulse_end_command(pulse);
    return status == PENCIL_OK ? pencil_last_report(worker->context, &result->report) : status;
}
