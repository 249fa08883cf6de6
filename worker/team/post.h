/* Notes between two ranks, and what happens when ranks part ways.

   A "repeat" is a call that takes no vote, because the ranks have agreed on its like before. In it
   a rank sends notes only to its neighbours. Each note says how far its sender has come: how many
   votes it has taken, and which repeats it has made since. So the ranks notice if they differ:

   - A neighbour's note is of another call, or a vote shows that they made different repeats.
   - A rank that waits finds a note from a call that it has itself passed without taking it.
   - A rank has waited longer than its patience.

   A rank that notices, or fails in a repeat, "leaves". It finishes the exchanges for which it has
   been greeted, so that nobody's stream is left waiting, and then tells all ranks, which leave in
   their turn. Nothing can bring them back in step, so every later call fails with the same cause.
 */
#ifndef PENCIL_POST_H
#define PENCIL_POST_H

#include "board.h"
#include "flags.h"

enum { MOST_NOTE_BYTES = sizeof(pencil_error) };

/* Both collective. Closing accepts a team without a post. */
pencil_status post_open(Team *team, int64_t patience_ns);
void post_close(Team *team);

/* The rest is local. */

void post_count_repeat(Team *team, uint64_t asked);

/* Makes a Trouble on the device a cause to leave. NULL ends that. */
void post_watch_device(Team *team, const volatile uint32_t *trouble);

/* The same for one that the host has seen. Any thread may call this. */
void post_tell_trouble(Team *team, Trouble trouble);

/* Notes between a pair arrive in order. One is sure to be on its way only after flushing. Receiving
   fails if that rank has parted ways with this one. */
pencil_status post_send(Team *team, int rank, const void *data, int bytes);
pencil_status post_flush(Team *team);
pencil_status post_receive(Team *team, int rank, void *data, int room);

/* Makes the latest failure the cause to leave, unless there is one already, and returns that. */
pencil_status post_leave(Team *team);

/* Between calls. Leaves if there is cause to, and fails if this rank has left. */
pencil_status post_check(Team *team);
bool post_has_left(const Team *team);

/* One wait for other ranks. It starts as zeros, but for `is_vote`. */
typedef struct {
    bool is_vote;
    int64_t start_ns, next_look_ns;
} Vigil;

/* To be called often while waiting. Fails if the wait is in vain. */
pencil_status post_keep_vigil(Team *team, Vigil *vigil);

/* Where MPI keeps a vote. It may still write there after this rank has given up waiting. */
Vote *post_vote_room(Team *team);

/* The fingerprint of the repeats since the last vote, which the next one compares. */
uint64_t post_history(const Team *team);

/* Around a vote. If this rank comes with a failure and waits in vain, that is its cause to leave.
 */
void post_begin_vote(Team *team, pencil_status mine);
void post_end_vote(Team *team);

/* For a vote that has shown different histories, with its outcome. */
pencil_status post_leave_after_vote(Team *team, pencil_status voted);

#endif
