/* Cosine transforms from a real FFT (Makhoul, 1980).

       points --place--> a line of `length` reals --FFT--> its modes V --turn--> cosine modes

   Placing reorders the points: for dct2, a b c d e become a c e d b. Turning takes the Fourier
   modes m and -m to two cosine modes, with t = exp(-i pi angle):

       first = 2 Re(t V[m])    second = -2 Im(t V[m])

   A sine is a cosine with every other point negated and the modes reversed. Kinds
   2 and 3 and Hartley's need only as many reals as they have points. Kinds 1 and 4 place the mirror
   image too. Kind 3 is kind 2 run backwards. */
#ifndef PENCIL_ARITHMETIC_PASSES_COSINE_H
#define PENCIL_ARITHMETIC_PASSES_COSINE_H

#include "geometry/basis_kinds.h"
#include "line_pass.h"

typedef struct {
    pencil_basis_kind kind; /* never 3 */
    int64_t points, length;
    bool is_backward, is_orthogonal;
} CosineAxis;

/* line[slot] = weight * points[point]. Backwards, points[point] = weight * line[slot]. */
typedef struct {
    int64_t point, slot;
    double weight;
} Placement;

/* Where the first and the second go, or -1, and their factors. Backwards they come from there, and
   V[m] = conj(t) (first - i second), V[-m] = t (first + i second). */
typedef struct {
    int64_t index[2];
    double weight[2];
    long double angle;
} Turn;

static inline CosineAxis cosine_axis(const LineTransform *transform) {
    pencil_basis_kind kind =
        transform->is_inverse ? kind_inverse(transform->kind) : transform->kind;
    bool is_third = kind == PENCIL_BASIS_DCT3 || kind == PENCIL_BASIS_DST3;
    int64_t points = transform->points;
    CosineAxis axis = {is_third ? kind_inverse(kind) : kind, points, kind_gain(kind, points),
                       is_third || (kind == BASIS_HARTLEY && transform->is_inverse),
                       transform->is_orthogonal};
    if (axis.kind == PENCIL_BASIS_DCT2 || axis.kind == PENCIL_BASIS_DST2)
        axis.length = points;
    return axis;
}

static inline bool cosine_is_reversed(const CosineAxis *axis) {
    return axis->kind == PENCIL_BASIS_DST2 || axis->kind == PENCIL_BASIS_DST4;
}

/* `i` runs along the mirrored points, from 0 to the line's length. */
static inline Placement cosine_place(const CosineAxis *axis, int64_t i) {
    int64_t points = axis->points, length = axis->length;
    Placement placed = {i, i, 1};
    if (axis->kind == PENCIL_BASIS_DCT1) {
        placed.point = i < points ? i : length - i;
        if (axis->is_orthogonal && kind_mode_is_lone(axis->kind, placed.point, points))
            placed.weight = M_SQRT2;
    } else if (axis->kind == PENCIL_BASIS_DST1) {
        bool is_wall = i == 0 || i == points + 1;
        placed.point = is_wall ? 0 : (i <= points ? i : length - i) - 1;
        placed.weight = is_wall ? 0 : i <= points ? 1 : -1;
    } else if (!kind_is_periodic(axis->kind)) {
        placed.point = i < points ? i : length - 1 - i;
        placed.slot = i & 1 ? length - 1 - (i >> 1) : i >> 1;
        bool alternates = cosine_is_reversed(axis) && (placed.point & 1);
        placed.weight = (i >= points) != alternates ? -1 : 1;
    }
    return placed;
}

/* `m` runs from 0 to half the line's length. */
static inline Turn cosine_turn(const CosineAxis *axis, int64_t m) {
    int64_t points = axis->points, image = axis->length - m;
    pencil_basis_kind kind = axis->kind;
    Turn turn = {{-1, -1}, {0.5, 0.5}, 0};
    if (kind == BASIS_HARTLEY) {
        Turn hartley = {{m, m > 0 ? image : 0}, {M_SQRT1_2, -M_SQRT1_2}, -0.25};
        return hartley;
    }
    if (kind == PENCIL_BASIS_DCT1) {
        turn.index[0] = m;
        if (axis->is_orthogonal && kind_mode_is_lone(kind, m, points))
            turn.weight[0] *= M_SQRT1_2;
        return turn;
    }
    if (kind == PENCIL_BASIS_DST1) {
        turn.index[1] = m <= points ? m - 1 : -1;
        return turn;
    }
    turn.angle = (long double)m / (2 * axis->length);
    if (kind == PENCIL_BASIS_DCT2 || kind == PENCIL_BASIS_DST2) {
        turn.index[0] = m;
        turn.index[1] = m > 0 ? image : -1;
        turn.weight[0] = turn.weight[1] = 1;
        if (axis->is_orthogonal && m == 0)
            turn.weight[0] = axis->is_backward ? M_SQRT2 : M_SQRT1_2;
    } else if (m & 1) { /* kind 4 is the odd modes of kind 2 on the mirrored line */
        turn.index[0] = m >> 1;
        turn.index[1] = image >> 1;
    }
    for (int i = 0; i < 2; i++)
        if (cosine_is_reversed(axis) && turn.index[i] >= 0)
            turn.index[i] = points - 1 - turn.index[i];
    return turn;
}

#endif
