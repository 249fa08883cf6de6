#include "evaluator.h"

#include "elements/dtype.h"

#include <string.h>

/* How the points of every rank are divided into zones, and where each input is read from. All of
   it is the same on all ranks. */
typedef struct {
    Script *script;
    const Evaluator *evaluator;
    Gathered *gathered;
    Distribution walked;
    const pencil_field *fields[MAX_INPUTS]; /* the script's own; NULL for an array */
    uint64_t in_place;                      /* a bit for each input that lies like the points */
    Window zones[MAX_ZONES][3];             /* with no offsets yet */
    int zone_count;
} Gathering;

View view_from(const int64_t start[3], const int64_t stride[3]) {
    View view = {0};
    for (int dim = 0; dim < 3; dim++) {
        view.stride[dim] = stride[dim];
        view.origin -= (uintptr_t)start[dim] * (uintptr_t)stride[dim];
    }
    return view;
}

static bool is_repeated(const Input *input, int dim) {
    return input->variable.description.grid.gdims[dim] == 1;
}

static bool is_field_read(const Input *input) {
    return input->is_read && input->variable.kind == VARIABLE_FIELD;
}

/* The rule's part that chooses a point; its value is in the program. */
static pencil_beyond fold_of(const Input *input, int dim, int side) {
    pencil_beyond kind = input->variable.boundary.rules[dim][side].kind;
    bool goes_there = side ? input->most[dim] > 0 : input->least[dim] < 0;
    if (!goes_there || is_repeated(input, dim))
        return PENCIL_BEYOND_UNSET;
    if (kind == PENCIL_BEYOND_WALL)
        return PENCIL_BEYOND_SYMMETRIC;
    return kind == PENCIL_BEYOND_CONSTANT ? PENCIL_BEYOND_EDGE : kind;
}

static Reading reading_of(const Gathering *gathering, const Input *input) {
    Reading reading = {dtype_as_lanes(input->variable.description.settings.dtype).scalar, {{0}}};
    for (int dim = 0; dim < 3; dim++)
        for (int side = 0; side < 2; side++) {
            pencil_beyond fold = fold_of(input, dim, side);
            bool is_in_window = fold == PENCIL_BEYOND_PERIODIC && is_field_read(input) &&
                                gathering->walked.split[dim].parts > 1;
            reading.folds[dim][side] = is_in_window ? PENCIL_BEYOND_UNSET : fold;
        }
    return reading;
}

/* Brings what `zone` reads of a field. */
static Movement gathering_movement(const Gathering *gathering, const Input *input,
                                   const Window zone[3]) {
    Window windows[3];
    for (int dim = 0; dim < 3; dim++) {
        windows[dim] = is_repeated(input, dim) ? (Window){.is_repeated = true} : zone[dim];
        if (is_repeated(input, dim) || gathering->walked.split[dim].parts == 1)
            continue;
        windows[dim].least = input->least[dim];
        windows[dim].most = input->most[dim];
        for (int side = 0; side < 2; side++)
            windows[dim].folds[side] = fold_of(input, dim, side);
    }
    return window_movement(field_spread(input->variable.handle), gathering->walked, windows);
}

static bool lies_like_the_points(const Gathering *gathering, const Input *input) {
    Input unshifted = *input;
    memset(unshifted.least, 0, sizeof unshifted.least);
    memset(unshifted.most, 0, sizeof unshifted.most);
    Movement movement = gathering_movement(gathering, &unshifted, (Window[3]){0});
    int fastest = gathering->walked.order[0];
    return windows_are_held(&movement) &&
           (movement.from.order[0] == fastest || is_repeated(input, fastest) ||
            is_repeated(input, movement.from.order[0]));
}

