/* Finds a value's bin, for C and NVRTC alike, so it includes nothing. A multiplication gives a
   guess, which is certain unless it comes out near a whole number; only then are edges read. */
#ifndef PENCIL_BINS_H
#define PENCIL_BINS_H

typedef struct {
    const double *edges; /* count + 1, in the device's memory */
    double low, high, scale;
    double margin; /* no edge's own guess is further than this from its number; at most `count` */
    double certainty; /* the square of what the margin leaves of half a bin, or 0 */
    int count;
} Bins;

/* Never falls as the value rises, which is why the edges' guesses bound all others. */
static inline double bins_guess(const Bins *bins, double value) {
    return (value - bins->low) * bins->scale;
}

/* Whether the guess lies well inside `bin`, and so its value does too. */
static inline int bins_are_certain(const Bins *bins, double guess, int bin) {
    double off_centre = guess - bin - 0.5;
    return off_centre * off_centre < bins->certainty;
}

/* For a value from `low` to `high`. */
static inline int bins_find(const Bins *bins, double value) {
    double guess = bins_guess(bins, value);
    int bin = guess < bins->count ? (int)guess : bins->count - 1;
    if (bins_are_certain(bins, guess, bin))
        return bin;
    /* Every search takes the same steps, and has no branch that depends on the value. */
    int reach = (int)bins->margin + 2,
        left = 2 * reach + 1 < bins->count ? 2 * reach + 1 : bins->count;
    int first = bin < reach                        ? 0
                : bin - reach < bins->count - left ? bin - reach
                                                   : bins->count - left;
    for (int half = left / 2; half > 0; left -= half, half = left / 2)
        first += bins->edges[first + half] <= value ? half : 0;
    return first;
}

#endif
