/* A transform visits up to three pencils. Each stage needs its axes whole, dense, and fastest in
   memory; a single axis may also be the slowest. The input and the result serve as they lie
   wherever they meet that, and otherwise the movement that brings the data there also permutes it,
   so a slab takes a 2-D transform, one transpose and a 1-D transform, with no pass besides.
   Cosine transforms are stages of their own, and take their axes in any order. */
#include "transform.h"

#include "elements/dtype.h"
#include "fourier.h"
#include "objects/grid.h"
#include "stage.h"

#include <string.h>

typedef struct {
    pencil_context *context;
    const Fft *fft;
    pencil_stream stream;
    const pencil_field *input, *result;
    bool input_serves, result_serves; /* the library can work on it, on all ranks */
    bool overlaps;                    /* the two do, on some rank, without being one field */
    const pencil_field *current;      /* one of those, or one of the two below */
    pencil_field scratch[2];
    pencil_report report;
} Transform;

static bool is_dense(const pencil_field *field) {
    pencil_field_settings bare = {.dtype = field->settings.dtype, .axis = field->settings.axis};
    if (!field->context->device->is_cuda)
        bare.memory = field->settings.memory;
    return field_equal(&field->settings, &bare);
}

static bool can_serve(const pencil_field *field) {
    return is_dense(field) && (uintptr_t)field->data % FFT_ALIGNMENT == 0;
}

/* Ranks may differ in a wrapped field's padding and alignment, but must all take the same way. */
static pencil_status agree_on_way(Transform *transform) {
    enum { INPUT_UNFIT, RESULT_UNFIT, OVERLAPS, FINGERPRINT };
    const pencil_field *input = transform->input, *result = transform->result;
    const Fft *fft = transform->fft;
    Ballot any = {{[INPUT_UNFIT] = !can_serve(input),
                   [RESULT_UNFIT] = !can_serve(result),
                   [OVERLAPS] = input != result && fields_overlap(input, result)}};
    const int64_t asked[] = {fft->axes[0],
                             fft->axes[1],
                             fft->axes[2],
                             fft->is_inverse,
                             fft->norm,
                             fft->real_nx,
                             fft->cosines[0],
                             fft->cosines[1],
                             fft->cosines[2],
                             input->settings.dtype.scalar,
                             input->settings.axis,
                             result->settings.axis,
                             (int64_t)grid_fingerprint(&result->grid)};
    ballot_put_fingerprint(&any, FINGERPRINT,
                           fingerprint(grid_fingerprint(&input->grid), asked, sizeof asked));
    TRY(team_vote(&transform->context->team, PENCIL_OK, &any));
    if (!ballot_is_unanimous(&any, FINGERPRINT))
        return FAIL(PENCIL_INVALID, "the ranks asked for different transforms; all must give the "
                                    "same options, and fields of the same grid, axis and type");
    transform->input_serves = !any.word[INPUT_UNFIT];
    transform->result_serves = !any.word[RESULT_UNFIT];
    transform->overlaps = any.word[OVERLAPS];
    return PENCIL_OK;
}

static bool serves(const Transform *transform, const pencil_field *field) {
    if (field == transform->input)
        return transform->input_serves;
    return field != transform->result || transform->result_serves;
}

static bool suits(const Transform *transform, const pencil_field *field, const FftStage *stage) {
    return serves(transform, field) && stage_fits(transform->fft, stage, field);
}

bool fields_congruent(const pencil_field *a, const pencil_field *b) {
    Distribution first = field_spread(a), second = field_spread(b);
    for (int dim = 0; dim < 3; dim++) {
        bool whole = first.split[dim].parts == 1 && second.split[dim].parts == 1;
        if (!whole && (memcmp(&first.split[dim], &second.split[dim], sizeof(Split)) != 0 ||
                       first.rank_step[dim] != second.rank_step[dim]))
            return false;
    }
    return memcmp(first.order, second.order, sizeof first.order) == 0;
}

