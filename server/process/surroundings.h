/* What a rank inherits from its launcher and its shell, and what it does about that. */
#ifndef PENCILD_SURROUNDINGS_H
#define PENCILD_SURROUNDINGS_H

#include <sched.h>

/* First of all, on every rank: raises the limit on descriptors, keeps 0, 1 and 2 from being reused,
   and turns the signals of a failed write into errors. */
void surroundings_settle(void);

/* mpirun binds a rank to one core, and new threads inherit that. Those that are started between
   these two get the launcher's cores too. */
cpu_set_t borrow_launchers_cores(void);
void return_to_cores(const cpu_set_t *own);

#endif
