#include "sample.h"

#include <inttypes.h>

enum {
    GPU_SAMPLE_BYTES = 32 << 20, /* takes ten times a launch, even over NVLink */
    SMALL_CPU_BYTES = 512 << 10,
    LARGE_CPU_BYTES = 4 << 20,
    SHARE_OF_MEMORY = 64, /* it is no more than one part in this many */
    PERMUTED_ROW = 128,   /* elements */
};

/* `bytes` of a rank's sample as they lie at `data`, and the pattern of which they are a part. That
   has a plane for each rank, and its values depend on the position in a plane, not on the rows. */
static Cells view(const Sample *sample, char *data, int rank, int64_t bytes, bool permuted,
                  GridPattern *pattern) {
    const int64_t size = SAMPLE_ELEMENT_BYTES, plane = sample->bytes / size, count = bytes / size;
    int64_t row = permuted ? PERMUTED_ROW : plane, rows = ceil_div(count, row);
    *pattern = (GridPattern){.pattern = {.kind = PENCIL_PATTERN_RANDOM},
                             .gdims = {row, plane / row, sample->context->team.size}};
    return (Cells){.data = data,
                   .box = {.start = {0, 0, rank}, .count = {min64(row, count), rows, 1}},
                   .stride = {permuted ? rows * size : size, permuted ? size : bytes, bytes},
                   .dtype = {PENCIL_U32, 1}};
}

static pencil_status wait_for_device(pencil_context *context) {
    return DEVICE_CALL(context, synchronize, context->queue.stream);
}

static pencil_status fill_own(const Sample *sample) {
    pencil_context *context = sample->context;
    GridPattern pattern;
    Cells cells = view(sample, sample->own->allocation.data, context->team.rank, sample->bytes,
                       false, &pattern);
    TRY(DEVICE_CALL(context, fill, context->queue.stream, &cells, &pattern));
    return wait_for_device(context);
}

static pencil_status open_sized(pencil_context *context, int64_t cpu_bytes, Sample *sample) {
    *sample = (Sample){.context = context};
    Pool *pool = &context->pool;
    int64_t free_bytes = 0;
    pencil_status status = DEVICE_CALL(context, free_bytes, &free_bytes);
    Ballot least = {{-min64(pool->limit, free_bytes / pool->ranks_on_device)}};
    TRY(team_vote(&context->team, status, &least));
    int64_t bytes = min64(context->device->is_cuda ? GPU_SAMPLE_BYTES : cpu_bytes,
                          -least.word[0] / SHARE_OF_MEMORY);
    sample->bytes = round_up(max64(bytes, 1), SMALLEST_SAMPLE_BYTES);
    TRY(pool_acquire_uncharged(pool, ALLOCATE_DEVICE, sample->bytes, &sample->own));
    TRY(pool_acquire_uncharged(pool, ALLOCATE_DEVICE, sample->bytes, &sample->received));
    return team_vote(&context->team, fill_own(sample), NULL);
}

pencil_status sample_open(pencil_context *context, Sample *sample) {
    return open_sized(context, SMALL_CPU_BYTES, sample);
}

pencil_status sample_open_large(pencil_context *context, Sample *sample) {
    return open_sized(context, LARGE_CPU_BYTES, sample);
}

void sample_close(Sample *sample) {
    pool_discard(&sample->context->pool, sample->own);
    pool_discard(&sample->context->pool, sample->received);
}

pencil_status sample_clear(const Sample *sample) {
    pencil_context *context = sample->context;
    TRY(DEVICE_CALL(context, set_bytes, context->queue.stream, sample->received->allocation.data, 0,
                    sample->bytes));
    return wait_for_device(context);
}

pencil_status sample_copy(const Sample *sample) {
    pencil_context *context = sample->context;
    TRY(DEVICE_CALL(context, copy_bytes, context->queue.stream, sample->received->allocation.data,
                    sample->own->allocation.data, sample->bytes));
    return wait_for_device(context);
}

pencil_status sample_pull(const Sample *sample, int rank, int64_t bytes, bool permuted) {
    pencil_context *context = sample->context;
    Cells to =
        view(sample, sample->received->allocation.data, rank, bytes, permuted, &(GridPattern){0});
    const int64_t *count = to.box.count;
    BoxCopy copy = {.from = sample->own->peers[team_node_rank(&context->team, rank)].data,
                    .to = to.data,
                    .count = {count[0], count[1], 1},
                    .from_stride = {SAMPLE_ELEMENT_BYTES, count[0] * SAMPLE_ELEMENT_BYTES, bytes},
                    .to_stride = {to.stride[0], to.stride[1], bytes}};
    TRY(DEVICE_CALL(context, copy_boxes, context->queue.stream, &copy, 1, SAMPLE_ELEMENT_BYTES));
    return wait_for_device(context);
}

pencil_status sample_verify(const Sample *sample, int rank, int64_t bytes, bool permuted) {
    pencil_context *context = sample->context;
    GridPattern pattern;
    Cells cells = view(sample, sample->received->allocation.data, rank, bytes, permuted, &pattern);
    MismatchTally wrong;
    TRY(DEVICE_CALL(context, verify, context->queue.stream, &cells, &pattern, &wrong));
    if (wrong.count == 0)
        return PENCIL_OK;
    return FAIL(PENCIL_SYSTEM_ERROR,
                "%" PRId64 " of %" PRId64 " words from rank %d arrived wrong at rank %d",
                wrong.count, bytes / SAMPLE_ELEMENT_BYTES, rank, context->team.rank);
}
