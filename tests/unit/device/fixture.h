/* The device under test, and arrays laid out at random in its memory. A test writes its input, and
   what it expects, into a mirror on the host. Every byte around the arrays is compared too. */
#ifndef PENCIL_FIXTURE_H
#define PENCIL_FIXTURE_H

#include "device.h"
#include "elements/dtype.h"
#include "unit.h"

typedef struct {
    Allocation allocation;
    char *mirror;
    int64_t used;
} Arena;

extern Device *device;
extern Stream stream;
extern Arena input, output;

/* Opens "host" or "cuda". */
pencil_status fixture_open(const char *kind);
void fixture_close(void);

/* Forgets the arrays of both arenas. */
void clear_arenas(void);

typedef enum {
    SPACING_DENSE, /* aligned, with no gaps */
    SPACING_HALOS, /* with halos, and perhaps pitched rows or a misaligned base */
    SPACING_LANES, /* also with gaps between elements, as padded lanes or a single lane have */
} Spacing;

Spacing random_spacing(void);

/* Adds an array of random bytes, between guards of random bytes. */
Cells place_cells(Arena *arena, pencil_dtype dtype, const int64_t count[3], const int order[3],
                  Spacing spacing);
Cells place_cells_anyhow(Arena *arena, pencil_dtype dtype, const int64_t count[3]);

/* Up to about `points` points, with many axes short or just about a power of two. */
void random_count(int64_t points, int64_t count[3]);

/* The mirror of the cell `point` cells from the first. */
char *mirrored(const Arena *arena, const Cells *cells, const int64_t point[3]);

void upload_arenas(void);
void assert_as_mirrored(const Arena *arena, const char *what, const Cells *cells);

int run_memory_tests(void);
int run_copy_tests(void);
int run_pattern_tests(void);
int run_convert_tests(void);
int run_reduce_tests(void);
int run_expression_tests(void);
int run_pass_tests(void);

#endif