/* The stage's pencils, with its axes fastest unless any order will do. */
static pencil_field stage_outline(pencil_context *context, pencil_grid_settings grid,
                                  pencil_dtype dtype, const FftStage *stage) {
    int *next = grid.mem_order[stage->axis];
    for (int pass = 0; pass < 2 && !stage->is_cosine; pass++)
        for (int dim = 0; dim < 3; dim++)
            if (stage->axes[dim] == (pass == 0))
                *next++ = dim;
    return field_outline(context, &grid,
                         &(pencil_field_settings){.dtype = dtype, .axis = stage->axis});
}

pencil_field fft_result_outline(const pencil_field *from, const Fft *fft) {
    FftStage stages[3];
    int count = fft_stages(fft, &from->grid, from->settings.axis, stages);
    return stage_outline(from->context, fft_result_grid(fft, &from->grid),
                         fft_result_dtype(fft, from->settings.dtype), &stages[count - 1]);
}

static pencil_status take_scratch(Transform *transform, const pencil_field *in_use,
                                  pencil_field outline, const pencil_field **taken) {
    pencil_field *scratch = &transform->scratch[in_use == &transform->scratch[0]];
    *scratch = outline;
    *taken = scratch;
    return field_allocate(scratch);
}

/* Counts the step that has just ended, and frees what it has made obsolete. */
static void advance(Transform *transform, const pencil_field *next) {
    const pencil_report *step = &transform->context->report;
    transform->report.ms += step->ms;
    transform->report.slowest_rank = step->slowest_rank;
    if (step->backend[0])
        memcpy(transform->report.backend, step->backend, sizeof step->backend);
    transform->current = next;
    for (int i = 0; i < 2; i++)
        if (next != &transform->scratch[i])
            field_release(&transform->scratch[i]);
}

static pencil_status move_to(Transform *transform, const pencil_field *next) {
    TRY(field_redistribute(transform->current, next, (LocalWork){0}, transform->stream));
    advance(transform, next);
    return PENCIL_OK;
}

static bool must_keep(const Transform *transform, const pencil_field *field) {
    return field == transform->input && !transform->fft->spoils_input;
}

/* The field from which the stage can work: that with the data, or one to move to first. */
static pencil_status choose_place(Transform *transform, const FftStage *stage, bool is_last,
                                  const pencil_field *data, const pencil_field **place) {
    const Fft *fft = transform->fft;
    bool would_spoil_input =
        stage_is_real(fft, stage) && fft->is_inverse && must_keep(transform, data);
    *place = data;
    if (suits(transform, data, stage) && !would_spoil_input)
        return PENCIL_OK;
    *place = transform->result;
    if (is_last && dtype_equal(data->settings.dtype, (*place)->settings.dtype) &&
        suits(transform, *place, stage))
        return PENCIL_OK;
    return take_scratch(transform, data,
                        stage_outline(transform->context, data->grid, data->settings.dtype, stage),
                        place);
}

/* The FFT library takes the same array for both, or two that do not meet. */
static bool can_write_result(const Transform *transform, const pencil_field *from) {
    return transform->result_serves && fields_congruent(from, transform->result) &&
           !(transform->overlaps && from == transform->input);
}

/* An exchange can overlap only one of the stages around it. That is the next one, unless this one
   has more axes. All three of its fields are then in use at once, so they must be apart, and at
   most two of them scratch. */
static bool overlaps_next_exchange(const Transform *transform, const FftStage *stage,
                                   StageFields fields) {
    bool input_is_apart = transform->input != transform->result && !transform->overlaps;
    return !fields.moved_from && stage_rank(stage) > stage_rank(stage + 1) &&
           stage_can_overlap(stage, fields.from) &&
           !stage_fits(transform->fft, stage + 1, fields.to) &&
           (fields.from == fields.to || (fields.from == transform->input && input_is_apart));
}

