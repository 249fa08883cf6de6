#include "evaluator.h"
#include "operations/compute.h"

static void release_kernel(pencil_context *context, void *pass) {
    if (context->device->expressions->release)
        context->device->expressions->release(&((Pass *)pass)->evaluation);
}

pencil_status pass_prepare(Script *script, const Gathered *gathered, const Program *program,
                           Sink sink, Pass **pass) {
    Device *device = script->context->device;
    TRY(script_keep(script, NULL, sizeof **pass, release_kernel, pass));
    **pass = (Pass){gathered, gathered->evaluation, sink.to.origin};
    Evaluation *evaluation = &(*pass)->evaluation;
    evaluation->program = program;
    evaluation->sink = sink;
    if (script->context->team.pulse)
        evaluation->part_points = moment_of_work(device->is_cuda) / program_cost(program);
    int64_t bytes = 0;
    TRY(device->expressions->prepare(device, evaluation, &bytes));
    need_at_least(&script->needs, WORKSPACE_WORK, bytes);
    return PENCIL_OK;
}

/* The service sees that a GPU is at work only when a part has ended. */
static pencil_status pause_between_parts(const Execution *run) {
    Pulse *pulse = run->context->team.pulse;
    if (run->context->device->is_cuda) {
        TRY(DEVICE_CALL(run->context, synchronize, run->stream));
        pulse_note_work(pulse);
    }
    return pulse_check(pulse);
}

pencil_status pass_run(Pass *pass, const Program *program, char *sink_data, const Execution *run) {
    Device *device = run->context->device;
    Evaluation *evaluation = &pass->evaluation;
    evaluation->program = program;
    evaluation->sink.to.origin = pass->sink_origin + (uintptr_t)sink_data;
    evaluation->scratch = pool_workspace(&run->context->pool, WORKSPACE_WORK);
    for (int i = 0; i < evaluation->zone_count; i++) {
        Zone zone = evaluation->zones[i];
        for (int input = 0; input < evaluation->input_count; input++) {
            Holder holder = pass->gathered->holders[i][input];
            if (holder.field || holder.memory)
                zone.views[input].origin += (uintptr_t)holder_operand(holder).data;
        }
        Box whole = zone.box;
        for (int64_t done = 0; done < volume(whole.count); done += volume(zone.box.count)) {
            TRY(done > 0 ? pause_between_parts(run) : PENCIL_OK);
            zone.box = evaluation_part(evaluation, whole, done);
            TRY(device->expressions->run(device, run->stream, evaluation, &zone));
        }
    }
    return PENCIL_OK;
}