/* A point may be overwritten only by the result that is made from it. */
static bool is_in_the_way(const Script *script, const Input *input, const pencil_field *field) {
    if (script_is_apart(script, field, script->out))
        return false;
    bool is_shifted = false;
    for (int dim = 0; dim < 3; dim++)
        is_shifted |= input->least[dim] != 0 || input->most[dim] != 0;
    return is_shifted || field->settings.dtype.lanes > 1 ||
           !script_is_same(script, field, script->out);
}

static void choose_in_place(Gathering *gathering, bool writes_out) {
    const Formula *formula = &gathering->evaluator->formula;
    for (int i = 0, fields = 0; i < formula->input_count; i++) {
        const Input *input = &formula->inputs[i];
        if (input->variable.kind == VARIABLE_FIELD)
            gathering->fields[i] = gathering->script->inputs[fields++];
        if (is_field_read(input) && lies_like_the_points(gathering, input) &&
            !(writes_out && is_in_the_way(gathering->script, input, gathering->fields[i])))
            gathering->in_place |= UINT64_C(1) << i;
    }
}

/* Peels a zone off each side of each cut axis, the slowest first, as deep as any offset goes. */
static void divide_into_zones(Gathering *gathering) {
    const Formula *formula = &gathering->evaluator->formula;
    Window rest[3] = {0};
    for (int position = 2; position >= 0; position--) {
        int dim = gathering->walked.order[position];
        int *depths = rest[dim].depths;
        for (int i = 0; i < formula->input_count && gathering->walked.split[dim].parts > 1; i++) {
            if (!(gathering->in_place >> i & 1) || is_repeated(&formula->inputs[i], dim))
                continue;
            depths[0] = (int)max64(depths[0], -formula->inputs[i].least[dim]);
            depths[1] = (int)max64(depths[1], formula->inputs[i].most[dim]);
        }
        for (int side = 0; side < 2; side++) {
            rest[dim].slab = side ? SLAB_HIGH : SLAB_LOW;
            if (depths[side] > 0)
                memcpy(gathering->zones[gathering->zone_count++], rest, sizeof rest);
        }
        rest[dim].slab = SLAB_INNER;
    }
    memcpy(gathering->zones[gathering->zone_count++], rest, sizeof rest);
}

/* An input as a zone reads it. */
typedef struct {
    Holder holder;
    View view;
} Placed;

static Placed placed_at(const Input *input, Holder holder, const Layout *layout) {
    int64_t stride[3];
    for (int dim = 0; dim < 3; dim++)
        stride[dim] = is_repeated(input, dim) ? 0 : layout->stride[dim];
    View view = view_from(layout->owned.start, stride);
    view.origin += layout->origin;
    return (Placed){holder, view};
}

static pencil_status fill_window(Gathering *gathering, int index, const Movement *movement,
                                 Placed *placed) {
    Script *script = gathering->script;
    const pencil_field *field = gathering->fields[index];
    int parts[3];
    distribution_parts(&movement->to, script->context->team.rank, parts);
    Layout layout = movement_destination(movement, parts);
    Holder window = {0};
    TRY(script_room(script, WORKSPACE_ROOM, layout.bytes, &window.memory));
    *placed = placed_at(&gathering->evaluator->formula.inputs[index], window, &layout);
    MoveRequest request = {.movement = *movement,
                           .backend =
                               transpose_backend(script->context, field->grid.transpose_backend)};
    return script_move(script, &request, (Holder){.field = field}, window);
}

typedef struct {
    int input;
    const Operand *room;
} Upload;

static pencil_status upload_array(const void *state, Execution *run) {
    const Upload *upload = state;
    return DEVICE_CALL(run->context, copy_bytes, run->stream, upload->room->data,
                       formula_of(run)->inputs[upload->input].variable.handle, upload->room->bytes);
}

