/* A complex FFT in place in a tile, as stages. A length with a large prime factor becomes a
   convolution of a longer one (Bluestein, 1970). */
#ifndef PENCIL_ARITHMETIC_PASSES_STAGES_H
#define PENCIL_ARITHMETIC_PASSES_STAGES_H

#include "program.h"

typedef struct {
    int points, length; /* the stages are of `length`, which is longer in a convolution */
    int radices[MOST_STAGES], count;
    int start; /* in the tile's line */
} Stages;

/* False if the line is too long for any tile. */
bool stages_choose(int64_t points, Radices radices, Stages *stages);

int stages_cells(const Stages *stages);
int stages_point_cell(const Stages *stages, int point);
int stages_mode_cell(const Stages *stages, int mode);

void stages_write(LineProgram *program, const Stages *stages, bool is_backward);

#endif
