/* A transfer begins with a greeting between each two neighbours. It shows that both are making the
   same call, and tells a reader where its source lies and with what strides. So ranks may change
   their buffers and their padding from call to call, and no other rank needs to know.

   It is usually one note each way. A rank whose reader has yet to map its source offers it, learns
   a note later whether that worked, and only then sends its final note. A pair in which either has
   failed, or is making another call, is "absent" on both sides: it exchanges nothing more. */
#ifndef PENCIL_GREETING_H
#define PENCIL_GREETING_H

#include "execution.h"
#include "source.h"

typedef struct {
    Source *source;
    int count;    /* of the plan's neighbours to greet */
    bool is_idle; /* this rank's stream is, so a source without a mirror is ready */
    /* Looks at the source again, after a reader has refused it. */
    pencil_status (*reconsider)(void *user, const Execution *run);
    void *user;
} Greeter;

/* Among neighbours. Fills in the context's locations, and returns the highest detour of any. */
Detour greet_neighbours(const Greeter *greeter, Execution *run);

/* Local, in its place where all ranks read one of the pool's buffers, with the same strides. */
void assume_greetings(const Source *source, bool all_are_ready);

#endif
