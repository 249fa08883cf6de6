#include "stage.h"

#include "elements/dtype.h"
#include "fourier.h"
#include "script/fields.h"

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
    const pencil_field *from, *to;
    FftPlan *plan; /* NULL for an empty pencil */
    double scale;
    int64_t from_step, to_step; /* in bytes, from one part to the next */
} LocalFft;

static pencil_status queue_fft_part(const void *user, int64_t part, Stream stream) {
    const LocalFft *local = user;
    const pencil_context *context = local->from->context;
    if (!local->plan)
        return PENCIL_OK;
    FftArrays arrays = {local->from->data + part * local->from_step,
                        local->to->data + part * local->to_step,
                        pool_workspace(&context->pool, WORKSPACE_WORK), local->scale};
    return context->device->fourier->transform(stream, local->plan, &arrays);
}

static pencil_status queue_local_fft(const void *local, Execution *run) {
    return queue_fft_part(local, 0, run->stream);
}

static void release_plan(pencil_context *context, void *local) {
    fft_plan_release(context->device, ((LocalFft *)local)->plan);
}

static pencil_status hold_plan(Script *script, const FftShape *shape, LocalFft *local) {
    pencil_context *context = script->context;
    if (volume(shape->count) == 0)
        return PENCIL_OK;
    local->plan = fft_plan_share(context->device, shape);
    if (!local->plan) {
        TRY(pool_check_room(&context->pool, BUFFER_DEVICE, fft_plan_bytes(shape),
                            "the FFT's plan"));
        TRY(fft_plan_create(context->device, shape, &local->plan));
    }
    need_at_least(&script->needs, WORKSPACE_WORK, local->plan->work_bytes);
    return PENCIL_OK;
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

/* Makes the transfer's work one in parts, and `shape` that of a part. A rank without messages to
   overlap keeps its pencil in one. */
static void divide_into_parts(Transfer *transfer, FftShape *shape, LocalFft *local) {
    const pencil_field *from = local->from, *to = local->to;
    const Plan *plan = transfer->plan;
    bool makes_source = plan->key.planes_in_order == SOURCE_PLANES;
    transfer->work.parts = 0;
    if (volume(from->layout.owned.count) == 0)
        return;
    int slowest = order_of(from)[2];
    if ((makes_source ? &plan->outgoing : &plan->incoming)->count > 0)
        shape->count[2] = planes_per_part(from, to);
    local->from_step = shape->count[2] * from->layout.stride[slowest];
    local->to_step = shape->count[2] * to->layout.stride[slowest];
    transfer->work.parts = from->layout.owned.count[slowest] / shape->count[2];
    transfer->work.part_bytes = makes_source ? local->to_step : local->from_step;
}

static pencil_status add_with_movement(Script *script, StageFields fields, bool overlaps,
                                       FftShape *shape, LocalFft *local) {
    const pencil_field *from = fields.moved_to ? fields.to : fields.moved_from,
                       *to = fields.moved_to ? fields.moved_to : fields.from;
    MoveRequest request = redistribution(from, to, from->grid.transpose_backend);
    if (overlaps)
        request.planes_in_order = fields.moved_to ? SOURCE_PLANES : DESTINATION_PLANES;
    TRY(script_move(script, &request, (Holder){.field = from}, (Holder){.field = to}));
    script_use(script, fields.from);
    script_use(script, fields.to);
    Transfer *transfer = &script->last_step->transfer;
    transfer->work = (LocalWork){.queue = queue_fft_part, .user = local, .parts = 1};
    if (overlaps)
        divide_into_parts(transfer, shape, local);
    return PENCIL_OK;
}

pencil_status script_stage(Script *script, const Fft *fft, const FftStage *stage, double scale,
                           StageFields fields) {
    FftShape shape = local_shape(fields.from, fft, stage);
    LocalFft blank = {.from = fields.from, .to = fields.to, .scale = scale}, *local;
    TRY(script_keep(script, &blank, sizeof blank, release_plan, &local));
    TRY(fields.moved_from || fields.moved_to
            ? add_with_movement(script, fields, stage_can_overlap(stage, fields.from), &shape,
                                local)
            : script_work(script, queue_local_fft, local, fields.from, fields.to));
    return hold_plan(script, &shape, local);
}
