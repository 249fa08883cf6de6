#include "dispatch/inbox.h"

#include "base/problem.h"

#include <math.h>
#include <poll.h>

/* How often a waiter looks at its client, and at whether the inbox was closed under its task. */
#define LOOK_SECONDS 0.25

/* How long a long task waits for a transfer's next piece before it goes on. */
#define LINGER_SECONDS 0.05

void inbox_init(Inbox *inbox) {
    *inbox = (Inbox){.lock = PTHREAD_MUTEX_INITIALIZER};
    condition_init(&inbox->changed);
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&inbox->lanes[lane]);
}

bool peer_has_left(int socket) {
    return poll(&(struct pollfd){.fd = socket, .events = POLLRDHUP}, 1, 0) > 0;
}

/* The static functions below are called with the lock held. */

static void unlink_task(Inbox *inbox, Task *task) {
    TAILQ_REMOVE(&inbox->lanes[task->lane], task, link);
    inbox->lengths[task->lane]--;
    inbox->has_work = inbox->lengths[IN_TURN] + inbox->lengths[BETWEEN_TURNS] > 0;
    task->waiting = false;
}

static void end_task(Task *task, const pencil_error *failure) {
    if (failure)
        task->error = *failure;
    task->ended = true;
    pthread_cond_signal(&task->has_ended);
}

static void refuse_waiters(Inbox *inbox, Lane lane) {
    for (Task *task = TAILQ_FIRST(&inbox->lanes[lane]), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        if (!task->detached) {
            unlink_task(inbox, task);
            end_task(task, &inbox->refusal);
        }
    }
}

static void run_first(Inbox *inbox, Lane lane) {
    Task *task = TAILQ_FIRST(&inbox->lanes[lane]);
    bool detached = task->detached;
    unlink_task(inbox, task);
    pthread_mutex_unlock(&inbox->lock);
    pencil_status status = task->run(task->argument);
    pthread_mutex_lock(&inbox->lock);
    if (!detached)
        end_task(task, status == PENCIL_OK ? NULL : pencil_last_error());
}

/* Only as many as there are now, or a fast transfer would keep the jobs waiting. */
static void run_between_turns(Inbox *inbox) {
    for (int left = inbox->lengths[BETWEEN_TURNS]; left > 0 && inbox->lengths[BETWEEN_TURNS] > 0;
         left--)
        run_first(inbox, BETWEEN_TURNS);
}

pencil_status inbox_post(Inbox *inbox, Task *task) {
    pthread_mutex_lock(&inbox->lock);
    bool accepted = inbox->phase == INBOX_OPEN ||
                    (inbox->phase == INBOX_DRAINING && task->lane == BETWEEN_TURNS);
    pencil_status status = accepted ? PENCIL_OK : restore_failure(&inbox->refusal);
    if (accepted) {
        if (!task->detached)
            condition_init(&task->has_ended);
        task->error.status = PENCIL_OK;
        task->ended = false;
        task->waiting = true;
        TAILQ_INSERT_TAIL(&inbox->lanes[task->lane], task, link);
        inbox->lengths[task->lane]++;
        inbox->has_work = true;
    }
    pthread_mutex_unlock(&inbox->lock);
    pthread_cond_signal(&inbox->changed);
    return status;
}

pencil_status inbox_wait(Inbox *inbox, Task *task, int socket) {
    spin_until(&task->ended);
    pthread_mutex_lock(&inbox->lock);
    while (!task->ended) {
        if (wait_until(&task->has_ended, &inbox->lock, clock_seconds() + LOOK_SECONDS) ||
            task->ended)
            continue;
        if (inbox->phase == INBOX_CLOSED) {
            end_task(task, &inbox->refusal);
        } else if (task->waiting && peer_has_left(socket)) {
            unlink_task(inbox, task);
            record_failure(PENCIL_CANCELLED, "", "the client left before the request's turn came");
            end_task(task, pencil_last_error());
        }
    }
    pthread_mutex_unlock(&inbox->lock);
    pthread_cond_destroy(&task->has_ended);
    return task->error.status == PENCIL_OK ? PENCIL_OK : restore_failure(&task->error);
}

pencil_status inbox_call(Inbox *inbox, Lane lane, TaskFunction run, void *argument, int socket) {
    Task task = {.run = run, .argument = argument, .lane = lane};
    TRY(inbox_post(inbox, &task));
    return inbox_wait(inbox, &task, socket);
}

pencil_status inbox_call_passing(Inbox *inbox, TaskFunction run, void *argument, int socket) {
    Task task = {.run = run, .argument = argument, .lane = IN_TURN, .may_pass = true};
    TRY(inbox_post(inbox, &task));
    return inbox_wait(inbox, &task, socket);
}

bool inbox_withdraw(Inbox *inbox, Task *task) {
    HOLD(&inbox->lock);
    bool was_waiting = task->waiting;
    if (was_waiting)
        unlink_task(inbox, task);
    return was_waiting;
}

void inbox_drain(Inbox *inbox) {
    HOLD(&inbox->lock);
    if (inbox->phase != INBOX_OPEN)
        return;
    record_failure((pencil_status)SHUTTING_DOWN, "",
                   "the service is shutting down, and takes no more work");
    inbox->refusal = *pencil_last_error();
    inbox->phase = INBOX_DRAINING;
    refuse_waiters(inbox, IN_TURN);
    pthread_cond_signal(&inbox->changed);
}

void inbox_close(Inbox *inbox, const pencil_error *why) {
    HOLD(&inbox->lock);
    if (why)
        inbox->refusal = *why;
    inbox->phase = INBOX_CLOSED;
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        refuse_waiters(inbox, lane);
}

void inbox_serve(Inbox *inbox) {
    while (inbox->phase == INBOX_OPEN) {
        spin_until(&inbox->has_work);
        pthread_mutex_lock(&inbox->lock);
        while (!inbox->has_work && inbox->phase == INBOX_OPEN)
            pthread_cond_wait(&inbox->changed, &inbox->lock);
        run_between_turns(inbox);
        inbox->resumed_at = clock_seconds();
        if (inbox->lengths[IN_TURN] > 0 && inbox->phase == INBOX_OPEN)
            run_first(inbox, IN_TURN);
        pthread_mutex_unlock(&inbox->lock);
    }
}

void inbox_make_way(Inbox *inbox, double seconds) {
    HOLD(&inbox->lock);
    if (seconds > 0 && inbox->lengths[BETWEEN_TURNS] == 0)
        wait_until(&inbox->changed, &inbox->lock, clock_seconds() + seconds);
    run_between_turns(inbox);
}

/* With the lock held. */
static bool next_may_pass(const Inbox *inbox) {
    return inbox->lengths[IN_TURN] > 0 && TAILQ_FIRST(&inbox->lanes[IN_TURN])->may_pass;
}

void inbox_share_turn(Inbox *inbox, bool lets_pass) {
    double now = clock_seconds(), deadline = now + (now - inbox->resumed_at), linger_until = 0;
    pthread_mutex_lock(&inbox->lock);
    do {
        bool passes = lets_pass && next_may_pass(inbox);
        if (passes || inbox->lengths[BETWEEN_TURNS] > 0) {
            if (passes)
                run_first(inbox, IN_TURN);
            run_between_turns(inbox);
            linger_until = fmin(deadline, clock_seconds() + LINGER_SECONDS);
        } else if (linger_until > 0) {
            wait_until(&inbox->changed, &inbox->lock, linger_until);
        }
    } while (clock_seconds() < linger_until);
    pthread_mutex_unlock(&inbox->lock);
    inbox->resumed_at = clock_seconds();
}
