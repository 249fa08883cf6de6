/* Hands work from HTTP threads to the main thread, the only one that talks to the ranks. Tasks in
   turn run one after another in the order they came. Tasks between turns, such as the pieces of a
   transfer, run before each of those and wherever a long one makes way; neither kind can starve the
   other. */
#ifndef PENCILD_INBOX_H
#define PENCILD_INBOX_H

#include "base/clock.h"
#include "pencil_types.h"

#include <sys/queue.h>

#define NO_SOCKET (-1)

typedef enum { IN_TURN, BETWEEN_TURNS, LANE_COUNT } Lane;
typedef pencil_status (*TaskFunction)(void *argument);

/* The poster sets the first five members, and keeps the task alive until it has ended. */
typedef struct Task {
    TaskFunction run;
    void *argument;
    Lane lane;
    bool detached; /* nobody waits for it, and `run` may free it */
    bool may_pass; /* in turn, but it need not wait for a task that touches no field or grid */

    TAILQ_ENTRY(Task) link;
    bool waiting;
    atomic_bool ended;
    pthread_cond_t has_ended;
    pencil_error error;
} Task;

typedef enum { INBOX_OPEN, INBOX_DRAINING, INBOX_CLOSED } InboxPhase;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(, Task) lanes[LANE_COUNT];
    int lengths[LANE_COUNT];
    atomic_bool has_work;
    _Atomic InboxPhase phase;
    pencil_error refusal; /* why it no longer is open */
    double resumed_at;    /* when the running task in turn began, or last made way */
} Inbox;

void inbox_init(Inbox *inbox);

pencil_status inbox_post(Inbox *inbox, Task *task);

/* Gives the status of a posted task, whose failure becomes the calling thread's. Withdraws it if
   the peer of `socket` leaves before it has begun. */
pencil_status inbox_wait(Inbox *inbox, Task *task, int socket);

/* Posts and waits. */
pencil_status inbox_call(Inbox *inbox, Lane lane, TaskFunction run, void *argument, int socket);

/* The same in turn, for a task that may pass: the start or the end of a transfer. */
pencil_status inbox_call_passing(Inbox *inbox, TaskFunction run, void *argument, int socket);

/* Takes back a detached task. False if it has begun. */
bool inbox_withdraw(Inbox *inbox, Task *task);

/* Starts no more tasks in turn, and refuses those that are waited for. Detached ones remain to be
   withdrawn. */
void inbox_drain(Inbox *inbox);

/* Answers every waiter, now and later, with `why`, or after inbox_drain() with NULL. The main
   thread must never finish a task after this: it is either the caller, or stuck. */
void inbox_close(Inbox *inbox, const pencil_error *why);

/* Main thread: runs tasks until the inbox drains. */
void inbox_serve(Inbox *inbox);

/* Main thread: runs the tasks between turns that are there, waiting up to `seconds` for one. */
void inbox_make_way(Inbox *inbox, double seconds);

/* Main thread, between two parts of a long task: runs tasks between turns while they keep coming,
   for at most as long as the last part took. With `lets_pass`, also those next in turn that may. */
void inbox_share_turn(Inbox *inbox, bool lets_pass);

bool peer_has_left(int socket);

#endif
