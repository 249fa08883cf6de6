#include "pulse.h"

#include "clock.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum { TICK_NS = 50 * NS_PER_MS };

/* Each comes back as the largest that any rank gave. */
enum { HAS_WORKED, CANCELLED_COMMAND, PULSE_WORDS };

struct Pulse {
    Team *team;
    MPI_Comm comm;
    pthread_t thread;
    atomic_bool is_open;
    _Atomic int64_t cancelled_command;

    /* The main thread holds this, except while it works. It guards MPI and all that follows. */
    pthread_mutex_t lock;
    MPI_Request request;
    int64_t words[PULSE_WORDS], tellings;
    int64_t command, next_look_ns;
    bool has_worked, may_stop;
    const atomic_bool *is_cancelled;
};

static void start_telling(Pulse *pulse) {
    pulse->words[HAS_WORKED] = pulse->has_worked;
    pulse->words[CANCELLED_COMMAND] = pulse->cancelled_command;
    pulse->has_worked = false;
    pulse->tellings++;
    MPI_Iallreduce(MPI_IN_PLACE, pulse->words, PULSE_WORDS, MPI_INT64_T, MPI_MAX, pulse->comm,
                   &pulse->request);
}

/* A failure of MPI only stops the progress, which is what the watchdogs are there to see. */
static void look(Pulse *pulse) {
    if (now_ns() < pulse->next_look_ns)
        return;
    pulse->next_look_ns = now_ns() + TICK_NS / 4;
    if (pulse->is_cancelled && *pulse->is_cancelled)
        pulse->cancelled_command = pulse->command;
    int done = 0;
    /* Open MPI looks at its sockets only once in several calls. */
    for (int looks = 0; looks < 8 && !done; looks++)
        MPI_Test(&pulse->request, &done, MPI_STATUS_IGNORE);
    if (!done)
        return;
    pulse->team->progress += pulse->words[HAS_WORKED];
    pulse->cancelled_command = max64(pulse->cancelled_command, pulse->words[CANCELLED_COMMAND]);
    start_telling(pulse);
}

static void *beat(void *argument) {
    Pulse *pulse = argument;
    for (; pulse->is_open; sleep_ns(TICK_NS))
        if (pthread_mutex_trylock(&pulse->lock) == 0) {
            pulse->has_worked = true;
            look(pulse);
            pthread_mutex_unlock(&pulse->lock);
        }
    return NULL;
}

pencil_status pulse_open(Team *team) {
    pencil_status status;
    Pulse *pulse = team_calloc(team, 1, sizeof *pulse, &status);
    if (!pulse)
        return status;
    *pulse = (Pulse){.team = team,
                     .comm = MPI_COMM_NULL,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .request = MPI_REQUEST_NULL,
                     .next_look_ns = INT64_MAX};
    team->pulse = pulse;
    pthread_mutex_lock(&pulse->lock);
    TRY(MPI_CALL(MPI_Comm_dup, team->all, &pulse->comm));
    pulse->is_open = true;
    errno = pthread_create(&pulse->thread, NULL, beat, pulse);
    if (errno != 0) {
        pulse->is_open = false;
        status = FAIL(PENCIL_SYSTEM_ERROR, "cannot start a thread: %m");
    }
    return team_vote(team, status, NULL);
}

void pulse_close(Team *team) {
    Pulse *pulse = team->pulse;
    if (!pulse)
        return;
    team->pulse = NULL;
    if (atomic_exchange(&pulse->is_open, false))
        pthread_join(pulse->thread, NULL);
    /* MPI cannot call off a collective, so all ranks join as many as the first has. */
    Ballot most = {{pulse->tellings}};
    team_tally(team, PENCIL_OK, &most);
    while (team_wait(team, 1, &pulse->request) == PENCIL_OK && pulse->tellings < most.word[0])
        start_telling(pulse);
    if (pulse->comm != MPI_COMM_NULL)
        MPI_Comm_free(&pulse->comm);
    pthread_mutex_unlock(&pulse->lock);
    free(pulse);
}

void pulse_begin_command(Pulse *pulse, bool may_stop, const atomic_bool *is_cancelled) {
    if (!pulse)
        return;
    pulse->command++;
    pulse->next_look_ns = now_ns() + TICK_NS;
    pulse->may_stop = may_stop;
    pulse->is_cancelled = is_cancelled;
}

void pulse_end_command(Pulse *pulse) {
    if (!pulse)
        return;
    pulse->is_cancelled = NULL;
    pulse->next_look_ns = INT64_MAX;
}

void pulse_begin_work(Pulse *pulse) {
    if (pulse)
        pthread_mutex_unlock(&pulse->lock);
}

void pulse_end_work(Pulse *pulse) {
    if (pulse)
        pthread_mutex_lock(&pulse->lock);
}

void pulse_while_waiting(Pulse *pulse) {
    if (pulse)
        look(pulse);
}

void pulse_note_work(Pulse *pulse) {
    if (pulse)
        pulse->has_worked = true;
    pulse_while_waiting(pulse);
}

pencil_status pulse_check(const Pulse *pulse) {
    if (pulse && pulse->may_stop && pulse->cancelled_command == pulse->command)
        return FAIL(PENCIL_CANCELLED, "the job was cancelled");
    return PENCIL_OK;
}
