/* Vectors of WIDTH times Real, both of which a file in builds/ has defined. */
#ifndef PENCIL_HOST_PASSES_VECTORS_H
#define PENCIL_HOST_PASSES_VECTORS_H

#include "arithmetic/inline.h"
#include "tile.h"

#include <stddef.h>

#ifdef PENCIL_SANITIZED
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

#if WIDTH == 1
typedef Real Vector;
#define PICK(a, b, index, half) ((half) ? (b) : (a))
#else
typedef Real Vector __attribute__((vector_size(WIDTH * sizeof(Real)), aligned(sizeof(Real))));

/* Lane i of the result is the lane index(i, half) among those of both vectors. */
#define LANES_2(index, half, i) index(i, half), index((i) + 1, half)
#define LANES_4(index, half, i) LANES_2(index, half, i), LANES_2(index, half, (i) + 2)
#define LANES_8(index, half, i) LANES_4(index, half, i), LANES_4(index, half, (i) + 4)
#define LANES_16(index, half, i) LANES_8(index, half, i), LANES_8(index, half, (i) + 8)
#define LANES_OF(width, index, half) LANES_##width(index, half, 0)
#define LANES(width, index, half) LANES_OF(width, index, half)
#ifdef __clang__
#define PICK(a, b, index, half) __builtin_shufflevector(a, b, LANES(WIDTH, index, half))
#else
typedef __typeof__(_Generic((Real)0, float
                            : (int32_t)0, double
                            : (int64_t)0)) Indices __attribute__((vector_size(sizeof(Vector))));
#define PICK(a, b, index, half) __builtin_shuffle(a, b, (Indices){LANES(WIDTH, index, half)})
#endif
#endif

#define ZIPPED(i, half) ((i) % 2 * WIDTH + ((half)*WIDTH + (i)) / 2)
#define UNZIPPED(i, half) (2 * (i) + (half))

typedef struct {
    Vector re, im;
} Cell;

/* From real and imaginary parts by turns, as they lie in a field; and back. */
ALWAYS_INLINE Cell unzip(Vector low, Vector high) {
    return (Cell){PICK(low, high, UNZIPPED, 0), PICK(low, high, UNZIPPED, 1)};
}

ALWAYS_INLINE void zip(Vector a, Vector b, Vector *both) {
    both[0] = PICK(a, b, ZIPPED, 0);
    both[1] = PICK(a, b, ZIPPED, 1);
}

ALWAYS_INLINE void transpose(Vector rows[WIDTH]) {
    UNROLLED for (int round = 0; round < __builtin_ctz(WIDTH); round++) {
        Vector zipped[WIDTH];
        UNROLLED for (int i = 0; i < WIDTH / 2; i++) {
            zip(rows[i], rows[i + WIDTH / 2], &zipped[i + i]);
        }
        UNROLLED for (int i = 0; i < WIDTH; i++) {
            rows[i] = zipped[i];
        }
    }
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
