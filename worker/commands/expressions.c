/* The commands that carry an expression: each turns its payload back into pencil.h's structs. */
#include "state.h"

#include <stdlib.h>

static const void *part(const ExpressionPayload *payload, int64_t offset) {
    return offset ? (const char *)payload + offset : NULL;
}

static pencil_status count(pencil_context *context, const ExpressionPayload *payload,
                           const pencil_expression *expression, pencil_histogram_result *values) {
    pencil_histogram_options options = payload->histogram;
    options.second = part(payload, payload->second);
    options.weights = part(payload, payload->weights);
    for (int i = 0; i < 2; i++)
        options.bins[i].edges = part(payload, payload->edges[i]);
    return pencil_histogram(context, expression, &options,
                            values ? values : &(pencil_histogram_result){0});
}

pencil_status run_expression(pencil_context *context, const Command *command,
                             pencil_field *const *inputs, pencil_field *out, void *values) {
    const ExpressionPayload *payload = command->payload.data;
    const PackedVariable *packed = part(payload, payload->variables);
    pencil_status status;
    pencil_variable *variables = calloc(payload->variable_count + 1, sizeof *variables);
    if (!variables)
        return team_object(&context->team, FAIL_NO_MEMORY("an expression", -1, -1));
    for (int i = 0; i < payload->variable_count; i++) {
        const PackedVariable *from = &packed[i];
        variables[i] = (pencil_variable){.name = part(payload, from->name),
                                         .field = from->input >= 0 ? inputs[from->input] : NULL,
                                         .values = part(payload, from->values),
                                         .count = from->count,
                                         .axis = from->axis,
                                         .number = from->number,
                                         .boundary = from->boundary};
    }
    pencil_grid grid = {context, payload->grid};
    pencil_expression expression = {part(payload, payload->text), variables,
                                    payload->variable_count, &grid};
    if (command->kind == COMMAND_COMPUTE)
        status = pencil_compute(&expression, out, PENCIL_BLOCKING);
    else if (command->kind == COMMAND_HISTOGRAM)
        status = count(context, payload, &expression, values);
    else if (out)
        status = pencil_reduce_expression_into(&expression, &payload->reduction, out);
    else
        status = pencil_reduce_expression(context, &expression, &payload->reduction, values);
    free(variables);
    return status;
}
