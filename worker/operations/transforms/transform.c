/* A transform visits up to three pencils. Each stage needs its axes whole, dense, and fastest in
   memory; a single axis may also be the slowest. The input and the result serve as they lie
   wherever they meet that, and otherwise the movement that brings the data there also permutes it,
   so a slab takes a 2-D transform, one transpose and a 1-D transform, with no pass besides.
   Cosine transforms are stages of their own, and take their axes in any order. */
#include "transform.h"

#include "elements/dtype.h"
#include "fourier.h"
#include "script/fields.h"
#include "stage.h"

typedef struct {
    Script *script;
    const Fft *fft;
    const pencil_field *input, *result;
    const pencil_field *current; /* where the steps so far leave the data */
} Transform;

static bool suits(const Transform *transform, const pencil_field *field, const FftStage *stage) {
    return script_is_regular(transform->script, field) && stage_fits(transform->fft, stage, field);
}

/* Whether the result can be written while this field is still being read. */
static bool is_apart(const Transform *transform, const pencil_field *field) {
    return script_is_apart(transform->script, field, transform->result);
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

static pencil_status move_to(Transform *transform, const pencil_field *next) {
    TRY(script_redistribute(transform->script, transform->current, next));
    transform->current = next;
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
    return script_scratch(transform->script,
                          stage_outline(data->context, data->grid, data->settings.dtype, stage),
                          place);
}

/* The FFT library takes the same array for both, or two that do not meet. */
static bool can_write_result(const Transform *transform, const pencil_field *from) {
    return script_is_regular(transform->script, transform->result) &&
           fields_congruent(from, transform->result) &&
           (from == transform->result || is_apart(transform, from));
}

/* An exchange can overlap only one of the stages around it. That is the next one, unless this one
   has more axes. All three of its fields are then in use at once, so they must be apart, and at
   most two of them scratch. */
static bool overlaps_next_exchange(const Transform *transform, const FftStage *stage,
                                   StageFields fields) {
    return !fields.moved_from && stage_rank(stage) > stage_rank(stage + 1) &&
           stage_can_overlap(stage, fields.from) &&
           !stage_fits(transform->fft, stage + 1, fields.to) &&
           (fields.from == fields.to ||
            (fields.from == transform->input && is_apart(transform, fields.from)));
}

/* `later` stages follow this one in its array. */
static pencil_status write_stage(Transform *transform, const FftStage *stage, int later,
                                 double scale) {
    const Fft *fft = transform->fft;
    const pencil_field *from;
    TRY(choose_place(transform, stage, later == 0, transform->current, &from));
    bool is_real = stage_is_real(fft, stage);
    bool writes_result = later == 0 && can_write_result(transform, from);
    /* A real stage needs a second array, which can be written during the move only if it is the
       result, and apart from what the other ranks are still reading. */
    if (from != transform->current && is_real &&
        !(writes_result && is_apart(transform, transform->current)))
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
        TRY(script_scratch(transform->script, field_outline(from->context, &grid, &settings),
                           &fields.to));
    }
    if (later > 0 && overlaps_next_exchange(transform, stage, fields))
        TRY(choose_place(transform, stage + 1, later == 1, fields.to, &fields.moved_to));
    transform->current = fields.moved_to ? fields.moved_to : fields.to;
    return script_stage(transform->script, fft, stage, scale, fields);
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
    return script_extract(transform->script, current, -1, dtype, &transform->current);
}

pencil_status script_fft(Script *script, const pencil_field *from, const pencil_field *to,
                         const Fft *fft) {
    from = script_is_same(script, from, to) ? to : from;
    Transform transform = {script, fft, from, to, from};
    FftStage stages[3];
    int count = fft_stages(fft, &from->grid, from->settings.axis, stages);
    /* Scaling costs a cosine stage nothing, and may cost another a pass. */
    int scaling = count - 1;
    for (int i = 0; i < count; i++)
        scaling = stages[i].is_cosine ? i : scaling;
    for (int i = 0; i < count; i++) {
        double scale = i == scaling ? fft_scale(fft, from->grid.gdims) : 1;
        TRY(make_complex_if_due(&transform, &stages[i], i == count - 1));
        TRY(write_stage(&transform, &stages[i], count - 1 - i, scale));
    }
    return transform.current == to ? PENCIL_OK : move_to(&transform, to);
}
