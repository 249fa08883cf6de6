/* Appending to a program. Once memory has run out, all of it does nothing. */
#ifndef PENCIL_ARITHMETIC_PASSES_TABLES_H
#define PENCIL_ARITHMETIC_PASSES_TABLES_H

#include "program.h"

#include <complex.h>

/* Factors are worked out with digits to spare, so that each is rounded once. */
typedef long double complex Factor;

/* exp(-2 pi i turns) */
Factor factor_of_turns(long double turns);

/* The place of what is appended next. */
TablePlace table_begin(LineProgram *program);
void table_append(LineProgram *program, const void *entry, int64_t bytes);
void table_append_real(LineProgram *program, long double value);
void table_append_factor(LineProgram *program, Factor factor);

/* Of the table just written. If an earlier one begins alike, that serves instead. */
TablePlace table_end(LineProgram *program, TablePlace place);

/* Leaves out a phase with nothing to do. */
void program_append(LineProgram *program, Phase phase);

#endif
