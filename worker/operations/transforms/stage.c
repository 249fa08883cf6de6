#include "stage.h"

#include "elements/dtype.h"
#include "fourier.h"

static const int *order_of(const pencil_field *field) {
    return field->grid.mem_order[field->settings.axis];
}

int stage_rank(const FftStage *stage) {
    return stage->axes[0] + stage->axes[1] + stage->axes[2];
}

/* Where the stage's axes lie in an order: the first position, or -1 if they cannot be taken so. */
static int position_in(const int order[3], const FftStage *stage, bool is_real) {
    int rank = stage_rank(stage), fastest = 0;
    for (int i = 0; i < rank; i++)
        fastest += stage->axes[order[i]];
    if (fastest == rank && (!is_real || order[0] == 0))
        return 0;
    return !is_real && rank == 1 && stage->axes[order[2]] ? 2 : -1;
}

bool stage_is_real(const Fft *fft, const FftStage *stage) {
    return fft->real_nx > 0 && stage->axes[0];
}

bool stage_fits(const Fft *fft, const FftStage *stage, const pencil_field *field) {
    Distribution spread = field_spread(field);
    for (int dim = 0; dim < 3; dim++)
        if (stage->axes[dim] && spread.split[dim].parts > 1)
            return false;
    return stage->is_cosine || position_in(order_of(field), stage, stage_is_real(fft, stage)) >= 0;
}

bool stage_can_overlap(const FftStage *stage, const pencil_field *field) {
    return field->context->team.nodes > 1 && !stage->axes[order_of(field)[2]];
}

static FftShape local_shape(const pencil_field *field, const Fft *fft, const FftStage *stage) {
    const int *order = order_of(field);
    bool is_real = stage_is_real(fft, stage);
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
        shape.rank = stage_rank(stage);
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

/* Local. Makes `work` one in parts, and `shape` that of a part. A rank without messages to overlap
   keeps its pencil in one. */
static pencil_status divide_into_parts(StageFields fields, FftShape *shape, LocalFft *local,
                                       LocalWork *work) {
    const pencil_field *from = fields.from, *to = fields.to;
    work->queue = NULL;
    work->queue_part = queue_fft_part;
    bool has_messages;
    TRY(work->makes_source
            ? field_work_meets_messages(to, fields.moved_to, *work, &has_messages)
            : field_work_meets_messages(fields.moved_from, from, *work, &has_messages));
    if (volume(from->layout.owned.count) == 0)
        return PENCIL_OK;
    int slowest = order_of(from)[2];
    if (has_messages)
        shape->count[2] = planes_per_part(from, to);
    local->from_step = shape->count[2] * from->layout.stride[slowest];
    local->to_step = shape->count[2] * to->layout.stride[slowest];
    work->parts = from->layout.owned.count[slowest] / shape->count[2];
    work->part_bytes = work->makes_source ? local->to_step : local->from_step;
    return PENCIL_OK;
}

static pencil_status run_with_movement(StageFields fields, LocalWork work, pencil_stream stream) {
    if (fields.moved_from)
        return field_redistribute(fields.moved_from, fields.from, work, stream);
    if (fields.moved_to)
        return field_redistribute(fields.to, fields.moved_to, work, stream);
    return execute_locally(fields.from->context, work, stream);
}

pencil_status stage_run(const Fft *fft, const FftStage *stage, double scale, StageFields fields,
                        pencil_stream stream) {
    pencil_context *context = fields.from->context;
    FftShape shape = local_shape(fields.from, fft, stage);
    LocalFft local = {.fourier = context->device->fourier,
                      .arrays = {fields.from->data, fields.to->data, NULL, scale}};
    LocalWork work = {
        .queue = queue_local_fft, .user = &local, .makes_source = fields.moved_to != NULL};
    if ((fields.moved_from || fields.moved_to) && stage_can_overlap(stage, fields.from))
        TRY(team_object(&context->team, divide_into_parts(fields, &shape, &local, &work)));
    TRY(pool_acquire_plan(&context->pool, &shape, &local.plan));
    Buffer *workspace = NULL;
    pencil_status status = pool_acquire_workspace(
        &context->pool, BUFFER_DEVICE, local.plan ? local.plan->work_bytes : 0, &workspace);
    if (status == PENCIL_OK) {
        local.arrays.work = workspace->allocation.data;
        status = run_with_movement(fields, work, stream);
    }
    pool_release(&context->pool, workspace);
    pool_release_plan(&context->pool);
    return status;
}