static pencil_status place_array(Gathering *gathering, int index, Placed *placed) {
    const Input *input = &gathering->evaluator->formula.inputs[index];
    int64_t bytes = volume(input->variable.description.grid.gdims) * (int64_t)sizeof(double);
    const Layout layout = {.stride = {sizeof(double), sizeof(double), sizeof(double)}};
    Upload upload = {.input = index}, *kept;
    TRY(script_room(gathering->script, WORKSPACE_ROOM, bytes, &upload.room));
    TRY(SCRIPT_KEEP(gathering->script, upload, &kept));
    *placed = placed_at(input, (Holder){.memory = upload.room}, &layout);
    return script_work(gathering->script, upload_array, kept, NULL, NULL);
}

static pencil_status place_input(Gathering *gathering, int index) {
    const Input *input = &gathering->evaluator->formula.inputs[index];
    const pencil_field *field = gathering->fields[index];
    bool is_in_place = field && gathering->in_place >> index & 1;
    Placed whole;
    if (!field) {
        TRY(place_array(gathering, index, &whole));
    } else if (is_in_place) {
        whole = placed_at(input, (Holder){.field = field}, &field->layout);
    } else {
        Movement movement = gathering_movement(gathering, input, (Window[3]){0});
        TRY(fill_window(gathering, index, &movement, &whole));
    }
    for (int zone = 0; zone < gathering->zone_count; zone++) {
        Placed placed = whole;
        if (is_in_place) {
            Movement movement = gathering_movement(gathering, input, gathering->zones[zone]);
            TRY(windows_are_held(&movement) ? PENCIL_OK
                                            : fill_window(gathering, index, &movement, &placed));
        }
        gathering->gathered->evaluation.zones[zone].views[index] = placed.view;
        gathering->gathered->holders[zone][index] = placed.holder;
    }
    return PENCIL_OK;
}

static void describe_evaluation(const Gathering *gathering) {
    const Evaluator *evaluator = gathering->evaluator;
    Gathered *gathered = gathering->gathered;
    const Formula *formula = &evaluator->formula;
    Evaluation *evaluation = &gathered->evaluation;
    evaluation->input_count = formula->input_count;
    evaluation->is_sliced = evaluator->is_sliced;
    evaluation->taken = evaluator->taken;
    for (int i = 0; i < formula->input_count; i++)
        evaluation->readings[i] = reading_of(gathering, &formula->inputs[i]);
    for (int dim = 0; dim < 3; dim++) {
        int64_t points = evaluation->points[dim] = evaluator->walked.grid.gdims[dim];
        pencil_basis_kind basis = formula_basis(formula, dim).kind;
        bool is_signed = basis == PENCIL_BASIS_POINTS || basis == PENCIL_BASIS_FOURIER;
        evaluation->first_negative_mode[dim] = is_signed ? (points + 1) / 2 : points;
        evaluation->order[dim] = gathering->walked.order[dim];
    }
    for (int zone = 0; zone < gathering->zone_count; zone++) {
        Zone *kept = &evaluation->zones[evaluation->zone_count];
        *kept = evaluation->zones[zone];
        memmove(gathered->holders[evaluation->zone_count], gathered->holders[zone],
                sizeof gathered->holders[zone]);
        kept->box = window_slabs(gathering->zones[zone], evaluator->walked.layout.owned);
        if (evaluator->is_sliced)
            kept->box = slice_numbers_in(&evaluator->taken, kept->box);
        evaluation->zone_count += volume(kept->box.count) > 0;
    }
}

pencil_status script_gather(Script *script, const Evaluator *evaluator, bool writes_out,
                            const Gathered **gathered) {
    Gathering gathering = {
        .script = script, .evaluator = evaluator, .walked = field_spread(&evaluator->walked)};
    TRY(script_keep(script, NULL, sizeof **gathered, NULL, &gathering.gathered));
    choose_in_place(&gathering, writes_out);
    divide_into_zones(&gathering);
    for (int i = 0; i < evaluator->formula.input_count; i++)
        if (evaluator->formula.inputs[i].is_read)
            TRY(place_input(&gathering, i));
    describe_evaluation(&gathering);
    *gathered = gathering.gathered;
    return PENCIL_OK;
}
