/* Lines on their way to a descriptor that may block or fail, such as a pipe that nobody reads. Only
   the outlet's own thread ever waits for it. Lines that find no room, or cannot be written, are
   dropped and counted, and a line says how many once the descriptor takes lines again. */
#ifndef PENCILD_OUTLET_H
#define PENCILD_OUTLET_H

#include "base/clock.h"

enum { OUTLET_BYTES = 512 << 10 };

typedef struct {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int descriptor;
    bool is_writing, is_closing;
    _Atomic int64_t dropped;

    /* Callers fill one buffer while the thread writes the other. */
    char buffers[2][OUTLET_BYTES];
    size_t filling, filled; /* which, and how much of it */
    int64_t overflowed;     /* lines that did not fit behind those */

    /* The thread's own. */
    int64_t untold; /* dropped lines that no line has told of yet */
    bool is_mid_line;
} Outlet;

/* Takes one that is all zero. False, with errno, if its thread does not start. */
bool outlet_open(Outlet *outlet, int descriptor);

/* Any thread; never waits for the descriptor. The text ends with a newline. */
void outlet_put(Outlet *outlet, const char *text);

/* Waits until all is written or dropped, but not past `deadline`. False if some is left. */
bool outlet_flush(Outlet *outlet, double deadline);

/* Flushes, and ends the thread unless it is stuck. */
void outlet_close(Outlet *outlet, double deadline);

#endif
