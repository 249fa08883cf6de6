/* Sorts a call's boxes into panels, and gives each to its kernel. */
#include "copy.h"

#include "host/host.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    BATCH = 128,                 /* boxes that are looked at together */
    MIN_STREAMED_ROW = 4 * LINE, /* a shorter row is mostly ends */
    SCATTER_AHEAD = 16           /* elements */
};

typedef struct {
    const CopyKernels *kernels;
    Transposition *transposition;
    int element_bytes;
    bool streams;
} Call;

ALWAYS_INLINE void scatter_units(Row row, int bytes, int unit) {
    bool far_apart = row.to_stride >= LINE;
    for (int64_t i = 0; i < row.count; i++) {
        if (far_apart && i + SCATTER_AHEAD < row.count)
            __builtin_prefetch(row.to + (i + SCATTER_AHEAD) * row.to_stride, 1);
        move_element(row.to + i * row.to_stride, row.from + i * row.from_stride, bytes, unit);
    }
}

static void scatter_row(Row row, const void *element_bytes) {
    int bytes = *(const int *)element_bytes;
#define SCATTER(unit) scatter_units(row, bytes, unit)
    WITH_UNIT(bytes, SCATTER);
#undef SCATTER
}

static bool keeps_rows(const BoxCopy *box, int element_bytes) {
    return box->from_stride[0] == element_bytes && box->to_stride[0] == element_bytes;
}

/* Whether `next` carries on the rows of `last`, and can take the same kernel. */
static bool adjoins(const NormalCopy *last, const NormalCopy *next, int element_bytes) {
    const BoxCopy *a = &last->box, *b = &next->box;
    int across = last->from_fastest;
    for (int axis = 1; axis < 3; axis++)
        if (a->count[axis] != b->count[axis] || a->to_stride[axis] != b->to_stride[axis])
            return false;
    return a->to_stride[0] == element_bytes && b->to_stride[0] == element_bytes &&
           a->to + a->count[0] * element_bytes == b->to && next->from_fastest == across &&
           a->from_stride[across] == b->from_stride[across];
}

static void copy_panel(const Call *call, const NormalCopy *boxes, int count, int element_bytes) {
    const BoxCopy *first = &boxes->box;
    Panel panel = {.boxes = boxes, .count = count, .element_bytes = element_bytes};
    for (int i = 0; i < count; i++)
        panel.row_bytes += boxes[i].box.count[0] * element_bytes;
    bool rows_join = first->to_stride[1] == panel.row_bytes && boxes->from_fastest != 1;
    panel.streams = call->streams && (panel.row_bytes >= MIN_STREAMED_ROW || rows_join);
    if (keeps_rows(first, element_bytes))
        call->kernels->copy_rows(&panel);
    else if (first->to_stride[0] == element_bytes && boxes->from_fastest != 0)
        transpose_panel(&panel, call->kernels, call->transposition);
    else
        for (int i = 0; i < count; i++)
            visit_rows(&boxes[i], scatter_row, &element_bytes);
}

/* Short rows, as in a halo's face, move fastest as the elements of a box with one axis less. */
static void copy_short_rows(const Call *call, BoxCopy box) {
    int row_bytes = (int)box.count[0] * call->element_bytes;
    box.count[0] = 1;
    NormalCopy normal;
    box_copy_normalize(&box, row_bytes, &normal);
    copy_panel(call, &normal, 1, row_bytes);
}

static void insert_by_destination(NormalCopy *sorted, int count, const NormalCopy *normal) {
    for (; count > 0 && (uintptr_t)sorted[count - 1].box.to > (uintptr_t)normal->box.to; count--)
        sorted[count] = sorted[count - 1];
    sorted[count] = *normal;
}

static void copy_batch(const Call *call, const BoxCopy *boxes, int count) {
    NormalCopy sorted[BATCH], normal;
    int kept = 0, bytes = call->element_bytes;
    for (int i = 0; i < count; i++) {
        if (!box_copy_normalize(&boxes[i], bytes, &normal))
            continue;
        if (keeps_rows(&normal.box, bytes) && normal.box.count[0] * bytes <= MAX_MOVE_BYTES)
            copy_short_rows(call, normal.box);
        else
            insert_by_destination(sorted, kept++, &normal);
    }
    for (int first = 0, end = 1; first < kept; first = end++) {
        while (end < kept && adjoins(&sorted[end - 1], &sorted[end], bytes))
            end++;
        copy_panel(call, sorted + first, end - first, bytes);
    }
}

static const CopyKernels *const KERNELS[] = {
    [SIMD_PORTABLE] = &PORTABLE_KERNELS,
#ifdef __x86_64__
    [SIMD_AVX2] = &AVX2_KERNELS,
    [SIMD_AVX512] = &AVX512_KERNELS,
#endif
};

pencil_status host_copy_boxes(Device *device, UNUSED Stream stream, const BoxCopy *boxes, int count,
                              int element_bytes) {
    const HostDevice *host = (const HostDevice *)device;
    int64_t bytes = 0;
    bool is_one_of_many = false;
    for (int i = 0; i < count; i++) {
        bytes += volume(boxes[i].count) * element_bytes;
        is_one_of_many |= boxes[i].is_one_of_many;
    }
    Call call = {KERNELS[host->simd], host->transposition, element_bytes,
                 is_one_of_many || bytes >= host->streaming_bytes};
    for (int first = 0; first < count; first += BATCH)
        copy_batch(&call, boxes + first, (int)min64(BATCH, count - first));
#ifdef __SSE2__
    /* Streaming stores could otherwise arrive after the store that tells a peer of them. */
    if (call.streams)
        _mm_sfence();
#endif
    return PENCIL_OK;
}
