#include "evaluator.h"

#include "elements/dtype.h"
#include "operations/compute.h"
#include "team/clock.h"

#include <string.h>

/* How the points of every rank are divided into zones, and where each input is read from. All of
   it is the same on all ranks. */
typedef struct {
    Evaluator *evaluator;
    Distribution walked;
    pencil_stream stream;
    uint64_t in_place;          /* a bit for each input that lies like the points */
    Window zones[MAX_ZONES][3]; /* with no offsets yet */
    int zone_count;
    int64_t bytes; /* of this rank's windows so far */
    bool fills;    /* false while they are only being counted */
} Gathering;

View view_at(const char *data, const int64_t start[3], const int64_t stride[3]) {
    View view = {.origin = (uintptr_t)data};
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
static bool is_in_the_way(const Input *input, const pencil_field *written) {
    const pencil_field *field = input->variable.handle;
    if (!written || !fields_overlap(field, written))
        return false;
    bool is_same = field->data == written->data &&
                   memcmp(&field->layout, &written->layout, sizeof field->layout) == 0 &&
                   memcmp(field->grid.gdims, written->grid.gdims, sizeof field->grid.gdims) == 0;
    for (int dim = 0; dim < 3; dim++)
        is_same = is_same && input->least[dim] == 0 && input->most[dim] == 0;
    return !is_same || field->settings.dtype.lanes > 1 ||
           !dtype_equal(field->settings.dtype, written->settings.dtype);
}

static uint64_t formula_fingerprint(const Evaluator *evaluator, uint64_t hash) {
    const Formula *formula = &evaluator->formula;
    hash = fingerprint(hash, formula->program.steps,
                       formula->program.step_count * sizeof *formula->program.steps);
    const unsigned doubts[] = {formula->doubted, formula->is_wide};
    hash = fingerprint(hash, doubts, sizeof doubts);
    hash = fingerprint(hash, &evaluator->walked.settings.axis, sizeof(int));
    hash = fingerprint(hash, evaluator->walked.grid.gdims, sizeof evaluator->walked.grid.gdims);
    return fingerprint(hash, evaluator->walked.grid.pdims, sizeof evaluator->walked.grid.pdims);
}

/* Whether memory overlaps is for each rank to see. A vote gives the largest set of inputs and not
   their union, so the ranks vote again until none has any to add. */
static pencil_status choose_in_place(Gathering *gathering, const pencil_field *written,
                                     uint64_t purpose) {
    enum { IN_THE_WAY, FINGERPRINT };
    Evaluator *evaluator = gathering->evaluator;
    uint64_t in_the_way = 0, hash = formula_fingerprint(evaluator, purpose);
    for (int i = 0; i < evaluator->formula.input_count; i++) {
        const Input *input = &evaluator->formula.inputs[i];
        if (is_field_read(input) && lies_like_the_points(gathering, input))
            gathering->in_place |= UINT64_C(1) << i;
        if (is_field_read(input) && is_in_the_way(input, written))
            in_the_way |= UINT64_C(1) << i;
    }
    hash = fingerprint(hash, &gathering->in_place, sizeof gathering->in_place);
    for (;;) {
        Ballot ballot = {{[IN_THE_WAY] = (int64_t)(in_the_way & gathering->in_place)}};
        ballot_put_fingerprint(&ballot, FINGERPRINT, hash);
        TRY(team_vote(&evaluator->context->team, PENCIL_OK, &ballot));
        if (!ballot_is_unanimous(&ballot, FINGERPRINT))
            return FAIL(PENCIL_INVALID, "the ranks asked for different things; all must give the "
                                        "same expression, fields and options");
        if (ballot.word[IN_THE_WAY] == 0)
            return PENCIL_OK;
        gathering->in_place &= ~(uint64_t)ballot.word[IN_THE_WAY];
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

static char *take_room(Gathering *gathering, int64_t bytes) {
    int64_t offset = gathering->bytes;
    gathering->bytes += round_up(bytes, PACKING_ALIGNMENT);
    return gathering->fills && bytes > 0 ? gathering->evaluator->windows->allocation.data + offset
                                         : NULL;
}

static View input_view(const Input *input, const char *data, const Layout *layout) {
    int64_t stride[3];
    for (int dim = 0; dim < 3; dim++)
        stride[dim] = is_repeated(input, dim) ? 0 : layout->stride[dim];
    View view = view_at(data, layout->owned.start, stride);
    view.origin += layout->origin;
    return view;
}

static pencil_status fill_window(Gathering *gathering, const Input *input, const Movement *movement,
                                 View *view) {
    pencil_context *context = gathering->evaluator->context;
    const pencil_field *field = input->variable.handle;
    int parts[3];
    distribution_parts(&movement->to, context->team.rank, parts);
    Layout layout = movement_destination(movement, parts);
    MoveRequest request = {
        .movement = *movement,
        .backend = transpose_backend(context, field->grid.transpose_backend),
        .from = field_operand(field),
        .to = {.data = take_room(gathering, layout.bytes), .bytes = layout.bytes},
        .stream = gathering->stream};
    *view = input_view(input, request.to.data, &layout);
    return gathering->fills ? execute(context, &request) : PENCIL_OK;
}

static pencil_status upload(pencil_context *context, char *to, const void *from, int64_t bytes,
                            pencil_stream requested) {
    Stream stream;
    TRY(queue_enter(&context->queue, requested, &stream));
    return DEVICE_CALL(context, copy_bytes, stream, to, from, bytes);
}

static pencil_status place_array(Gathering *gathering, const Input *input, View *view) {
    pencil_context *context = gathering->evaluator->context;
    int64_t bytes = volume(input->variable.description.grid.gdims) * (int64_t)sizeof(double);
    const Layout layout = {.stride = {sizeof(double), sizeof(double), sizeof(double)}};
    if (!context->device->is_cuda) {
        *view = input_view(input, input->variable.handle, &layout);
        return PENCIL_OK;
    }
    char *copy = take_room(gathering, bytes);
    *view = input_view(input, copy, &layout);
    return gathering->fills
               ? team_vote(&context->team,
                           upload(context, copy, input->variable.handle, bytes, gathering->stream),
                           NULL)
               : PENCIL_OK;
}

static pencil_status place_input(Gathering *gathering, int index) {
    const Input *input = &gathering->evaluator->formula.inputs[index];
    const pencil_field *field = input->variable.handle;
    bool is_in_place = gathering->in_place >> index & 1;
    View whole = {0};
    if (input->variable.kind == VARIABLE_ARRAY) {
        TRY(place_array(gathering, input, &whole));
    } else if (is_in_place) {
        whole = input_view(input, field->data, &field->layout);
    } else {
        Movement movement = gathering_movement(gathering, input, (Window[3]){0});
        TRY(fill_window(gathering, input, &movement, &whole));
    }
    for (int zone = 0; zone < gathering->zone_count; zone++) {
        View *view = &gathering->evaluator->evaluation.zones[zone].views[index];
        *view = whole;
        if (!is_in_place)
            continue;
        Movement movement = gathering_movement(gathering, input, gathering->zones[zone]);
        if (!windows_are_held(&movement))
            TRY(fill_window(gathering, input, &movement, view));
    }
    return PENCIL_OK;
}

static pencil_status place_inputs(Gathering *gathering, bool fills) {
    gathering->fills = fills;
    gathering->bytes = 0;
    for (int i = 0; i < gathering->evaluator->formula.input_count; i++)
        if (gathering->evaluator->formula.inputs[i].is_read)
            TRY(place_input(gathering, i));
    return PENCIL_OK;
}

static void describe_evaluation(const Gathering *gathering) {
    Evaluator *evaluator = gathering->evaluator;
    const Formula *formula = &evaluator->formula;
    Evaluation *evaluation = &evaluator->evaluation;
    evaluation->input_count = formula->input_count;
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
        kept->box = window_slabs(gathering->zones[zone], evaluator->walked.layout.owned);
        evaluation->zone_count += volume(kept->box.count) > 0;
    }
}

pencil_status evaluator_gather(Evaluator *evaluator, const pencil_field *written, uint64_t purpose,
                               pencil_stream stream) {
    Gathering gathering = {
        .evaluator = evaluator, .walked = field_spread(&evaluator->walked), .stream = stream};
    TRY(choose_in_place(&gathering, written, purpose));
    divide_into_zones(&gathering);
    TRY(place_inputs(&gathering, false));
    TRY(pool_acquire_workspace(&evaluator->context->pool, BUFFER_DEVICE, gathering.bytes,
                               &evaluator->windows));
    int64_t start_ns = now_ns();
    TRY(place_inputs(&gathering, true));
    evaluator->gathering_ns = now_ns() - start_ns;
    describe_evaluation(&gathering);
    return PENCIL_OK;
}

pencil_status evaluator_prepare(Evaluator *evaluator, const Program *program, const Sink *sink,
                                int64_t *start_ns) {
    pencil_context *context = evaluator->context;
    Evaluation *evaluation = &evaluator->evaluation;
    evaluation->program = program;
    evaluation->sink = *sink;
    pool_release(&context->pool, evaluator->scratch);
    evaluator->scratch = NULL;
    int64_t bytes = 0;
    TRY(team_vote(&context->team,
                  context->device->expressions->prepare(context->device, evaluation, &bytes),
                  NULL));
    TRY(pool_acquire_workspace(&context->pool, BUFFER_DEVICE, bytes, &evaluator->scratch));
    evaluation->scratch = evaluator->scratch->allocation.data;
    *start_ns = now_ns() - evaluator->gathering_ns;
    evaluator->gathering_ns = 0;
    return PENCIL_OK;
}

pencil_status evaluator_run(const void *evaluator, Stream stream) {
    const Evaluator *self = evaluator;
    return self->context->device->expressions->run(self->context->device, stream,
                                                   &self->evaluation);
}

void evaluator_close(Evaluator *evaluator) {
    formula_free(&evaluator->formula);
    if (!evaluator->context)
        return;
    pool_release(&evaluator->context->pool, evaluator->scratch);
    pool_release(&evaluator->context->pool, evaluator->windows);
}