/* `later` stages follow this one in its array. */
static pencil_status run_stage(Transform *transform, const FftStage *stage, int later,
                               double scale) {
    const Fft *fft = transform->fft;
    const pencil_field *from;
    TRY(choose_place(transform, stage, later == 0, transform->current, &from));
    bool is_real = stage_is_real(fft, stage);
    bool writes_result = later == 0 && can_write_result(transform, from);
    /* A real stage needs a second array, which can be written during the move only if it is the
       result, and apart from what the other ranks are still reading. */
    bool is_apart = transform->current != transform->result &&
                    !(transform->current == transform->input && transform->overlaps);
    if (from != transform->current && is_real && !(writes_result && is_apart))
        TRY(move_to(transform, from));
    StageFields fields = {.moved_from = from != transform->current ? transform->current : NULL,
                          .from = from,
                          .to = from};
    if (writes_result) {
        fields.to = transform->result;
    } else if (must_keep(transform, from) || is_real) {
        pencil_grid_settings grid = is_real ? fft_result_grid(fft, &from->grid) : from->grid;
        pencil_field_settings settings = from->settings;
        settings.dtype = is_real ? fft_result_dtype(fft, settings.dtype) : settings.dtype;
        TRY(take_scratch(transform, transform->current,
                         field_outline(transform->context, &grid, &settings), &fields.to));
    }
    if (later > 0 && overlaps_next_exchange(transform, stage, fields))
        TRY(choose_place(transform, stage + 1, later == 1, fields.to, &fields.moved_to));
    TRY(stage_run(fft, stage, scale, fields, transform->stream));
    advance(transform, fields.moved_to ? fields.moved_to : fields.to);
    return PENCIL_OK;
}

pencil_status field_extract(const pencil_field *from, int lane, pencil_dtype dtype,
                            pencil_field *to, pencil_stream stream) {
    *to = field_outline(from->context, &from->grid,
                        &(pencil_field_settings){.dtype = dtype, .axis = from->settings.axis});
    TRY(field_allocate(to));
    return field_convert(from, lane, to, from->layout.owned, stream);
}

/* A real field that is not being halved becomes complex for Fourier's stages, as late as it can. */
static pencil_status make_complex_if_due(Transform *transform, const FftStage *stage,
                                         bool is_last) {
    const pencil_field *current = transform->current;
    Fft unhalved = *transform->fft;
    bool halves = unhalved.real_nx > 0 && !unhalved.is_inverse;
    unhalved.real_nx = 0;
    pencil_dtype dtype = fft_result_dtype(&unhalved, current->settings.dtype);
    if (halves || dtype_equal(dtype, current->settings.dtype) || (stage->is_cosine && !is_last))
        return PENCIL_OK;
    pencil_field *scratch = &transform->scratch[current == &transform->scratch[0]];
    TRY(field_extract(current, 0, dtype, scratch, transform->stream));
    advance(transform, scratch);
    return PENCIL_OK;
}

static pencil_status run_stages(Transform *transform) {
    const pencil_field *input = transform->input;
    TRY(agree_on_way(transform));
    FftStage stages[3];
    int count = fft_stages(transform->fft, &input->grid, input->settings.axis, stages);
    /* Scaling costs a cosine stage nothing, and may cost another a pass. */
    int scaling = count - 1;
    for (int i = 0; i < count; i++)
        scaling = stages[i].is_cosine ? i : scaling;
    for (int i = 0; i < count; i++) {
        double scale = i == scaling ? fft_scale(transform->fft, input->grid.gdims) : 1;
        TRY(make_complex_if_due(transform, &stages[i], i == count - 1));
        TRY(run_stage(transform, &stages[i], count - 1 - i, scale));
    }
    return transform->current == transform->result ? PENCIL_OK
                                                   : move_to(transform, transform->result);
}

pencil_status field_fft(const pencil_field *from, const pencil_field *to, const Fft *fft,
                        pencil_stream stream) {
    pencil_context *context = from->context;
    Transform transform = {.context = context,
                           .stream = stream,
                           .fft = fft,
                           .input = from,
                           .result = to,
                           .current = from,
                           .scratch = {{.context = context}, {.context = context}}};
    Backend backend = transpose_backend(context, from->grid.transpose_backend);
    name_backend(context, &backend, transform.report.backend);
    pencil_status status = run_stages(&transform);
    for (int i = 0; i < 2; i++)
        field_release(&transform.scratch[i]);
    context->report = transform.report;
    return status;
}
