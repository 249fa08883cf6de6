/* Makes the factors that factors.h applies, once and on the host.

   The n equations reach m unknowns beyond each end. Further equations, with a right side of 0, say
   what those are: 0, or on a periodic line the unknowns at the other end. They are the first to
   wait.

   Of two equations that are mixed, the one with the larger coefficient is the pivot, as in LAPACK.
   On a periodic line that can let the seam's coefficients grow without bound, so there the two are
   rotated instead, which is always stable. */
#include "base/failure.h"
#include "line.h"

#include <stdlib.h>

/* A matrix whose rows are scaled to 1 is singular, for all that rounding lets one tell, if its
   inverse magnifies by this much. */
#define MOST_MAGNIFICATION 0x1p44

typedef struct {
    SystemShape shape;
    const pencil_band *bands;
    int64_t points;
    double *rows; /* of all cells */
    double *turn;
} Factors;

/* The coefficients of x[k - m] to x[k + m], and then those of the seam. */
enum { SEAM = MOST_WINDOW + 1, COLUMNS = SEAM + MOST_WINDOW };

typedef struct {
    double of[COLUMNS];
} Equation;

/* What dies away along a line would end as denormal numbers, on which a CPU is slow. */
static double unless_negligible(double value) {
    return fabs(value) < 0x1p-200 ? 0 : value;
}

static double *row_of(const Factors *factors, int64_t k) {
    return factors->rows + k * factors_cell_row(factors->shape);
}

/* Returns the power of two that brought its largest coefficient near 1. */
static double scaled_equation(const Factors *factors, int64_t k, Equation *equation) {
    int reach = factors->shape.reach, exponent;
    double largest = 0;
    *equation = (Equation){0};
    for (int j = 0; j <= 2 * reach; j++) {
        const pencil_band *band = &factors->bands[j];
        if (factors->shape.is_periodic || (k + j >= reach && k + j - reach < factors->points))
            equation->of[j] = band->values ? band->values[k] : band->number;
        largest = fmax(largest, fabs(equation->of[j]));
    }
    (void)frexp(largest, &exponent);
    double scale = ldexp(1, -exponent);
    for (int j = 0; j <= 2 * reach; j++)
        equation->of[j] *= scale;
    return scale;
}

/* Takes a column out of `waits`, and gives the matrix that did it. */
static void mix(Equation *stays, Equation *waits, int column, bool rotates, double matrix[4]) {
    double a = stays->of[column], b = waits->of[column], length = hypot(a, b);
    const double *chosen = b == 0    ? (double[]){1, 0, 0, 1}
                           : rotates ? (double[]){a / length, b / length, -b / length, a / length}
                           : fabs(a) > fabs(b) ? (double[]){1, 0, -b / a, 1}
                                               : (double[]){0, 1, 1, -a / b};
    memcpy(matrix, chosen, 4 * sizeof *matrix);
    for (int j = 0; j < COLUMNS; j++) {
        double first = stays->of[j], second = waits->of[j];
        stays->of[j] = matrix[0] * first + matrix[1] * second;
        waits->of[j] = unless_negligible(matrix[2] * first + matrix[3] * second);
    }
}

static void eliminate_cell(const Factors *factors, int64_t k, Equation waiting[]) {
    SystemShape shape = factors->shape;
    double *row = row_of(factors, k), *weights = row + factors_weights_at(shape);
    Equation pivot;
    double scale = scaled_equation(factors, k, &pivot);
    for (int64_t i = 0; i < factors_waiting(shape); i++) {
        mix(&pivot, &waiting[i], 0, shape.is_periodic, row + 4 * i);
        memmove(waiting[i].of, waiting[i].of + 1, MOST_WINDOW * sizeof(double));
        waiting[i].of[MOST_WINDOW] = 0;
    }
    /* The first matrix also scales the equation, and the last divides by the pivot. */
    row[0] *= scale;
    row[2] *= scale;
    weights[-4] /= pivot.of[0];
    weights[-3] /= pivot.of[0];
    int window = factors_window(shape);
    for (int j = 0; j < factors_known(shape); j++)
        weights[j] = -pivot.of[j < window ? 1 + j : SEAM + j - window] / pivot.of[0];
}

/* Inverts the equations that are left, with the identity in the place of their seam. */
static void find_turn(const Factors *factors, Equation waiting[]) {
    int count = factors_waiting(factors->shape);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++) {
            waiting[i].of[j] += waiting[i].of[SEAM + j];
            waiting[i].of[SEAM + j] = i == j;
        }
    for (int i = 0; i < count; i++)
        for (int below = i + 1; below < count; below++)
            mix(&waiting[i], &waiting[below], i, false, (double[4]){0});
    for (int i = count - 1; i >= 0; i--)
        for (int j = 0; j < count; j++) {
            double sum = waiting[i].of[SEAM + j];
            for (int later = i + 1; later < count; later++)
                sum -= waiting[i].of[later] * factors->turn[later * count + j];
            factors->turn[i * count + j] = sum / waiting[i].of[i];
        }
}

static void factorise(const Factors *factors) {
    Equation waiting[MOST_CARRIED] = {0};
    for (int i = 0; i < factors_waiting(factors->shape); i++) {
        waiting[i].of[i] = 1;
        waiting[i].of[SEAM + i] = factors->shape.is_periodic ? -1 : 0;
    }
    for (int64_t k = 0; k < factors->points; k++)
        eliminate_cell(factors, k, waiting);
    find_turn(factors, waiting);
}

