/* Turns a line pass into phases and their tables. */
#ifndef PENCIL_ARITHMETIC_PASSES_PROGRAM_H
#define PENCIL_ARITHMETIC_PASSES_PROGRAM_H

#include "line_pass.h"
#include "phases.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Bit r says that the device has a butterfly of r points. With none, its library does the FFTs. */
typedef uint64_t Radices;

typedef struct {
    TileShape shape; /* the device chooses `lines`, and may raise `pitch` */
    int axis, inner, outer;
    bool reads_along, writes_along; /* the axis is the fastest there */
    Phase phases[MOST_PHASES];
    int phase_count;
    char *tables; /* the caller frees them, also after a failure */
    int64_t table_bytes;
    bool is_staged, lacks_memory;
} LineProgram;

static inline const void *program_table(const LineProgram *program, TablePlace place) {
    return program->tables + (int64_t)place * TABLE_UNIT;
}

/* The cells that a line would take; INT64_MAX if the radices cannot make it. */
int64_t line_program_cells(const LinePass *pass, Radices radices);

pencil_status line_program_write(const LinePass *pass, Radices radices, LineProgram *program);

#ifdef __cplusplus
}
#endif
#endif
