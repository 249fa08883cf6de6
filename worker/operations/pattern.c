/* Fills fields with patterns, and checks them on the device. */
#include "mismatches.h"

#include "elements/dtype.h"
#include "operations/pattern.h"
#include "script/call.h"

#include <string.h>

static GridPattern over_grid(const pencil_field *field, const pencil_pattern *pattern) {
    GridPattern over = {.pattern = *pattern};
    memcpy(over.gdims, field->grid.gdims, sizeof over.gdims);
    return over;
}

/* Of the constant, only the field's element counts. */
static uint64_t pattern_fingerprint(const pencil_pattern *pattern, pencil_dtype dtype) {
    return pattern->kind == PENCIL_PATTERN_CONSTANT
               ? fingerprint(0, pattern->value, dtype_bytes(dtype))
               : FINGERPRINT(pattern->kind, pattern->seed);
}

static pencil_status fill(const void *state, Execution *run) {
    const pencil_field *field = state;
    Cells cells = field_cells(field, field->layout.owned);
    return DEVICE_CALL(run->context, fill, run->stream, &cells, run->arguments);
}

static pencil_status write_fill(Script *script, void *arguments) {
    (void)arguments;
    return script_work(script, fill, script->out, NULL, NULL);
}

pencil_status pencil_fill(pencil_field *field, const pencil_pattern *pattern) {
    REQUIRE(field);
    pencil_context *context = field->context;
    REQUIRE_ON_ALL(context, pattern);
    pencil_description before = field_description(field), result;
    TRY(team_object(&context->team, fill_result(&before, pattern, &result)));
    GridPattern over = over_grid(field, pattern);
    return perform(&(Call){.name = "fill",
                           .context = context,
                           .out = field,
                           .result = &result,
                           .values = pattern_fingerprint(pattern, field->settings.dtype),
                           .write = write_fill,
                           .arguments = &over,
                           .stream = PENCIL_BLOCKING});
}

pencil_status tally_mismatches(const pencil_field *field, Box box, const pencil_pattern *pattern,
                               MismatchTally *tally) {
    Cells cells = field_cells(field, box);
    GridPattern over = over_grid(field, pattern);
    return DEVICE_CALL(field->context, verify, field->context->queue.stream, &cells, &over, tally);
}

static pencil_status read_element(const pencil_field *field, const int64_t point[3],
                                  void *element) {
    pencil_context *context = field->context;
    TRY(DEVICE_CALL(context, copy_bytes, context->queue.stream, element,
                    field->data + layout_offset(&field->layout, point),
                    dtype_bytes(field->settings.dtype)));
    return queue_leave(&context->queue, PENCIL_BLOCKING);
}

static pencil_status describe_first(const pencil_field *field, const pencil_pattern *pattern,
                                    int64_t index, pencil_mismatches *found) {
    Team *team = &field->context->team;
    Distribution spread = field_spread(field);
    int parts[3];
    for (int dim = 0; dim < 3; dim++) {
        found->first[dim] = index % field->grid.gdims[dim];
        index /= field->grid.gdims[dim];
        parts[dim] = split_owner(&spread.split[dim], found->first[dim]);
    }
    found->rank = distribution_rank(&spread, parts);
    GridPattern over = over_grid(field, pattern);
    pattern_element(&over, dtype_as_lanes(field->settings.dtype), found->first, found->expected);
    TRY(team_vote(team,
                  found->rank == team->rank ? read_element(field, found->first, found->actual)
                                            : PENCIL_OK,
                  NULL));
    return team_broadcast(team, team->all, found->rank, found->actual, sizeof found->actual);
}

pencil_status pencil_verify(const pencil_field *field, const pencil_pattern *pattern,
                            pencil_mismatches *mismatches) {
    REQUIRE(field);
    REQUIRE_ON_ALL(field->context, pattern);
    REQUIRE_ON_ALL(field->context, mismatches);
    Team *team = &field->context->team;
    TRY(team_object(team, check_pattern(pattern)));
    TRY(team_vote_alike(team, queue_settle(&field->context->queue),
                        field_fingerprint(field) +
                            pattern_fingerprint(pattern, field->settings.dtype),
                        "the field and the pattern"));
    MismatchTally tally = {0, INT64_MAX};
    pencil_status status = tally_mismatches(field, field->layout.owned, pattern, &tally);
    Ballot lowest = {{-tally.first}};
    TRY(team_vote(team, status, &lowest));
    *mismatches = (pencil_mismatches){0};
    if (-lowest.word[0] == INT64_MAX)
        return PENCIL_OK;
    TRY(MPI_CALL(MPI_Allreduce, &tally.count, &mismatches->count, 1, MPI_INT64_T, MPI_SUM,
                 team->all));
    return describe_first(field, pattern, -lowest.word[0], mismatches);
}
