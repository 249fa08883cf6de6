/* The cells of a bundle, their arithmetic, and where they lie in the tile. */
#ifndef PENCIL_HOST_PASSES_CELLS_H
#define PENCIL_HOST_PASSES_CELLS_H

#include "host/vectors.h"
#include "tile.h"

#include <stddef.h>

#define UNZIPPED(i, half) (2 * (i) + (half))

typedef struct {
    Vector re, im;
} Cell;

/* From real and imaginary parts by turns, as they lie in a field. */
ALWAYS_INLINE Cell unzip(Vector low, Vector high) {
    return (Cell){PICK(low, high, UNZIPPED, 0), PICK(low, high, UNZIPPED, 1)};
}

ALWAYS_INLINE Cell plus(Cell a, Cell b) {
    return (Cell){a.re + b.re, a.im + b.im};
}

ALWAYS_INLINE Cell minus(Cell a, Cell b) {
    return (Cell){a.re - b.re, a.im - b.im};
}

ALWAYS_INLINE Cell conjugate(Cell a) {
    return (Cell){a.re, -a.im};
}

ALWAYS_INLINE Cell over_i(Cell a) {
    return (Cell){a.im, -a.re};
}

/* A complex number of a table. */
typedef struct {
    Real re, im;
} CellFactor;

ALWAYS_INLINE Cell times(Cell a, CellFactor b) {
    return (Cell){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

ALWAYS_INLINE Vector *bundle_slots(const HostTile *tile, int bundle) {
    const TileShape *shape = &tile->work->program.shape;
    return (Vector *)tile->run->work + 2 * (int64_t)shape->pitch * (bundle >> shape->is_paired);
}

/* A port as one bundle sees it. */
typedef struct {
    const void *table;
    Vector *slots;
} BundlePort;

ALWAYS_INLINE BundlePort bundle_port(const HostTile *tile, const Port *port, int bundle) {
    const LineProgram *program = &tile->work->program;
    if (!port->slots)
        return (BundlePort){NULL, bundle_slots(tile, bundle) + port->first_slot};
    const uint16_t *table = program_table(program, port->slots);
    return (BundlePort){table + (bundle & program->shape.is_paired ? port->count : 0),
                        bundle_slots(tile, bundle)};
}

ALWAYS_INLINE Vector *point_slots(BundlePort port, int64_t point, int lanes) {
    return port.slots + (!port.table ? point * lanes
                         : WIDTH > 1 ? ((const uint16_t *)port.table)[point]
                                     : ((const int *)port.table)[point]);
}

#endif
