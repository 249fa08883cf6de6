/* Every rank gets all positions, and adds up the taps that it owns: see SampleTask. So the field
   needs no halos and never moves, and the script does not depend on where the positions lie. */
#include "operations/sample.h"

#include "base/names.h"
#include "elements/dtype.h"
#include "script/call.h"
#include "script/totals.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    pencil_sample_options options;
    pencil_description result;
    void *values;
} Sample;

typedef struct {
    const pencil_field *field, *to;
    Cells positions, sums, values; /* without their addresses */
    const Operand *position_room, *coordinate_rooms[3], *value_room;
    Totals totals, fault;
} Sampler;

static Cells dense_cells(const int64_t count[3], pencil_dtype dtype) {
    Cells cells = {.dtype = dtype_as_lanes(dtype)};
    int64_t stride = dtype_bytes(dtype);
    for (int dim = 0; dim < 3; stride *= count[dim++]) {
        cells.box.count[dim] = count[dim];
        cells.stride[dim] = stride;
    }
    return cells;
}

static pencil_status upload(const Execution *run, const Operand *room, const double *numbers) {
    return numbers ? DEVICE_CALL(run->context, copy_bytes, run->stream, room->data, numbers,
                                 room->bytes)
                   : PENCIL_OK;
}

static pencil_status add_taps(const void *state, Execution *run) {
    const Sampler *sampler = state;
    const pencil_sample_options *options = &((const Sample *)run->arguments)->options;
    const pencil_field *field = sampler->field;
    if (volume(field->layout.owned.count) == 0)
        return DEVICE_CALL(run->context, set_bytes, run->stream, sampler->totals.on_device->data, 0,
                           sampler->totals.on_device->bytes);
    SampleTask task = {.field = field_cells(field, field->layout.owned),
                       .is_complex = scalar_kind(field->settings.dtype.scalar) == 'c',
                       .is_nearest = options->method == PENCIL_SAMPLE_NEAREST,
                       .boundary = options->boundary,
                       .positions = sampler->positions,
                       .total = sampler->totals.scalar,
                       .totals = (uint64_t *)sampler->totals.on_device->data,
                       .fault = (uint64_t *)sampler->fault.on_device->data};
    task.positions.data = sampler->position_room->data;
    TRY(upload(run, sampler->position_room, options->points));
    for (int dim = 0; dim < 3; dim++) {
        task.gdims[dim] = field->grid.gdims[dim];
        task.coordinates[dim] = (const double *)sampler->coordinate_rooms[dim]->data;
        TRY(upload(run, sampler->coordinate_rooms[dim], options->coordinates[dim]));
    }
    return DEVICE_CALL(run->context, sample, run->stream, &task);
}

static pencil_status refuse_fault(const void *state, Execution *run) {
    (void)run;
    const Sampler *sampler = state;
    int64_t raised = *(const int64_t *)sampler->fault.on_host->data, fault = raised % SAMPLE_FAULTS;
    int64_t number = volume(sampler->sums.box.count) - raised / SAMPLE_FAULTS;
    if (raised == 0)
        return PENCIL_OK;
    if (fault == SAMPLE_NOWHERE)
        return FAIL_PARAM("points", "point %" PRId64 " is NaN, or lies more than 1e15 points away",
                          number);
    return FAIL_PARAM("boundary",
                      "point %" PRId64
                      " lies past the field's %s edge along %s, which has no rule; "
                      "give boundary, such as periodic or edge",
                      number, fault % 2 ? "high" : "low", AXIS_NAMES[fault / 2]);
}

static pencil_status combine(const void *totals, Execution *run) {
    totals_combine_on_device(totals, run);
    return PENCIL_OK;
}

static pencil_status hand_over(const void *state, Execution *run) {
    const Sampler *sampler = state;
    void *wanted = ((const Sample *)run->arguments)->values;
    Cells sums = sampler->sums, values = sampler->values;
    sums.data = sampler->totals.on_device->data;
    values.data = sampler->value_room->data;
    if (wanted) {
        TRY(DEVICE_CALL(run->context, convert, run->stream, &sums, &values));
        TRY(DEVICE_CALL(run->context, copy_bytes, run->stream, wanted, values.data,
                        sampler->value_room->bytes));
    }
    if (!sampler->to || volume(sampler->to->layout.owned.count) == 0)
        return PENCIL_OK;
    sums.box = sampler->to->layout.owned;
    for (int dim = 0; dim < 3; dim++)
        sums.data += sums.box.start[dim] * sums.stride[dim];
    Cells cells = field_cells(sampler->to, sums.box);
    return DEVICE_CALL(run->context, convert, run->stream, &sums, &cells);
}

