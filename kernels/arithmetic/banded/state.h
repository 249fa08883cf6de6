/* What both kinds of system keep of a line while they sweep it, for C and CUDA C++ alike. Every
   function takes the shape apart from the system, so that it can be a constant: all loops then
   unroll, and a GPU holds all of this in registers. */
#ifndef PENCIL_ARITHMETIC_BANDED_STATE_H
#define PENCIL_ARITHMETIC_BANDED_STATE_H

#include "arithmetic/lane.h"
#include "banded.h"

#ifdef __CUDA_ARCH__
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED
#endif

/* For a size, from which a GPU lays out its shared memory. */
#ifdef __CUDACC__
#define SIZE_FUNCTION static constexpr __host__ __device__
#else
#define SIZE_FUNCTION LANE_FUNCTION
#endif

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the index */
#define FOR_EACH(index, count) UNROLLED for (int index = 0; (index) < (count); (index)++)

enum { MOST_CARRIED = 4, MOST_SUMS = 5, MOST_STARTS = 12 };

typedef struct {
    double carried[MOST_CARRIED]; /* up from cell to cell; a mark is a copy of it */
    double sums[MOST_SUMS];       /* over the cells so far; a piece's ends are these two arrays */
    double starts[MOST_STARTS];   /* the way down updates some of them */
    double square;                /* a ladder's s */
} LineState;

/* One cell on its way: first the right side, then eliminated, and then the solution. */
typedef struct {
    double lane[2];
    double ratio; /* in a ladder: its share of the value above it */
} LineCell;

/* The ends or the starts of one line. */
typedef struct {
    double *first;
    int64_t step;
} Numbers;

LANE_FUNCTION double *number_at(Numbers numbers, int index) {
    return numbers.first + index * numbers.step;
}

LANE_FUNCTION Numbers numbers_from(Numbers numbers, int64_t index) {
    Numbers later = {numbers.first + index * numbers.step, numbers.step};
    return later;
}

/* Two numbers of a table, which a GPU fetches as one. */
typedef struct {
    double a, b;
} Pair;

LANE_FUNCTION Pair table_pair(const double *at) {
#ifdef __CUDA_ARCH__
    double2 both = *(const double2 *)at;
    Pair pair = {both.x, both.y};
#else
    Pair pair = {at[0], at[1]};
#endif
    return pair;
}

/* Of a number that is neither tiny nor huge. A GPU's own division branches for those, which keeps
   the compiler from overlapping the cells. */
LANE_FUNCTION double reciprocal(double x) {
#ifdef __CUDA_ARCH__
    double guess;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
    double error = fma(-x, guess, 1.0);
    guess = fma(guess, fma(error, error, error), guess);
    return fma(guess, fma(-x, guess, 1.0), guess);
#else
    return 1 / x;
#endif
}

#endif
