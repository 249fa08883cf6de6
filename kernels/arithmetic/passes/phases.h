/* A line pass as the devices run it, for C, CUDA C++ and NVRTC alike.

   A tile holds a few lines, each as `pitch` complex numbers called cells. A slot is a real number
   of such a line: cell c has the slots 2c and 2c + 1. Points are loaded into slots, a list of
   phases works on the tile in place, and slots are stored. Every permutation and factor of a
   transform is in the tables of those, so a device knows nothing of the kinds of transform.

   In a paired tile each line holds two real lines of the field. */
#ifndef PENCIL_ARITHMETIC_PASSES_PHASES_H
#define PENCIL_ARITHMETIC_PASSES_PHASES_H

#include <stdint.h>

/* A table's place in the plan's, in units of TABLE_UNIT bytes; 0 for none. Factors in tables have
   the pass's precision. */
typedef uint32_t TablePlace;
enum { TABLE_UNIT = 16 };

/* Where the points of a line lie in the tile. */
typedef struct {
    int count;
    int lanes;        /* slots to a point */
    TablePlace slots; /* for each point, then any twin's: a uint16_t with stages, and else an int */
    int first_slot;   /* without a table, they follow each other from here */
} Port;

typedef enum {
    PHASE_COMBINE,  /* `count` Combinations */
    PHASE_MULTIPLY, /* `count` cells from `start`, each by a complex factor */
    PHASE_TWIST,    /* `count` Twists */
    PHASE_STAGE,    /* `count` butterflies of an FFT in place */
    PHASE_LIBRARY,  /* an FFT of `count` points by FFTW or cuFFT, from the cell `start` to `to` */
    PHASE_DIVIDE,   /* the program's modes, with a double for each */
    PHASE_BIN       /* `count` BinnedModes; if paired, then those of the second line */
} PhaseKind;

/* A forward stage transforms `radix` cells and multiplies them by twiddle factors. From the first
   stage to the last, that leaves the modes with their digits reversed. A backward stage undoes one.

   The butterfly b = block + blocks * (offset + span * group) takes the cells `step` apart from
   start + block * block_step + group * span * radix + offset. Its table has `span` factors for each
   of those cells whose number is below TWIDDLE_BASE, or a multiple of it. The others'
   factors are products of those. */
typedef struct {
    int kind, count;
    TablePlace table;
    TablePlace roots, turns; /* of a twist */
    TablePlace before,
        after; /* a stage's factors for each cell from `start`; 0 clears even a NaN */
    int start, is_backward;
    int is_real; /* a library's FFT takes `count` reals; a twist is of a line of odd length */
    int to;
    int radix, span, step, blocks, block_step;
} Phase;

enum { TWIDDLE_BASE = 4, MOST_STAGES = 6, MOST_PHASES = 4 * MOST_STAGES + 7 };

/* Slot `to` becomes a weighted sum of two. A weight of 0 adds nothing, not even a NaN. */
#define COMBINATION(Real)                                                                          \
    struct __attribute__((aligned(8))) {                                                           \
        int to, from[2], unused;                                                                   \
        Real weight[2];                                                                            \
    }

/* Between the complex FFT of a real line and two of its modes, which are in the cells a and b. With
   s = a + conj(b), d = a - conj(b) and its root, they become s + root d and conj(s - root d). For
   a line of odd length, forward they become s and -i d, and backward a + i b and conj(a - i b).
   Turns multiply the modes: all those of a, and then of b. Without any, forward modes are halved.
   Backward, the first twist takes only the real parts of its modes. */
typedef struct {
    uint16_t from[2], to[2];
} Twist;

/* One mode, or two of the same square and weight. Along a line the squares never fall. */
typedef struct __attribute__((aligned(16))) {
    double square, weight;
    int slot, image;  /* -1 without a second mode */
    int count, up_to; /* of modes: here, and here and before */
} BinnedMode;

/* What a whole line takes from one of the other two axes. A division uses only the square. */
typedef struct __attribute__((aligned(16))) {
    double square, weight;
    int64_t count, spectrum;
} LineEntry;

/* Lines are numbered along two axes, `inner` first. */
typedef struct {
    int is_double, is_paired;
    int lane_bits; /* 1 where the two parts of complex numbers are two lines, side by side */
    int lines;     /* of the field in a tile */
    int pitch;
    Port from, modes, to;
    TablePlace inner_entries, outer_entries;
    TablePlace tile_tables; /* from here on lie those that each tile reads whole */
} TileShape;

#endif