/* To each rank that has any of the field. */
static pencil_status bring_positions(Script *script, Sampler *sampler) {
    const pencil_field *points = script->inputs[1];
    const int64_t *count = sampler->sums.box.count;
    sampler->positions =
        dense_cells(count, points ? points->settings.dtype : (pencil_dtype){PENCIL_F64, 3});
    if (!points)
        return script_room(script, WORKSPACE_ROOM, count[2] * sampler->positions.stride[2],
                           &sampler->position_room);
    const Window all = {.is_repeated = true};
    MoveRequest request = {
        .movement = window_movement(field_spread(points), field_spread(sampler->field),
                                    (Window[3]){all, all, all}),
        .backend = transpose_backend(script->context, points->grid.transpose_backend)};
    int parts[3];
    distribution_parts(&request.movement.to, script->context->team.rank, parts);
    Layout layout = movement_destination(&request.movement, parts);
    memcpy(sampler->positions.stride, layout.stride, sizeof layout.stride);
    TRY(script_room(script, WORKSPACE_ROOM, layout.bytes, &sampler->position_room));
    return script_move(script, &request, (Holder){.field = points},
                       (Holder){.memory = sampler->position_room});
}

static pencil_status reserve(Script *script, const Sample *sample, Sampler *sampler) {
    const int64_t *count = sample->result.grid.gdims;
    pencil_dtype dtype = dtype_as_lanes(sample->result.settings.dtype);
    if ((double)count[0] * (double)count[1] * (double)count[2] > 0x1p48)
        return FAIL_PARAM("points", "there are more than 2^48 points; sample fewer at a time");
    sampler->values = dense_cells(count, dtype);
    sampler->sums = dense_cells(count, dtype_reduced(dtype, PENCIL_SUM));
    sampler->totals = (Totals){.scalar = sampler->sums.dtype.scalar,
                               .op = PENCIL_SUM,
                               .count = volume(count) * dtype.lanes};
    sampler->fault = (Totals){.scalar = PENCIL_I64, .op = PENCIL_MAX, .count = 1, .steers = true};
    TRY(totals_reserve(script, &sampler->totals));
    TRY(totals_reserve(script, &sampler->fault));
    for (int dim = 0; dim < 3; dim++) {
        int64_t numbers = sample->options.coordinates[dim] ? sampler->field->grid.gdims[dim] : 0;
        TRY(script_room(script, WORKSPACE_ROOM, numbers * (int64_t)sizeof(double),
                        &sampler->coordinate_rooms[dim]));
    }
    return script_room(script, WORKSPACE_ROOM, volume(count) * dtype_bytes(dtype),
                       &sampler->value_room);
}

static pencil_status write_sample(Script *script, void *arguments) {
    Sampler blank = {.field = script->inputs[0], .to = script->out}, *sampler;
    TRY(SCRIPT_KEEP(script, blank, &sampler));
    TRY(reserve(script, arguments, sampler));
    TRY(bring_positions(script, sampler));
    TRY(script_clear_totals(script, &sampler->fault));
    TRY(script_work(script, add_taps, sampler, NULL, NULL));
    TRY(script_combine_totals(script, &sampler->fault));
    TRY(script_work(script, refuse_fault, sampler, NULL, NULL));
    TRY(script_meeting(script, combine, &sampler->totals));
    return script_work(script, hand_over, sampler, NULL, NULL);
}

pencil_status pencil_sample_result(const pencil_field *from, const pencil_field *points,
                                   const pencil_sample_options *options,
                                   pencil_description *result) {
    REQUIRE(from);
    REQUIRE(result);
    if (points && points->context != from->context)
        return FAIL_PARAM("points", "the fields belong to different contexts");
    pencil_description field = field_description(from),
                       positions = field_description(points ? points : from);
    return sample_result(&field, points ? &positions : NULL,
                         options ? options : &(pencil_sample_options){0}, from->context->team.size,
                         result);
}

static void take_fingerprints(const pencil_sample_options *options, const int64_t gdims[3],
                              Call *call) {
    call->settings = FINGERPRINT(2 * options->method + !call->out, options->count);
    call->values =
        fingerprint(0, options->points, options->points ? 3 * options->count * sizeof(double) : 0);
    for (int dim = 0; dim < 3; dim++) {
        const double *along = options->coordinates[dim];
        call->settings = 2 * call->settings + !along;
        call->values = fingerprint(call->values, along, along ? gdims[dim] * sizeof *along : 0);
        for (int side = 0; side < 2; side++) {
            const pencil_rule *rule = &options->boundary.rules[dim][side];
            call->values = FINGERPRINT(call->values + rule->kind, rule->value);
        }
    }
}

/* In place of REQUIRE, where another field, if there is one, leads to the other ranks. */
#define REQUIRE_BESIDE(field, other)                                                               \
    if (other) {                                                                                   \
        REQUIRE_ON_ALL((other)->context, field);                                                   \
    }                                                                                              \
    REQUIRE(field)

pencil_status pencil_sample(const pencil_field *from, const pencil_field *points,
                            const pencil_sample_options *options, void *values, pencil_field *to) {
    REQUIRE_BESIDE(from, to ? to : points);
    Team *team = &from->context->team;
    Sample sample = {.options = options ? *options : (pencil_sample_options){0}, .values = values};
    TRY(team_object(team, pencil_sample_result(from, points, options, &sample.result)));
    TRY(team_object(team, to ? field_check_result(from, to, &sample.result) : PENCIL_OK));
    Call call = {.name = "sample",
                 .context = from->context,
                 .inputs = {from, points},
                 .out = to,
                 .result = &sample.result,
                 .write = write_sample,
                 .arguments = &sample,
                 .stream = PENCIL_BLOCKING};
    take_fingerprints(&sample.options, from->grid.gdims, &call);
    return perform(&call);
}
