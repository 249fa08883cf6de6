/* Cuts a transposition into strips: as many source rows as give each destination row a few lines.
   The kernel reads a strip's rows side by side, so memory sees a few long sequential reads. A strip
   lists its rows, which lets it cross a seam between boxes, and run on from the end of one
   destination row into the next where they touch. */
#include "copy.h"

enum { MAX_STRIP_ROW_BYTES = 4096 };
enum { FAR_ROWS_BYTES = 8192 }; /* nearer rows spread over enough sets of the second cache */

typedef struct {
    const Panel *panel;
    int across, other; /* the source's fastest axis, and the one that is neither's */
    int rows, columns; /* in a full strip */
    bool rows_join;
    /* Where the next strip starts, slowest first. */
    int64_t column, plane;
    int box;
    int64_t row, written; /* in the box; bytes of the destination row */
} Cutter;

/* An even number, and whole vectors of elements that are padded. */
static int rows_per_strip(int strip_bytes, int element_bytes) {
    if (is_paddable(element_bytes))
        return strip_bytes * 3 / 2 / element_bytes;
    return 2 * (int)ceil_div(strip_bytes / 2, element_bytes);
}

/* Equal shares in whole lines, so that no strip is a sliver. */
static int columns_per_strip(int64_t columns, int element_bytes) {
    int64_t most = max64(LINE, min64(STRIP_COLUMNS, MAX_STRIP_ROW_BYTES / element_bytes));
    int64_t share = ceil_div(columns, ceil_div(columns, most));
    return (int)min64(STRIP_COLUMNS, round_up(share, LINE));
}

/* Lists rows from the current box. True at the end of a destination row. */
static bool take_rows(Cutter *cutter, Strip *strip) {
    const BoxCopy *box = &cutter->panel->boxes[cutter->box].box;
    int64_t taken = min64(cutter->rows - strip->count, box->count[0] - cutter->row);
    const char *from = box->from + cutter->column * box->from_stride[cutter->across] +
                       cutter->plane * box->from_stride[cutter->other];
    for (int64_t i = 0; i < taken; i++)
        strip->rows[strip->count + i] = from + (cutter->row + i) * box->from_stride[0];
    strip->count += (int)taken;
    cutter->written += taken * cutter->panel->element_bytes;
    cutter->row += taken;
    if (cutter->row < box->count[0])
        return false;
    cutter->row = 0;
    if (++cutter->box < cutter->panel->count)
        return false;
    cutter->box = 0;
    if (++cutter->plane < box->count[cutter->other])
        return !cutter->rows_join;
    cutter->plane = 0;
    cutter->column += cutter->columns;
    return true;
}

static void cut_strip(Cutter *cutter, Strip *strip) {
    const BoxCopy *box = &cutter->panel->boxes->box;
    strip->count = 0;
    strip->columns = (int)min64(cutter->columns, box->count[cutter->across] - cutter->column);
    if (strip->columns <= 0)
        return;
    strip->to = box->to + cutter->column * box->to_stride[cutter->across] + cutter->written +
                (cutter->rows_join ? 0 : cutter->plane * box->to_stride[cutter->other]);
    strip->is_first = cutter->written == 0;
    do
        strip->is_last = take_rows(cutter, strip);
    while (!strip->is_last && strip->count < cutter->rows);
    if (strip->is_last)
        cutter->written = 0;
    for (int i = strip->count; i < cutter->rows; i++)
        strip->rows[i] = strip->rows[i - 1];
}

void transpose_panel(const Panel *panel, const CopyKernels *kernels, Transposition *shared) {
    const BoxCopy *box = &panel->boxes->box;
    int across = panel->boxes->from_fastest, bytes = panel->element_bytes;
    Cutter cutter = {.panel = panel,
                     .across = across,
                     .other = 3 - across,
                     .rows = rows_per_strip(kernels->strip_bytes, bytes),
                     .columns = columns_per_strip(box->count[across], bytes),
                     .rows_join = box->to_stride[3 - across] == panel->row_bytes};
    shared->from_stride = box->from_stride[across];
    shared->to_stride = box->to_stride[across];
    shared->element_bytes = bytes;
    shared->streams = panel->streams;
    shared->columns_touch =
        shared->to_stride == panel->row_bytes && panel->row_bytes > (int64_t)cutter.rows * bytes;
    shared->gathers = panel->streams && bytes <= MAX_GATHERED_ELEMENT &&
                      shared->from_stride == bytes && box->from_stride[0] >= FAR_ROWS_BYTES;
    shared->turn = 0;
    Strip strips[2];
    cut_strip(&cutter, &strips[0]);
    for (int now = 0; strips[now].count > 0; now = !now) {
        cut_strip(&cutter, &strips[!now]);
        kernels->transpose_strip(shared, &strips[now], &strips[!now]);
    }
}
