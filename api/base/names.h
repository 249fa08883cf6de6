/* The words for enumerated settings. Each list is indexed by value and ends with NULL. */
#ifndef PENCIL_NAMES_H
#define PENCIL_NAMES_H

#include <stdint.h>

extern const char *const AXIS_NAMES[];
extern const char *const DEVICE_NAMES[];
extern const char *const MEMORY_NAMES[];
extern const char *const RANK_ORDER_NAMES[];
extern const char *const REMAINDER_NAMES[];
extern const char *const TRANSPOSE_BACKEND_NAMES[];
extern const char *const HALO_BACKEND_NAMES[];
extern const char *const FORMAT_NAMES[];
extern const char *const PATTERN_NAMES[];
extern const char *const SIDES_NAMES[];
extern const char *const REDUCE_OP_NAMES[];
extern const char *const BASIS_NAMES[];
extern const char *const NORM_NAMES[];
extern const char *const WORKLOAD_NAMES[];

/* The position of `word` in any letter case, or -1. */
int name_index(const char *const names[], const char *word);

/* The slips of typing that lie between two words, whatever their letter case. */
int64_t edit_distance(const char *a, const char *b);

#endif
