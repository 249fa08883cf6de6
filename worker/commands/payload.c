/* One walk over the pointers serves to measure, to pack and to unpack. It always takes them in the
   same order, so the payload needs no offsets: a packed pointer only says whether it was NULL. */
#include "elements/dtype.h"
#include "state.h"

#include <string.h>

typedef enum { MEASURE, PACK, UNPACK } Pass;

typedef struct {
    Pass pass;
    char *block;
    int64_t used;
} Walk;

/* Gives where the bytes lie from now on. */
static void *carry(Walk *walk, const void *data, int64_t bytes) {
    if (!data)
        return NULL;
    int64_t place = walk->used;
    walk->used += round_up(bytes, sizeof(double));
    if (walk->pass == PACK)
        memcpy(walk->block + place, data, (size_t)bytes);
    return walk->pass == MEASURE ? (void *)data : walk->block + place;
}

static const char *carry_text(Walk *walk, const char *text) {
    if (!text)
        return NULL;
    return carry(walk, text,
                 (int64_t)strlen(walk->pass == UNPACK ? walk->block + walk->used : text) + 1);
}

static const char *const *carry_texts(Walk *walk, const char *const *list, int count) {
    const char **texts = carry(walk, list, count * (int64_t)sizeof *list);
    for (int i = 0; texts && i < count; i++) {
        const char *text = carry_text(walk, texts[i]);
        if (walk->pass != MEASURE)
            texts[i] = text;
    }
    return texts;
}

static void carry_lists(Walk *walk, const double *lists[3], const int64_t counts[3]) {
    for (int dim = 0; dim < 3; dim++)
        lists[dim] = carry(walk, lists[dim], counts[dim] * (int64_t)sizeof(double));
}

static void carry_bands(Walk *walk, SolvePayload *payload) {
    pencil_band *bands = payload->options.bands;
    for (int i = 0; i < payload->options.band_count; i++)
        bands[i].values = carry(walk, bands[i].values, payload->points * (int64_t)sizeof(double));
}

static void carry_placements(Walk *walk, FilePayload *arguments) {
    pencil_placement *placements =
        carry(walk, arguments->file.placements, arguments->count * (int64_t)sizeof *placements);
    arguments->file.placements = placements;
    for (int i = 0; placements && i < arguments->count; i++) {
        pencil_placement placement = placements[i];
        carry_lists(walk, placement.coordinates, placement.coordinate_counts);
        if (walk->pass != MEASURE)
            placements[i] = placement;
    }
}

static void carry_file(Walk *walk, FilePayload *arguments) {
    pencil_file *file = &arguments->file;
    file->root = carry_text(walk, file->root);
    file->path = carry_text(walk, file->path);
    file->dataset = carry_text(walk, file->dataset);
    for (int i = 0; i < arguments->count; i++)
        arguments->names[i] = carry_text(walk, arguments->names[i]);
    file->trailer_values =
        carry(walk, file->trailer_values, file->trailer_count * (int64_t)sizeof(double));
    carry_lists(walk, file->coordinates, file->coordinate_counts);
    carry_placements(walk, arguments);
    arguments->stored = carry(walk, arguments->stored, sizeof *arguments->stored);
    pencil_extra *extras = carry(walk, file->extras, file->extra_count * (int64_t)sizeof *extras);
    file->extras = extras;
    for (int i = 0; extras && i < file->extra_count; i++) {
        pencil_extra extra = extras[i];
        extra.name = carry_text(walk, extra.name);
        extra.values = carry(walk, extra.values,
                             (extra.is_scalar ? 1 : extra.count) * scalar_bytes(extra.scalar));
        if (walk->pass != MEASURE)
            extras[i] = extra;
    }
}

static void carry_expression(Walk *walk, ExpressionPayload *payload) {
    pencil_expression *expression = &payload->expression;
    expression->text = carry_text(walk, expression->text);
    expression->list = carry_texts(walk, expression->list, expression->list_count);
    pencil_variable *variables =
        carry(walk, expression->variables, expression->variable_count * (int64_t)sizeof *variables);
    expression->variables = variables;
    for (int i = 0; variables && i < expression->variable_count; i++) {
        pencil_variable variable = variables[i];
        variable.name = carry_text(walk, variable.name);
        variable.values = carry(walk, variable.values, variable.count * (int64_t)sizeof(double));
        if (walk->pass != MEASURE)
            variables[i] = variable;
    }
    carry_bands(walk, &payload->solve);
    pencil_histogram_options *histogram = &payload->histogram;
    histogram->second = carry_text(walk, histogram->second);
    histogram->weights = carry_text(walk, histogram->weights);
    histogram->weight_list = carry_texts(walk, histogram->weight_list, histogram->weight_count);
    for (pencil_bins *bins = histogram->bins; bins < histogram->bins + 2; bins++)
        bins->edges = carry(walk, bins->edges, (bins->count + 1) * (int64_t)sizeof(double));
}

static void carry_sample(Walk *walk, SamplePayload *payload) {
    pencil_sample_options *options = &payload->options;
    options->points = carry(walk, options->points, 3 * options->count * (int64_t)sizeof(double));
    carry_lists(walk, options->coordinates, payload->coordinate_counts);
}

static int64_t walk_pointers(Pass pass, const Command *command, void *payload) {
    Walk walk = {pass, payload, round_up(command->payload.bytes, sizeof(double))};
    switch (command->kind) {
    case COMMAND_COMPUTE:
    case COMMAND_REDUCE_EXPR:
    case COMMAND_SOLVE_EXPR:
    case COMMAND_HISTOGRAM:
        carry_expression(&walk, payload);
        break;
    case COMMAND_POISSON:
        carry_lists(&walk, ((PoissonPayload *)payload)->options.faces,
                    ((PoissonPayload *)payload)->face_counts);
        break;
    case COMMAND_SOLVE:
        carry_bands(&walk, payload);
        break;
    case COMMAND_RESAMPLE:
        carry_lists(&walk, ((ResamplePayload *)payload)->options.positions,
                    ((ResamplePayload *)payload)->position_counts);
        break;
    case COMMAND_SAMPLE:
        carry_sample(&walk, payload);
        break;
    case COMMAND_LOAD:
    case COMMAND_SAVE:
        carry_file(&walk, payload);
        break;
    default:
        break;
    }
    return walk.used;
}

static int64_t copy_and_walk(Pass pass, const Command *command, char *block) {
    if (command->payload.bytes > 0)
        memcpy(block, command->payload.data, (size_t)command->payload.bytes);
    return walk_pointers(pass, command, block);
}

int64_t payload_measure(const Command *command, char scratch[SHORT_PAYLOAD_BYTES]) {
    return copy_and_walk(MEASURE, command, scratch);
}

void payload_pack(const Command *command, char *block) {
    copy_and_walk(PACK, command, block);
}

void payload_unpack(Command *command, char *block) {
    walk_pointers(UNPACK, command, block);
    command->payload.data = block;
}
