/* A transform visits up to three pencils. Each stage needs its axes whole, dense, and fastest in
   memory; a single axis may also be the slowest. The input and the result serve as they lie
   wherever they meet that, and otherwise the movement that brings the data there also permutes it,
   so a slab takes a 2-D transform, one transpose and a 1-D transform, with no pass besides.
   Cosine transforms are stages of their own, and take their axes in any order. Between nodes,
   a stage works on the planes that have arrived while the rest travel. */
#include "transform.h"

#include "dtype.h"
#include "fourier.h"
#include "operations/grid.h"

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

static const int *order_of(const pencil_field *field) {
    return field->grid.mem_order[field->settings.axis];
}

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

/* Where the stage's axes lie in an order: the first position, or -1 if they cannot be taken so. */
static int position_in(const int order[3], const FftStage *stage, bool is_real) {
    int rank = stage->axes[0] + stage->axes[1] + stage->axes[2], fastest = 0;
    for (int i = 0; i < rank; i++)
        fastest += stage->axes[order[i]];
    if (fastest == rank && (!is_real || order[0] == 0))
        return 0;
    return !is_real && rank == 1 && stage->axes[order[2]] ? 2 : -1;
}

static bool is_real_stage(const Fft *fft, const FftStage *stage) {
    return fft->real_nx > 0 && stage->axes[0];
}

