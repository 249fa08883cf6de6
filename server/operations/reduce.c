#include "checks.h"
#include "dtype.h"
#include "operations/operation.h"
#include "request/document.h"
#include "request/element.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    Name field, out;
    pencil_reduction reduction;
} Reduce;

/* A reduction's result: its type and points, and the axes along which the reply nests it. */
typedef struct {
    pencil_dtype dtype;
    int64_t shape[3];
    bool nested[3];
} Reduced;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    static const char *const SCOPE_NAMES[] = {"global", "rank", NULL};
    (void)cluster;
    Reduce *reduce = arguments;
    bool axes[3] = {true, true, true};
    int scope = 0;
    require_key(reader, "field", NAME, &reduce->field);
    read_key(reader, "op", CHOICE(REDUCE_OP_NAMES), &reduce->reduction.op);
    read_key(reader, "axes", AXES, axes);
    read_key(reader, "scope", CHOICE(SCOPE_NAMES), &scope);
    read_key(reader, "out", NAME, &reduce->out);
    reduce->reduction.per_rank = scope == 1;
    for (int dim = 0; dim < 3; dim++)
        reduce->reduction.keep[dim] = !axes[dim];
    return reader_finish(reader);
}

/* The values from axis `dim` on, indexed in the order x, y, z; in memory x is fastest. */
// NOLINTNEXTLINE(misc-no-recursion): three levels deep
static json_t *values_json(const Reduced *reduced, const char *values, int dim, int64_t stride) {
    if (dim == 3)
        return element_json(reduced->dtype, values);
    if (!reduced->nested[dim])
        return values_json(reduced, values, dim + 1, stride);
    json_t *array = json_array();
    for (int64_t i = 0; i < reduced->shape[dim]; i++)
        json_array_append_new(array, values_json(reduced, values + i * stride, dim + 1,
                                                 stride * reduced->shape[dim]));
    return array;
}

static pencil_status reduce_to_json(Run *run, const Reduced *reduced, const Command *command,
                                    CommandResult *result) {
    int64_t numbers = volume(reduced->shape) * dtype_as_lanes(reduced->dtype).lanes;
    if (numbers > MAX_RESULT_NUMBERS)
        return REFUSE(LIMIT_EXCEEDED, "out",
                      "the result has %" PRId64 " numbers, and JSON takes at most %d; name a field "
                      "for it with out, and download that",
                      numbers, MAX_RESULT_NUMBERS);
    result->values = malloc((size_t)(volume(reduced->shape) * dtype_bytes(reduced->dtype)));
    if (!result->values)
        return FAIL_ALLOCATION("the result");
    pencil_status status = dispatch(run->dispatcher, command, result);
    if (status == PENCIL_OK)
        json_object_set_new(run->result, "value",
                            values_json(reduced, result->values, 0, dtype_bytes(reduced->dtype)));
    free(result->values);
    return status;
}

static pencil_status reduce_to_field(Dispatcher *dispatcher, const Name *name,
                                     const Reduced *reduced, Command *command,
                                     CommandResult *result) {
    Field out;
    if (!catalog_find(&dispatcher->fields, name->text, &out)) {
        Draft draft;
        TRY(draft_with_grid(dispatcher, name, reduced->shape,
                            &(pencil_field_settings){.dtype = reduced->dtype}, &draft));
        return draft_produce(dispatcher, &draft, command, result);
    }
    TRY(check_out_fits(&out, "gdims", phrase_triple(out.grid.settings.gdims).text,
                       phrase_triple(reduced->shape).text));
    TRY(check_out_fits(&out, "dtype", dtype_name(out.settings.dtype).text,
                       dtype_name(reduced->dtype).text));
    command->out = out.id;
    command->out_settings = out.settings;
    return dispatch(dispatcher, command, result);
}

static pencil_status run_reduce(Run *run, const void *arguments) {
    const Reduce *reduce = arguments;
    const pencil_reduction *reduction = &reduce->reduction;
    Field field;
    TRY(catalog_get(&run->dispatcher->fields, "field", reduce->field.text, &field));
    TRY(check_reduction(field.settings.dtype, reduction));
    Reduced reduced = {.dtype = dtype_reduced(field.settings.dtype, reduction->op),
                       .nested = {reduction->keep[0] || reduction->per_rank, reduction->keep[1],
                                  reduction->keep[2]}};
    reduction_shape(&field.grid.settings, reduction, reduced.shape);
    Command command = {.kind = COMMAND_REDUCE, .field = field.id, .reduction = *reduction};
    CommandResult result = {0};
    if (reduce->out.text[0]) {
        TRY(reduce_to_field(run->dispatcher, &reduce->out, &reduced, &command, &result));
        json_object_set_new(run->result, "out", json_string(reduce->out.text));
    } else {
        TRY(reduce_to_json(run, &reduced, &command, &result));
    }
    run_report(run, json_pack("{ss so}", "dtype", dtype_name(reduced.dtype).text, "ms",
                              measure_json(result.ms)));
    return PENCIL_OK;
}

const Operation REDUCE = {
    .name = "reduce", .argument_bytes = sizeof(Reduce), .decode = decode, .run = run_reduce};
