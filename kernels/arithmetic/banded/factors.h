/* Applies the factors of a matrix with m bands on each side of its diagonal. elimination.c makes
   them.

   On the way up, a few equations wait, and the line carries their right sides. Each cell's equation
   is mixed with each of those in turn, by a 2x2 matrix, which takes the unknown x[k - m] out of the
   waiting one. What is left gives x[k - m] from the window x[k - m + 1] to x[k + m], and on a
   periodic line also from the seam, the 2m unknowns around its end. At the top, the turn gives the
   last window from the equations that still wait. The way down slides the window along.

   A piece's starts are what is carried into it, its last window, and the seam. */
#ifndef PENCIL_ARITHMETIC_BANDED_FACTORS_H
#define PENCIL_ARITHMETIC_BANDED_FACTORS_H

#include "state.h"

enum { MOST_WINDOW = 4, MOST_KNOWN = 2 * MOST_WINDOW };

SIZE_FUNCTION int factors_window(SystemShape shape) {
    return 2 * shape.reach;
}

SIZE_FUNCTION int factors_waiting(SystemShape shape) {
    return shape.is_periodic ? 2 * shape.reach : shape.reach;
}

/* The window and the seam. */
SIZE_FUNCTION int factors_known(SystemShape shape) {
    return shape.is_periodic ? 4 * shape.reach : 2 * shape.reach;
}

/* A cell's row has its mixing matrices; the weights of what is known; and what its eliminated value
   adds to the window below the piece. */
SIZE_FUNCTION int64_t factors_weights_at(SystemShape shape) {
    return 4 * (int64_t)factors_waiting(shape);
}

SIZE_FUNCTION int64_t factors_shares_at(SystemShape shape) {
    return factors_weights_at(shape) + factors_known(shape);
}

SIZE_FUNCTION int64_t factors_cell_row(SystemShape shape) {
    return factors_shares_at(shape) + factors_window(shape);
}

/* A stretch's row is the matrix from what is carried into the piece to what is carried into it. */
SIZE_FUNCTION int64_t factors_stretch_row(SystemShape shape) {
    return (int64_t)factors_waiting(shape) * factors_waiting(shape);
}

/* A piece's row has that matrix for its end, and then the one from its starts to the window below.
 */
SIZE_FUNCTION int64_t factors_piece_row(SystemShape shape) {
    return factors_stretch_row(shape) +
           (int64_t)factors_window(shape) * (factors_waiting(shape) + factors_known(shape));
}

LANE_FUNCTION void add_product(double *sum, int rows, const double *matrix, int columns,
                               const double *vector) {
    FOR_EACH(i, rows) {
        FOR_EACH(j, columns) {
            sum[i] += matrix[i * columns + j] * vector[j];
        }
    }
}

LANE_FUNCTION double factors_eliminate(SystemShape shape, const double *row, double *carried,
                                       double value) {
    FOR_EACH(i, factors_waiting(shape)) {
        Pair stays = table_pair(row + (int64_t)4 * i), waits = table_pair(row + (int64_t)4 * i + 2);
        double waiting = carried[i];
        carried[i] = waits.a * value + waits.b * waiting;
        value = stays.a * value + stays.b * waiting;
    }
    return value;
}

/* Slides the window down by one cell, and returns that cell's solution. */
LANE_FUNCTION double factors_substitute(SystemShape shape, const double *row, double *known,
                                        double value) {
    double solution = known[shape.reach - 1];
    FOR_EACH(half, factors_known(shape) / 2) {
        int i = 2 * half;
        Pair weights = table_pair(row + factors_weights_at(shape) + i);
        value += weights.a * known[i]; /* GCC 12 vectorises these wrongly if they are swapped */
        value += weights.b * known[i + 1];
    }
    FOR_EACH(back, factors_window(shape) - 1) {
        int i = factors_window(shape) - 1 - back;
        known[i] = known[i - 1];
    }
    known[0] = value;
    return solution;
}

LANE_FUNCTION void factors_climb(SystemShape shape, const double *row, bool is_cut, LineState *line,
                                 double value) {
    value = factors_eliminate(shape, row, line->carried, value);
    if (!is_cut)
        return;
    FOR_EACH(half, shape.reach) {
        int i = 2 * half;
        Pair shares = table_pair(row + factors_shares_at(shape) + i);
        line->sums[i] += shares.a * value;
        line->sums[i + 1] += shares.b * value;
    }
}

/* Nothing is carried into the first piece, and nobody needs the window below it. */
LANE_FUNCTION void factors_join(SystemShape shape, const BandedSystem *system, int pieces,
                                Numbers all_ends, Numbers all_starts) {
    const int waiting = factors_waiting(shape), window = factors_window(shape);
    const int64_t end_count = waiting + window, start_count = waiting + factors_known(shape);
    double starts[MOST_STARTS] = {0}, *known = starts + waiting, next[MOST_WINDOW];
    for (int piece = 0; piece < pieces; piece++) {
        FOR_EACH(i, waiting) {
            *number_at(numbers_from(all_starts, piece * start_count), i) = starts[i];
            next[i] = *number_at(numbers_from(all_ends, piece * end_count), i);
        }
        if (piece > 0)
            add_product(next, waiting, system->pieces + piece * factors_piece_row(shape), waiting,
                        starts);
        FOR_EACH(i, waiting) {
            starts[i] = next[i];
        }
    }
    add_product(known, waiting, system->turn, waiting, starts);
    FOR_EACH(i, factors_known(shape) - window) {
        known[window + i] = known[i];
    }
    for (int piece = pieces - 1;; piece--) {
        Numbers own = numbers_from(all_starts, piece * start_count);
        FOR_EACH(i, factors_known(shape)) {
            *number_at(own, waiting + i) = known[i];
        }
        if (piece == 0)
            return;
        FOR_EACH(i, waiting) {
            starts[i] = *number_at(own, i);
        }
        FOR_EACH(i, window) {
            next[i] = *number_at(numbers_from(all_ends, piece * end_count), waiting + i);
        }
        add_product(next, window,
                    system->pieces + piece * factors_piece_row(shape) + factors_stretch_row(shape),
                    (int)start_count, starts);
        FOR_EACH(i, window) {
            known[i] = next[i];
        }
    }
}

#endif
