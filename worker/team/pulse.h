/* While a command of the service is long, the ranks keep telling each other whether any of them is
   at work, and whether the command has been cancelled. So work on one rank is progress on all.

   Each telling is a non-blocking allreduce that a rank joins when it can. A rank that waits does so
   itself. For one that computes, a thread does, which may call MPI only between pulse_begin_work()
   and pulse_end_work(). A stuck rank joins none, and so progress stops everywhere. */
#ifndef PENCIL_PULSE_H
#define PENCIL_PULSE_H

#include "team.h"

typedef struct Pulse Pulse;

/* Both collective. Closing accepts a team without a pulse. */
pencil_status pulse_open(Team *team);
void pulse_close(Team *team);

/* The rest is local, and accepts NULL. */

/* `is_cancelled` is rank 0's, and is read until the command ends. A command that `may_stop` leaves
   nothing half written that a client can see. */
void pulse_begin_command(Pulse *pulse, bool may_stop, const atomic_bool *is_cancelled);
void pulse_end_command(Pulse *pulse);

/* Around work that is sure to end, and calls no MPI. */
void pulse_begin_work(Pulse *pulse);
void pulse_end_work(Pulse *pulse);

void pulse_while_waiting(Pulse *pulse);

/* Counts work that is known to have ended, such as a GPU's. */
void pulse_note_work(Pulse *pulse);

/* Fails if the command has been cancelled and may stop. Ranks hear of that at different times, so
   they only leave out their local work, and go on sending and receiving. */
pencil_status pulse_check(const Pulse *pulse);

#endif
