#ifndef PENCIL_COUNTED_COLLECTIVES_H
#define PENCIL_COUNTED_COLLECTIVES_H

/* By this rank so far, on any communicator. */
extern int collectives_made;

#endif
