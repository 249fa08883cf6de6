/* Loads and stores of a tile. Their loops are compiled once for each size of point. */
#include "tile.h"

#include "arithmetic/inline.h"

#include <string.h>

enum { CACHE_LINE = 64, AHEAD = 8 /* points, by which lines that lie side by side are fetched */ };

/* Between a stretch of the field's lines and the tile. Distances are in bytes. */
typedef struct {
    char *lines[MOST_TILE_LINES], *cells;
    int count;
    bool are_adjacent, are_end_to_end, is_along;
    int64_t pitch, step, first, end;
    int64_t spread; /* of the slots; more than 1 only for complex points */
    const int *slots;
    int64_t first_slot;
    double scale;
} Moves;

ALWAYS_INLINE void move_point(char *cell, char *point, bool stores, int real_bytes, int lanes,
                              double scale) {
    if (!stores) {
        memcpy(cell, point, (size_t)real_bytes * lanes);
    } else if (real_bytes == 8) {
        double parts[2];
        memcpy(parts, cell, sizeof(double) * lanes);
        for (int lane = 0; lane < lanes; lane++)
            ((double *)point)[lane] = parts[lane] * scale;
    } else {
        float parts[2];
        memcpy(parts, cell, sizeof(float) * lanes);
        for (int lane = 0; lane < lanes; lane++)
            ((float *)point)[lane] = parts[lane] * (float)scale;
    }
}

/* Inlined, GCC would know that rows are short, and copy them with a far slower loop of its own. */
static __attribute__((noinline)) void copy_run(char *to, const char *from, size_t bytes) {
    memcpy(to, from, bytes);
}

ALWAYS_INLINE void move_run(char *restrict cells, char *restrict points, int64_t reals, bool stores,
                            int real_bytes, double scale) {
    if (!stores || scale == 1)
        copy_run(stores ? points : cells, stores ? cells : points, (size_t)(reals * real_bytes));
    else
        for (int64_t i = 0; i < reals; i++)
            move_point(cells + i * real_bytes, points + i * real_bytes, true, real_bytes, 1, scale);
}

ALWAYS_INLINE void move_along(const Moves *moves, bool stores, int real_bytes, int lanes) {
    const int64_t bytes = (int64_t)real_bytes * lanes, step = moves->step, first = moves->first,
                  count = moves->end - first;
    const int *slots = moves->slots;
    const double scale = moves->scale;
    if (!slots && step == bytes && count * bytes == moves->pitch && moves->are_end_to_end) {
        move_run(moves->cells, moves->lines[0], moves->count * count * lanes, stores, real_bytes,
                 scale);
        return;
    }
    for (int line = 0; line < moves->count; line++) {
        char *cells = moves->cells + line * moves->pitch, *points = moves->lines[line];
        char *run = cells + moves->first_slot * real_bytes + first * bytes;
        if (slots)
            for (int64_t i = 0; i < count; i++)
                move_point(cells + (int64_t)slots[first + i] * real_bytes, points + i * step,
                           stores, real_bytes, lanes, scale);
        else if (step != bytes)
            for (int64_t i = 0; i < count; i++)
                move_point(run + i * bytes, points + i * step, stores, real_bytes, lanes, scale);
        else
            move_run(run, points, count * lanes, stores, real_bytes, scale);
    }
}

/* Points are then far apart, where the processor does not look ahead. */
ALWAYS_INLINE void move_across(const Moves *moves, bool stores, int real_bytes, int lanes) {
    const int64_t bytes = (int64_t)real_bytes * lanes, pitch = moves->pitch, step = moves->step;
    const int count = moves->count;
    const double scale = moves->scale;
    for (int64_t point = moves->first, offset = 0; point < moves->end; point++, offset += step) {
        int64_t slot = moves->slots ? moves->slots[point] : moves->first_slot + point * lanes;
        char *cell = moves->cells + slot * moves->spread * real_bytes,
             *row = moves->lines[0] + offset;
        for (int line = 0; point + AHEAD < moves->end && line < count;
             line += (int)(CACHE_LINE / bytes))
            __builtin_prefetch(moves->lines[line] + offset + AHEAD * step);
        if (moves->are_adjacent)
#pragma GCC unroll 4
            for (int line = 0; line < count; line++)
                move_point(cell + line * pitch, row + line * bytes, stores, real_bytes, lanes,
                           scale);
        else
            for (int line = 0; line < count; line++)
                move_point(cell + line * pitch, moves->lines[line] + offset, stores, real_bytes,
                           lanes, scale);
    }
}

