#include "tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

Factor factor_of_turns(long double turns) {
    return cosl(2 * M_PIl * turns) - I * sinl(2 * M_PIl * turns);
}

static int64_t room_for(int64_t bytes) {
    int64_t room = 4096;
    while (room < bytes)
        room *= 2;
    return room;
}

void table_append(LineProgram *program, const void *entry, int64_t bytes) {
    int64_t used = program->table_bytes;
    if (!program->lacks_memory && (!program->tables || room_for(used) < used + bytes)) {
        char *grown = realloc(program->tables, (size_t)room_for(used + bytes));
        program->lacks_memory = !grown;
        program->tables = grown ? grown : program->tables;
    }
    if (program->lacks_memory)
        return;
    memcpy(program->tables + used, entry, (size_t)bytes);
    program->table_bytes += bytes;
}

TablePlace table_begin(LineProgram *program) {
    static const char ZEROS[TABLE_UNIT];
    table_append(program, ZEROS, TABLE_UNIT - program->table_bytes % TABLE_UNIT);
    return (TablePlace)(program->table_bytes / TABLE_UNIT);
}

TablePlace table_end(LineProgram *program, TablePlace place) {
    int64_t start = (int64_t)place * TABLE_UNIT, bytes = program->table_bytes - start;
    if (program->lacks_memory || !program->is_staged)
        return place;
    for (TablePlace other = program->shape.tile_tables;
         (int64_t)other * TABLE_UNIT + bytes <= start; other++)
        if (memcmp(program_table(program, other), program_table(program, place), (size_t)bytes) ==
            0) {
            program->table_bytes = start;
            return other;
        }
    return place;
}

void table_append_real(LineProgram *program, long double value) {
    if (program->shape.is_double)
        table_append(program, &(double){(double)value}, sizeof(double));
    else
        table_append(program, &(float){(float)value}, sizeof(float));
}

void table_append_factor(LineProgram *program, Factor factor) {
    table_append_real(program, creall(factor));
    table_append_real(program, cimagl(factor));
}

void program_append(LineProgram *program, Phase phase) {
    if (phase.count > 0)
        program->phases[program->phase_count++] = phase;
}