static bool suits(const Transform *transform, const pencil_field *field, const FftStage *stage) {
    Distribution spread = field_spread(field);
    for (int dim = 0; dim < 3; dim++)
        if (stage->axes[dim] && spread.split[dim].parts > 1)
            return false;
    return serves(transform, field) &&
           (stage->is_cosine ||
            position_in(order_of(field), stage, is_real_stage(transform->fft, stage)) >= 0);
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

static pencil_status take_scratch(Transform *transform, pencil_field outline,
                                  const pencil_field **taken) {
    pencil_field *scratch = &transform->scratch[transform->current == &transform->scratch[0]];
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
    TRY(field_redistribute(transform->current, next, (Sequel){0}, transform->stream));
    advance(transform, next);
    return PENCIL_OK;
}

static bool must_keep(const Transform *transform, const pencil_field *field) {
    return field == transform->input && !transform->fft->spoils_input;
}

/* The field from which the stage can work: the current one, or one to move to first. */
static pencil_status choose_place(Transform *transform, const FftStage *stage, bool is_last,
                                  const pencil_field **place) {
    const pencil_field *current = *place = transform->current;
    const Fft *fft = transform->fft;
    bool is_real = is_real_stage(fft, stage);
    bool would_spoil_input = is_real && fft->is_inverse && must_keep(transform, current);
    if (suits(transform, current, stage) && !would_spoil_input)
        return PENCIL_OK;
    *place = transform->result;
    if (is_last && !is_real && suits(transform, *place, stage))
        return PENCIL_OK;
    return take_scratch(
        transform, stage_outline(transform->context, current->grid, current->settings.dtype, stage),
        place);
}

static FftShape local_shape(const pencil_field *field, const Fft *fft, const FftStage *stage) {
    const int *order = order_of(field);
    bool is_real = is_real_stage(fft, stage);
    pencil_dtype dtype = dtype_as_lanes(field->settings.dtype);
    FftShape shape = {
        .is_double = dtype.scalar == PENCIL_F64, .is_inverse = fft->is_inverse, .is_real = is_real};
    for (int i = 0; i < 3; i++) {
        shape.count[i] = field->layout.owned.count[order[i]];
        shape.cosines[i] = stage->axes[order[i]] ? fft->cosines[order[i]] : PENCIL_BASIS_POINTS;
    }
    if (is_real)
        shape.count[0] = fft->real_nx;
    if (stage->is_cosine) {
        shape.lanes = dtype.lanes;
        shape.is_orthogonal = fft->norm == PENCIL_NORM_ORTHO;
    } else {
        shape.first = position_in(order, stage, is_real);
        shape.rank = stage->axes[0] + stage->axes[1] + stage->axes[2];
    }
    return shape;
}

/* One rank's part of a stage. */
typedef struct {
    const FourierOps *fourier;
    const FftPlan *plan; /* NULL for an empty pencil */
    FftArrays arrays;
    int64_t from_step, to_step; /* in bytes, from one part to the next */
} LocalFft;

static pencil_status queue_fft_part(const void *user, int64_t part, Stream stream) {
    const LocalFft *local = user;
    if (!local->plan)
        return PENCIL_OK;
    FftArrays arrays = local->arrays;
    arrays.from += part * local->from_step;
    arrays.to += part * local->to_step;
    return local->fourier->transform(stream, local->plan, &arrays);
}

static pencil_status queue_local_fft(const void *user, Stream stream) {
    return queue_fft_part(user, 0, stream);
}

/* Parts are equal, so that one plan serves all, and as small as is worth a call of the library. */
static int64_t planes_per_part(const pencil_field *from, const pencil_field *to) {
    enum { SMALLEST_CPU_PART = 128 << 10, SMALLEST_GPU_PART = 2 << 20 };
    int64_t smallest = from->context->device->is_cuda ? SMALLEST_GPU_PART : SMALLEST_CPU_PART;
    int slowest = order_of(from)[2];
    int64_t all = from->layout.owned.count[slowest];
    for (int64_t planes = ceil_div(smallest, from->layout.stride[slowest]); planes <= all / 2;
         planes++)
        if (all % planes == 0 && planes * from->layout.stride[slowest] % FFT_ALIGNMENT == 0 &&
            planes * to->layout.stride[slowest] % FFT_ALIGNMENT == 0)
            return planes;
    return all;
}

/* Local. Makes `sequel` one in parts, and `shape` that of a part. A rank that waits for no message
   keeps its pencil in one. */
static pencil_status divide_into_parts(const Transform *transform, const pencil_field *from,
                                       const pencil_field *to, FftShape *shape, LocalFft *local,
                                       Sequel *sequel) {
    *sequel = (Sequel){.queue_part = queue_fft_part, .user = local};
    bool awaits_messages;
    TRY(field_awaits_messages(transform->current, from, *sequel, &awaits_messages));
    if (volume(from->layout.owned.count) == 0)
        return PENCIL_OK;
    int slowest = order_of(from)[2];
    if (awaits_messages)
        shape->count[2] = planes_per_part(from, to);
    sequel->parts = from->layout.owned.count[slowest] / shape->count[2];
    sequel->part_bytes = local->from_step = shape->count[2] * from->layout.stride[slowest];
    local->to_step = shape->count[2] * to->layout.stride[slowest];
    return PENCIL_OK;
}

/* If `from` is not the current field, the data is moved there in the same turn on the device. */
static pencil_status transform_pencils(Transform *transform, const FftStage *stage, double scale,
                                       const pencil_field *from, const pencil_field *to) {
    pencil_context *context = transform->context;
    FftShape shape = local_shape(from, transform->fft, stage);
    LocalFft local = {.fourier = context->device->fourier,
                      .arrays = {from->data, to->data, NULL, scale}};
    Sequel sequel = {.queue = queue_local_fft, .user = &local};
    if (from != transform->current && context->team.nodes > 1 && !stage->axes[order_of(from)[2]])
        TRY(team_object(&context->team,
                        divide_into_parts(transform, from, to, &shape, &local, &sequel)));
    TRY(pool_acquire_plan(&context->pool, &shape, &local.plan));
    Buffer *work = NULL;
    pencil_status status = pool_acquire_workspace(&context->pool, BUFFER_DEVICE,
                                                  local.plan ? local.plan->work_bytes : 0, &work);
    if (status == PENCIL_OK) {
        local.arrays.work = work->allocation.data;
        status = from == transform->current
                     ? execute_locally(context, sequel, transform->stream)
                     : field_redistribute(transform->current, from, sequel, transform->stream);
    }
    pool_release(&context->pool, work);
    pool_release_plan(&context->pool);
    if (status == PENCIL_OK)
        advance(transform, to);
    return status;
}

/* The FFT library takes the same array for both, or two that do not meet. */
static bool can_write_result(const Transform *transform, const pencil_field *from) {
    return transform->result_serves && fields_congruent(from, transform->result) &&
           !(transform->overlaps && from == transform->input);
}

static pencil_status run_stage(Transform *transform, const FftStage *stage, bool is_last,
                               double scale) {
    const Fft *fft = transform->fft;
    const pencil_field *from;
    TRY(choose_place(transform, stage, is_last, &from));
    bool is_real = is_real_stage(fft, stage);
    bool writes_result = is_last && can_write_result(transform, from);
    /* A real stage needs a second array, which can be written during the move only if it is the
       result, and apart from what the other ranks are still reading. */
    bool is_apart = transform->current != transform->result &&
                    !(transform->current == transform->input && transform->overlaps);
    if (from != transform->current && is_real && !(writes_result && is_apart))
        TRY(move_to(transform, from));
    const pencil_field *to = from;
    if (writes_result) {
        to = transform->result;
    } else if (must_keep(transform, from) || is_real) {
        pencil_grid_settings grid = is_real ? fft_result_grid(fft, &from->grid) : from->grid;
        pencil_field_settings settings = from->settings;
        settings.dtype = is_real ? fft_result_dtype(fft, settings.dtype) : settings.dtype;
        TRY(take_scratch(transform, field_outline(transform->context, &grid, &settings), &to));
    }
    return transform_pencils(transform, stage, scale, from, to);
}

pencil_status field_extract(const pencil_field *from, int lane, pencil_dtype dtype,
                            pencil_field *to, pencil_stream stream) {
    *to = field_outline(from->context, &from->grid,
                        &(pencil_field_settings){.dtype = dtype, .axis = from->settings.axis});
    TRY(field_allocate(to));
    return field_convert(from, lane, to, from->layout.owned, stream);
}

/* A real field whose result is complex, though x is not halved, becomes so as late as it can. */
static pencil_status make_complex_if_due(Transform *transform, const FftStage *stage,
                                         bool is_last) {
    const pencil_field *current = transform->current;
    pencil_dtype dtype = fft_result_dtype(transform->fft, current->settings.dtype);
    if (transform->fft->real_nx > 0 || dtype_equal(dtype, current->settings.dtype) ||
        (stage->is_cosine && !is_last))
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
        TRY(run_stage(transform, &stages[i], i == count - 1, scale));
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
