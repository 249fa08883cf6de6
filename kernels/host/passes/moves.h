/* The load and the store of a tile. */
#ifndef PENCIL_HOST_PASSES_MOVES_H
#define PENCIL_HOST_PASSES_MOVES_H

#include "cells.h"

#include <string.h>

/* Lines that lie side by side are prefetched by at least this much. */
enum { POINTS_AHEAD = 8, BYTES_AHEAD = 32 * CACHE_LINE };

/* Between a stretch of the field's lines and the tile. */
typedef struct {
    char *lines[MOST_TILE_LINES]; /* at the point `first` */
    int64_t first, count;
    int64_t step, to_next_bundle; /* in bytes */
    Real scale;
} Moves;

/* Of a bundle's lanes, those that are stored. */
ALWAYS_INLINE int own_lanes(const HostTile *tile, int bundle) {
    return (int)min64(WIDTH, tile->count - bundle * WIDTH);
}

/* Contiguous lines go in squares of WIDTH reals, the last of which overlaps the one before. */
ALWAYS_INLINE void move_along(const HostTile *tile, const Port *port, const Moves *moves,
                              int bundle, bool stores, int lanes) {
    const BundlePort at = bundle_port(tile, port, bundle);
    const int64_t first = moves->first, last = moves->count - WIDTH / lanes,
                  ahead = moves->to_next_bundle;
    const int own = own_lanes(tile, bundle);
    const Real scale = moves->scale;
    char *lines[WIDTH];
    memcpy(lines, moves->lines + (int64_t)bundle * WIDTH, sizeof lines);
    for (int64_t next = 0; next < moves->count; next += WIDTH / lanes) {
        const int64_t point = min64(next, last), offset = point * lanes * (int64_t)sizeof(Real);
        Vector square[WIDTH];
        FULLY_UNROLLED for (int i = 0; i < WIDTH; i++) {
            square[i] = stores
                            ? point_slots(at, first + point + i / lanes, lanes)[i % lanes] * scale
                            : *(const Vector *)(lines[i] + offset);
            __builtin_prefetch(lines[i] + offset + ahead, 0, 2);
        }
        transpose(square);
        FULLY_UNROLLED for (int i = 0; i < WIDTH; i++) {
            if (!stores)
                point_slots(at, first + point + i / lanes, lanes)[i % lanes] = square[i];
            else if (i < own)
                *(Vector *)(lines[i] + offset) = square[i];
        }
    }
}

/* Without vectors, a contiguous line may lie in the tile just as it does in the field. */
ALWAYS_INLINE void move_run(Real *restrict slots, Real *restrict line, int64_t reals, bool stores,
                            Real scale) {
    if (!stores)
        memcpy(slots, line, (size_t)reals * sizeof(Real));
    for (int64_t i = 0; stores && i < reals; i++)
        line[i] = slots[i] * scale;
}

ALWAYS_INLINE void move_adjacent(Vector *slots, Vector *row, bool stores, int lanes, Real scale) {
    if (!stores && lanes == 1)
        *slots = *row;
    else if (!stores)
        *(Cell *)slots = unzip(row[0], row[1]);
    else if (lanes == 1)
        *row = *slots * scale;
    else
        zip(slots[0] * scale, slots[1] * scale, row);
}

ALWAYS_INLINE void move_apart(Real *slots, char *const *lines, int64_t offset, int count,
                              bool stores, int lanes, Real scale) {
    for (int line = 0; line < count; line++) {
        Real *point = (Real *)(lines[line] + offset);
        for (int lane = 0; lane < lanes; lane++)
            if (stores)
                point[lane] = slots[lane * WIDTH + line] * scale;
            else
                slots[lane * WIDTH + line] = point[lane];
    }
}

/* All bundles take a point before any takes the next, so that the field is used in long runs. Those
   are far apart, where the processor does not look ahead. */
ALWAYS_INLINE void move_across(const HostTile *tile, const Port *port, const Moves *moves,
                               bool stores, int lanes) {
    const int64_t first = moves->first, count = moves->count, step = moves->step,
                  bytes = lanes * (int64_t)sizeof(Real);
    const int bundles = tile->bundles;
    const int64_t ahead = max64(POINTS_AHEAD, BYTES_AHEAD / (WIDTH * bytes * bundles)) * step;
    const Real scale = moves->scale;
    BundlePort ports[MOST_TILE_LINES / WIDTH];
    bool are_adjacent[MOST_TILE_LINES / WIDTH];
    for (int bundle = 0; bundle < bundles; bundle++) {
        char *const *lines = moves->lines + (int64_t)bundle * WIDTH;
        ports[bundle] = bundle_port(tile, port, bundle);
        are_adjacent[bundle] = true;
        for (int i = 1; i < WIDTH; i++)
            are_adjacent[bundle] &= lines[i] - lines[0] == i * bytes;
    }
    for (int64_t point = 0, offset = 0; point < count; point++, offset += step)
        for (int bundle = 0; bundle < bundles; bundle++) {
            char *const *lines = moves->lines + (int64_t)bundle * WIDTH;
            Vector *slots = point_slots(ports[bundle], first + point, lanes);
            for (int64_t byte = 0; byte < WIDTH * bytes; byte += CACHE_LINE)
                __builtin_prefetch(*lines + offset + ahead + byte);
            if (are_adjacent[bundle])
                move_adjacent(slots, (Vector *)(*lines + offset), stores, lanes, scale);
            else
                move_apart((Real *)slots, lines, offset, stores ? own_lanes(tile, bundle) : WIDTH,
                           stores, lanes, scale);
        }
}

ALWAYS_INLINE void move_as(const HostTile *tile, const Port *port, const LinePiece *piece,
                           bool stores, int lanes) {
    const LineProgram *program = &tile->work->program;
    const int64_t *stride = piece->stride;
    Moves moves;
    moves.first = piece->first;
    moves.count = piece->count;
    moves.step = stride[program->axis];
    moves.to_next_bundle = WIDTH * stride[program->inner];
    moves.scale = (Real)tile->work->scale;
    for (int i = 0; i < tile->bundles * WIDTH; i++) {
        const TileLine line = tile->lines[i];
        moves.lines[i] = (char *)piece->data + line.inner * stride[program->inner] +
                         line.outer * stride[program->outer] + line.lane * sizeof(Real);
    }
    if (moves.step != lanes * (int64_t)sizeof(Real) || moves.count * lanes < WIDTH ||
        (WIDTH == 1 && port->slots)) {
        move_across(tile, port, &moves, stores, lanes);
        return;
    }
    for (int bundle = 0; bundle < tile->bundles; bundle++)
        if (WIDTH > 1)
            move_along(tile, port, &moves, bundle, stores, lanes);
        else
            move_run((Real *)point_slots(bundle_port(tile, port, bundle), moves.first, lanes),
                     (Real *)moves.lines[bundle], moves.count * lanes, stores, moves.scale);
}

static void load_tile(const HostTile *tile) {
    const Port *port = &tile->work->program.shape.from;
    const Lines *from = tile->run->from;
    for (int i = 0; i < from->piece_count; i++)
        if (port->lanes == 2)
            move_as(tile, port, &from->pieces[i], false, 2);
        else
            move_as(tile, port, &from->pieces[i], false, 1);
}

static void store_tile(const HostTile *tile) {
    const Port *port = &tile->work->program.shape.to;
    LinePiece all = {.data = tile->run->to->data, .count = port->count};
    memcpy(all.stride, tile->run->to->stride, sizeof all.stride);
    if (port->lanes == 2)
        move_as(tile, port, &all, true, 2);
    else
        move_as(tile, port, &all, true, 1);
}

#endif
