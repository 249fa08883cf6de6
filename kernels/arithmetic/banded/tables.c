/* The sizes of a solve's arrays, and a ladder's table. */
#include "base/integers.h"
#include "line.h"

int banded_end_count(SystemShape shape) {
    return carried_count(shape) + sum_count(shape);
}

int banded_start_count(SystemShape shape) {
    return start_count(shape);
}

int64_t banded_mark_bytes(const Device *device, const BandedTask *task) {
    SystemShape shape = task->system.shape;
    int64_t lines = line_count(task), marks = max64(stretch_count(shape, task->count[2]) - 1, 0);
    if (!device->is_cuda && task->pieces == 1)
        lines = min64(lines, HOST_LINES);
    return lines * marks * carried_count(shape) * (int64_t)sizeof(double);
}

int64_t banded_lay_out_tables(SystemShape shape, const Split *split, int part, double *memory,
                              BandedTables *tables) {
    int64_t pieces = stretch_count(shape, split_count(split, part)) * page_numbers(shape);
    int64_t turn = pieces + split->parts * factors_piece_row(shape);
    if (memory)
        *tables = (BandedTables){memory, memory + pieces, memory + turn};
    return (turn + factors_stretch_row(shape)) * (int64_t)sizeof(double);
}

static double distance_above(const double *widths, int64_t k, int64_t end) {
    return (widths[k] + (k + 1 < end ? widths[k + 1] : 0)) / 2;
}

/* The matrix is symmetric. So what a load at one cell adds to the sum of the solution is the
   solution there for a load of each cell's mass, and that falls by flux times distance. */
void ladder_tabulate(const double *widths, const Split *split, int part,
                     const BandedTables *tables) {
    const SystemShape ladder = {.lanes = 1};
    int64_t first = split_start(split, part), end = split_start(split, part + 1);
    double length = 0, flux = 0, response = 0, mean = 0;
    for (int64_t k = 0; k < split->points; k++)
        length += widths[k];
    for (int64_t k = 0; k < split->points; k++) {
        if (k >= first && k < end) {
            double *row = tables->pages + row_in_pages(ladder, k - first);
            row[LADDER_WIDTH] = widths[k];
            row[LADDER_CONDUCTANCE] = 1 / distance_above(widths, k, end);
            row[LADDER_MOMENT] = response;
        }
        mean += response * widths[k] / length;
        flux += widths[k] / length;
        response -= flux * distance_above(widths, k, split->points);
    }
    for (int64_t k = 0; k < end - first; k++)
        tables->pages[row_in_pages(ladder, k) + LADDER_MOMENT] -= mean;
}