/* Lines that lie side by side in the tile too, whose points follow each other there. */
ALWAYS_INLINE void move_rows(const Moves *moves, bool stores, int real_bytes, int lanes) {
    const int64_t reals = (int64_t)moves->count * lanes, step = moves->step,
                  cell_step = lanes * moves->spread * real_bytes;
    const double scale = moves->scale;
    char *row = moves->lines[0], *cells = moves->cells +
                                          moves->first_slot * moves->spread * real_bytes +
                                          moves->first * cell_step;
    for (int64_t left = moves->end - moves->first; left > 0;
         left--, row += step, cells += cell_step)
        move_run(cells, row, reals, stores, real_bytes, scale);
}

ALWAYS_INLINE void move_as(const Moves *moves, bool stores, int real_bytes, int lanes) {
    if (moves->is_along)
        move_along(moves, stores, real_bytes, lanes);
    else if (moves->spread > 1 && moves->are_adjacent && !moves->slots)
        move_rows(moves, stores, real_bytes, lanes);
    else
        move_across(moves, stores, real_bytes, lanes);
}

ALWAYS_INLINE void move(const HostTile *tile, const Port *port, const LinePiece *piece,
                        bool stores) {
    const LineProgram *program = tile->work->program;
    const int64_t *stride = piece->stride, real_bytes = program->shape.is_double ? 8 : 4;
    Moves moves;
    moves.cells = tile->run->work;
    moves.count = tile->count;
    moves.spread = tile->work->cell_step;
    moves.is_along =
        moves.spread == 1 && (tile->count == 1 || stride[program->axis] <= stride[program->inner]);
    moves.are_adjacent = moves.are_end_to_end = true;
    moves.pitch = 2 * real_bytes * tile->work->line_step;
    moves.step = stride[program->axis];
    moves.first = piece->first;
    moves.end = piece->first + piece->count;
    moves.slots = port->slots ? program_table(program, port->slots) : NULL;
    moves.first_slot = port->first_slot;
    moves.scale = tile->work->scale;
    if (tile->work->dense_output) {
        moves.cells += stores ? tile->work->dense_output : 0;
        moves.pitch = real_bytes * port->lanes * port->count;
        moves.first_slot = 0;
        moves.is_along = true;
    }
    moves.lines[0] = (char *)piece->data;
    for (int i = 0; i < tile->count; i++) {
        TileLine line = tile->lines[i];
        moves.lines[i] = (char *)piece->data + line.inner * stride[program->inner] +
                         line.outer * stride[program->outer] + line.lane * real_bytes;
        moves.are_end_to_end &= moves.lines[i] - moves.lines[0] == i * moves.pitch;
        moves.are_adjacent &= moves.lines[i] - moves.lines[0] == i * real_bytes * port->lanes;
    }
    if (real_bytes == 8 && port->lanes == 2)
        move_as(&moves, stores, 8, 2);
    else if (real_bytes == 8)
        move_as(&moves, stores, 8, 1);
    else if (port->lanes == 2)
        move_as(&moves, stores, 4, 2);
    else
        move_as(&moves, stores, 4, 1);
}

void tile_load(const HostTile *tile) {
    const Lines *from = tile->run->from;
    for (int i = 0; i < from->piece_count; i++)
        move(tile, &tile->work->program->shape.from, &from->pieces[i], false);
}

void tile_store(const HostTile *tile) {
    const Port *port = &tile->work->program->shape.to;
    LinePiece all = {.data = tile->run->to->data, .count = port->count};
    memcpy(all.stride, tile->run->to->stride, sizeof all.stride);
    move(tile, port, &all, true);
}
