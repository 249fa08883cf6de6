/* The values of the index and random patterns, for C and CUDA C++ alike. Each is a function of the
   lane's number in the whole grid: (x + nx (y + ny z)) L + l for lane l of L. */
#ifndef PENCIL_PATTERN_H
#define PENCIL_PATTERN_H

#include "lane.h"

/* The image in [0, points) of a coordinate that may lie in a halo. */
LANE_FUNCTION int64_t pattern_wrap(int64_t coordinate, int64_t points) {
    if (coordinate >= 0 && coordinate < points)
        return coordinate;
    int64_t rest = coordinate % points;
    return rest < 0 ? rest + points : rest;
}

/* x + nx (y + ny z) of the point's periodic image. */
LANE_FUNCTION int64_t pattern_index(const int64_t gdims[3], const int64_t point[3]) {
    int64_t index = 0;
    for (int dim = 2; dim >= 0; dim--)
        index = index * gdims[dim] + pattern_wrap(point[dim], gdims[dim]);
    return index;
}

/* Output `number`, counted from 0, of the SplitMix64 generator that starts at `seed`. */
LANE_FUNCTION uint64_t pattern_hash(uint64_t seed, int64_t number) {
    uint64_t hash = seed + ((uint64_t)number + 1) * 0x9e3779b97f4a7c15ULL;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9ULL;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111ebULL;
    return hash ^ hash >> 31;
}

/* An integer takes the hash's low bytes. A real of p significant bits takes its top p bits as a
   signed fraction, which needs no rounding. */
LANE_FUNCTION uint64_t pattern_random(pencil_scalar scalar, uint64_t seed, int64_t number) {
    uint64_t hash = pattern_hash(seed, number);
    if (!lane_is_real(scalar))
        return hash & lane_mask(scalar);
    int precision = scalar == PENCIL_F16 ? 11 : scalar == PENCIL_F32 ? 24 : 53;
    double unit = 1.0 / (double)(1ULL << (precision - 1));
    return lane_round(scalar, (double)((int64_t)hash >> (64 - precision)) * unit);
}

/* `kind` is not PENCIL_PATTERN_CONSTANT, whose lanes are read from its value. */
LANE_FUNCTION uint64_t pattern_lane(pencil_pattern_kind kind, pencil_scalar scalar, uint64_t seed,
                                    int64_t number) {
    if (kind == PENCIL_PATTERN_RANDOM)
        return pattern_random(scalar, seed, number);
    return lane_convert(PENCIL_I64, scalar, (uint64_t)number);
}

#endif