/* Solves in place with the scaled equations, and returns the solution's largest magnitude. */
static double solve_trial(const Factors *factors, double *values, double gain) {
    SystemShape shape = factors->shape;
    double ends[MOST_CARRIED + MOST_SUMS] = {0}, starts[MOST_STARTS], largest = 0;
    for (int64_t k = 0; k < factors->points; k++) {
        double value = gain * values[k] / scaled_equation(factors, k, &(Equation){0});
        values[k] = factors_eliminate(shape, row_of(factors, k), ends, value);
    }
    factors_join(shape, &(BandedSystem){.turn = factors->turn}, 1, (Numbers){ends, 1},
                 (Numbers){starts, 1});
    for (int64_t k = factors->points - 1; k >= 0; k--) {
        values[k] = factors_substitute(shape, row_of(factors, k), starts + factors_waiting(shape),
                                       values[k]);
        largest = isfinite(values[k]) ? fmax(largest, fabs(values[k])) : HUGE_VAL;
    }
    return largest;
}

/* Small pivots prove nothing either way. But a few solves, each of the last one's solution, bring
   out what the inverse magnifies most. */
static bool is_singular(const Factors *factors, double *values) {
    for (int64_t k = 0; k < factors->points; k++)
        values[k] = sin((double)(k + 1) * (double)(k + 1));
    double largest = 1;
    for (int trial = 0; trial < 3 && largest < MOST_MAGNIFICATION; trial++)
        largest = solve_trial(factors, values, 1 / largest);
    return !(largest < MOST_MAGNIFICATION);
}

/* What a piece's starts, each in turn 1 and the others 0, lead to in the cells so far. */
typedef struct {
    double carried[MOST_CARRIED][MOST_CARRIED]; /* by start */
    double below[MOST_WINDOW][MOST_STARTS];     /* the window below the piece, by its place */
} Responses;

static void write_carried(SystemShape shape, const Responses *responses, double *matrix) {
    int waiting = factors_waiting(shape);
    for (int i = 0; i < waiting; i++)
        for (int j = 0; j < waiting; j++)
            matrix[i * waiting + j] = responses->carried[j][i];
}

/* Takes in one more cell, and writes its shares. */
static void respond_to_cell(SystemShape shape, double *row, Responses *responses) {
    int waiting = factors_waiting(shape), window = factors_window(shape);
    const double *weights = row + factors_weights_at(shape);
    double eliminated[MOST_CARRIED];
    for (int j = 0; j < waiting; j++) {
        double *carried = responses->carried[j];
        eliminated[j] = factors_eliminate(shape, row, carried, 0);
        for (int i = 0; i < waiting; i++)
            carried[i] = unless_negligible(carried[i]);
    }
    for (int i = 0; i < window; i++) {
        double *of_carried = responses->below[i], *of_known = of_carried + waiting;
        double share = row[factors_shares_at(shape) + i] = of_known[0];
        for (int j = 0; j < waiting; j++)
            of_carried[j] += share * eliminated[j];
        for (int j = 0; j < factors_known(shape); j++) {
            double slid = j >= window ? of_known[j] : j + 1 < window ? of_known[j + 1] : 0;
            of_known[j] = unless_negligible(slid + share * weights[j]);
        }
    }
}

/* `pages` is NULL for another rank's piece. */
static void tabulate_piece(const Factors *factors, int64_t first, int64_t cells, double *pages,
                           double *piece) {
    SystemShape shape = factors->shape;
    int waiting = factors_waiting(shape);
    Responses responses = {0};
    for (int i = 0; i < waiting; i++)
        responses.carried[i][i] = 1;
    for (int i = 0; i < factors_window(shape); i++)
        responses.below[i][waiting + i] = 1;
    for (int64_t k = 0; k < cells; k++) {
        double *row = row_of(factors, first + k);
        if (pages && k % stretch_length(shape) == 0)
            write_carried(shape, &responses,
                          pages + row_in_pages(shape, k) +
                              row_in_page(shape, stretch_length(shape)));
        respond_to_cell(shape, row, &responses);
        if (pages)
            memcpy(pages + row_in_pages(shape, k), row,
                   (size_t)factors_cell_row(shape) * sizeof *row);
    }
    write_carried(shape, &responses, piece);
    for (int64_t i = 0; i < factors_window(shape); i++)
        memcpy(piece + factors_stretch_row(shape) + i * start_count(shape), responses.below[i],
               (size_t)start_count(shape) * sizeof(double));
}

static void tabulate_pieces(const Factors *factors, const Split *split, int part,
                            const BandedTables *tables) {
    for (int piece = 0; piece < split->parts; piece++)
        tabulate_piece(factors, split_start(split, piece), split_count(split, piece),
                       piece == part ? tables->pages : NULL,
                       tables->pieces + piece * factors_piece_row(factors->shape));
}

pencil_status factors_tabulate(SystemShape shape, const pencil_band bands[], const Split *split,
                               int part, const BandedTables *tables) {
    size_t numbers = (size_t)(split->points * (factors_cell_row(shape) + 1));
    Factors factors = {shape, bands, split->points, calloc(numbers, sizeof(double)), tables->turn};
    if (!factors.rows)
        return FAIL_NO_MEMORY("the factors of the bands", (int64_t)(numbers * sizeof(double)), -1);
    factorise(&factors);
    bool is_regular = !is_singular(&factors, row_of(&factors, factors.points));
    if (is_regular)
        tabulate_pieces(&factors, split, part, tables);
    free(factors.rows);
    return is_regular
               ? PENCIL_OK
               : FAIL_PARAM("bands",
                            "the system is singular, or so nearly that rounding would decide "
                            "its solution; if any constant solves it, replace one equation "
                            "by a value, or use poisson");
}
