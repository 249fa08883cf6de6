#include "reading.h"

/* Stands for the destination, which has no memory. */
static char nothing;
static const Operand UNWRITTEN = {.data = &nothing};

pencil_status script_read(Script *script, const MoveRequest *request, const pencil_field *from,
                          BoxReader *reader, const void *user) {
    TRY(script_move(script, request, (Holder){.field = from}, (Holder){.memory = &UNWRITTEN}));
    script->last_step->transfer.work = (LocalWork){.read = reader, .user = user};
    return PENCIL_OK;
}

int64_t unwritten_offset(const BoxCopy *box) {
    return (int64_t)((uintptr_t)box->to - (uintptr_t)&nothing);
}
