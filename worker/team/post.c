#include "post.h"

#include "clock.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LOOK_NS = 50 * NS_PER_MS, /* between two looks at all notes, during a wait */
    NAP_NS = 100 * NS_PER_US,
    FAREWELL_NS = NS_PER_S, /* for which a rank that leaves helps its last notes on their way */
};

typedef struct {
    int64_t votes, repeats;
    uint64_t history;
    int64_t is_farewell; /* and holds its sender's cause to leave */
} Stamp;

typedef struct {
    Stamp stamp;
    char data[MOST_NOTE_BYTES];
} Note;

typedef struct {
    Note sent, held; /* the second has been received, and not yet asked for */
    bool holds, is_gone;
    bool is_sending;
    uint32_t received;
    MPI_Request request;
} Correspondent;

struct Post {
    MPI_Comm comm;
    int64_t patience_ns, repeats;
    uint64_t history;
    bool has_left;
    pencil_error cause;     /* to leave */
    pencil_error objection; /* with which this rank has come to the present vote */
    const volatile uint32_t *trouble;
    _Atomic Trouble told_trouble;
    Note farewell;
    Vote vote;
    int *unflushed, unflushed_count;
    struct Post *next_abandoned;
    Correspondent ranks[];
};

pencil_status post_open(Team *team, int64_t patience_ns) {
    pencil_status status;
    size_t bytes = sizeof(Post) + team->size * (sizeof(Correspondent) + sizeof(int));
    Post *post = team_calloc(team, 1, (int64_t)bytes, &status);
    if (!post)
        return status;
    post->comm = MPI_COMM_NULL;
    post->patience_ns = patience_ns;
    post->unflushed = (int *)(post->ranks + team->size);
    team->post = post;
    return MPI_CALL(MPI_Comm_dup, team->all, &post->comm);
}

/* After leaving, MPI may still hold notes and read from ours, so all of it stays. */
void post_close(Team *team) {
    static Post *_Atomic abandoned;
    Post *post = team->post;
    team->post = NULL;
    if (post && post->has_left) {
        post->next_abandoned = atomic_exchange(&abandoned, post);
        return;
    }
    if (post && post->comm != MPI_COMM_NULL)
        MPI_Comm_free(&post->comm);
    free(post);
}

Vote *post_vote_room(Team *team) {
    return &team->post->vote;
}

void post_count_repeat(Team *team, uint64_t asked) {
    team->post->repeats++;
    team->post->history = FINGERPRINT(team->post->history, asked);
}

void post_watch_device(Team *team, const volatile uint32_t *trouble) {
    team->post->trouble = trouble;
}

void post_tell_trouble(Team *team, Trouble trouble) {
    team->post->told_trouble = trouble;
}

uint64_t post_history(const Team *team) {
    return team->post ? team->post->history : 0;
}

bool post_has_left(const Team *team) {
    return team->post && team->post->has_left;
}

static Stamp stamp_of(const Team *team) {
    return (Stamp){team->votes, team->post->repeats, team->post->history, false};
}

/* Keeps the first cause. One that another rank told has its `rank`, and is complete already. */
static pencil_status take_cause(Team *team, const pencil_error *error, bool is_told) {
    Post *post = team->post;
    if (post->cause.status == PENCIL_OK) {
        if (post->objection.status != PENCIL_OK) {
            error = &post->objection;
            is_told = false;
        }
        post->cause = *error;
        post->cause.rank = error->rank < 0 ? team->rank : error->rank;
        if (!is_told)
            snprintf(post->cause.message, sizeof post->cause.message,
                     "the ranks have parted ways, and their context is of no further use: %.320s",
                     error->message);
        post->farewell.stamp = stamp_of(team);
        post->farewell.stamp.is_farewell = true;
        memcpy(post->farewell.data, &post->cause, sizeof post->cause);
    }
    return restore_failure(&post->cause);
}

/* The rank's place on the board, or -1. */
static int seat_of(const Team *team, int rank) {
    return team->board ? team_node_rank(team, rank) : -1;
}

static pencil_status start_sending(Team *team, int rank, const Note *note, int bytes) {
    Correspondent *other = &team->post->ranks[rank];
    other->is_sending = false;
    TRY(MPI_CALL(MPI_Isend, note, (int)sizeof(Stamp) + bytes, MPI_BYTE, rank, 0, team->post->comm,
                 &other->request));
    other->is_sending = true;
    if (seat_of(team, rank) >= 0)
        board_count_note(team->board, seat_of(team, rank));
    return PENCIL_OK;
}

static void say_farewell(Team *team, int rank) {
    Correspondent *other = &team->post->ranks[rank];
    if (other->is_sending && other->request != MPI_REQUEST_NULL)
        MPI_Request_free(&other->request);
    other->is_gone = true;
    (void)start_sending(team, rank, &team->post->farewell, sizeof(pencil_error));
}

pencil_status post_leave(Team *team) {
    Post *post = team->post;
    take_cause(team, pencil_last_error(), false);
    if (post->has_left)
        return restore_failure(&post->cause);
    post->has_left = true;
    for (int rank = 0; rank < team->size; rank++)
        if (rank != team->rank)
            say_farewell(team, rank);
    int64_t deadline_ns = now_ns() + FAREWELL_NS;
    for (Correspondent *other = post->ranks; other < post->ranks + team->size; other++)
        for (int done = !other->is_sending; !done && now_ns() < deadline_ns; sched_yield())
            MPI_Test(&other->request, &done, MPI_STATUS_IGNORE);
    return restore_failure(&post->cause);
}

pencil_status post_check(Team *team) {
    static const char *const TROUBLES[] = {
        [TROUBLE_PASSED_ON] = "met a neighbour that had given up waiting for another",
        [TROUBLE_TIMED_OUT] = "waited for a neighbour for longer than PENCIL_WAIT_TIMEOUT",
        [TROUBLE_OTHER_CALL] = "met a neighbour that was making another call",
        [TROUBLE_CALLED_OFF] = "stopped waiting for a neighbour that had failed",
        [TROUBLE_NCCL] = "met an error in NCCL"};
    Post *post = team->post;
    uint32_t trouble = post && post->trouble ? *post->trouble : TROUBLE_NONE;
    if (post && post->told_trouble != TROUBLE_NONE)
        trouble = post->told_trouble;
    if (trouble != TROUBLE_NONE)
        record_failure(trouble == TROUBLE_NCCL ? PENCIL_NCCL_ERROR : PENCIL_INVALID, "",
                       "this rank's GPU %s, so its results since then are void", TROUBLES[trouble]);
    bool must_leave = trouble != TROUBLE_NONE || (post && post->cause.status != PENCIL_OK);
    return must_leave ? post_leave(team) : PENCIL_OK;
}

static pencil_status refuse_other_call(Team *team, int rank) {
    record_failure(PENCIL_INVALID, "",
                   "rank %d made another call than this one; with PENCIL_CHECK_CALLS=on, the first "
                   "call that differs fails on all ranks",
                   rank);
    return take_cause(team, pencil_last_error(), false);
}

static pencil_status part_with(Team *team, int rank) {
    const Note *note = &team->post->ranks[rank].held;
    team->post->ranks[rank].is_gone = true;
    if (!note->stamp.is_farewell)
        return refuse_other_call(team, rank);
    pencil_error cause;
    memcpy(&cause, note->data, sizeof cause);
    return take_cause(team, &cause, true);
}

static pencil_status fetch(Post *post, int rank) {
    Correspondent *other = &post->ranks[rank];
    int has_come = 0;
    if (!other->holds)
        TRY(MPI_CALL(MPI_Iprobe, rank, 0, post->comm, &has_come, MPI_STATUS_IGNORE));
    if (has_come)
        TRY(MPI_CALL(MPI_Recv, &other->held, sizeof(Note), MPI_BYTE, rank, 0, post->comm,
                     MPI_STATUS_IGNORE));
    other->holds |= has_come;
    other->received += has_come;
    return PENCIL_OK;
}

/* Whether its sender waits for this rank in vain. Without a vote, a farewell can wait until this
   rank turns to its sender, who may have greeted it first. */
static bool is_stray(const Stamp *theirs, const Stamp *mine, bool is_vote) {
    if (is_vote)
        return theirs->votes <= mine->votes;
    if (theirs->is_farewell || theirs->votes != mine->votes)
        return !theirs->is_farewell && theirs->votes < mine->votes;
    return theirs->repeats < mine->repeats ||
           (theirs->repeats == mine->repeats && theirs->history != mine->history);
}

/* A vote cannot end without the stray note's sender. Any other wait goes on, and that rank is told,
   which undoes a circle of ranks that wait for each other. */
static pencil_status look_for_strays(Team *team, bool is_vote) {
    Post *post = team->post;
    Stamp mine = stamp_of(team);
    for (int rank = 0; rank < team->size; rank++) {
        Correspondent *other = &post->ranks[rank];
        TRY(fetch(post, rank));
        if (!other->holds || other->is_gone || !is_stray(&other->held.stamp, &mine, is_vote))
            continue;
        pencil_status status = part_with(team, rank);
        if (is_vote)
            return status;
        say_farewell(team, rank);
    }
    return PENCIL_OK;
}

pencil_status post_keep_vigil(Team *team, Vigil *vigil) {
    Post *post = team->post;
    if (!post || team->pulse) /* The service makes no repeats, and has a watchdog. */
        return PENCIL_OK;
    int64_t now = now_ns();
    if (vigil->start_ns == 0)
        *vigil = (Vigil){vigil->is_vote, now, now + LOOK_NS};
    if (now < vigil->next_look_ns)
        return PENCIL_OK;
    vigil->next_look_ns = now + LOOK_NS;
    TRY(look_for_strays(team, vigil->is_vote));
    if (now - vigil->start_ns < post->patience_ns)
        return PENCIL_OK;
    record_failure(PENCIL_INVALID, "",
                   "this rank waited %g seconds for another to make the same call; "
                   "PENCIL_WAIT_TIMEOUT gives it longer",
                   (double)post->patience_ns / NS_PER_S);
    return take_cause(team, pencil_last_error(), false);
}

void post_begin_vote(Team *team, pencil_status mine) {
    if (team->post && mine != PENCIL_OK)
        team->post->objection = *pencil_last_error();
}

void post_end_vote(Team *team) {
    if (!team->post)
        return;
    team->post->objection.status = PENCIL_OK;
    team->post->repeats = 0;
    team->post->history = 0;
}

pencil_status post_leave_after_vote(Team *team, pencil_status voted) {
    if (voted == PENCIL_OK)
        record_failure(PENCIL_INVALID, "",
                       "they made different calls; with PENCIL_CHECK_CALLS=on, the first call that "
                       "differs fails on all ranks");
    return post_leave(team);
}

static pencil_status finish_sending(Team *team, Correspondent *other) {
    if (!other->is_sending || other->is_gone)
        return PENCIL_OK;
    TRY(team_wait(team, 1, &other->request));
    other->is_sending = false;
    return PENCIL_OK;
}

pencil_status post_flush(Team *team) {
    Post *post = team->post;
    while (post->unflushed_count > 0)
        TRY(finish_sending(team, &post->ranks[post->unflushed[--post->unflushed_count]]));
    return PENCIL_OK;
}

pencil_status post_send(Team *team, int rank, const void *data, int bytes) {
    Post *post = team->post;
    Correspondent *other = &post->ranks[rank];
    if (other->is_gone)
        return restore_failure(&post->cause);
    if (other->is_sending)
        TRY(post_flush(team));
    other->sent.stamp = stamp_of(team);
    if (bytes > 0)
        memcpy(other->sent.data, data, bytes);
    TRY(start_sending(team, rank, &other->sent, bytes));
    post->unflushed[post->unflushed_count++] = rank;
    return PENCIL_OK;
}

static pencil_status await_note(Team *team, int rank) {
    enum { LOOKS_BEFORE_YIELDING = 16 };
    Correspondent *other = &team->post->ranks[rank];
    if (!other->holds && seat_of(team, rank) >= 0)
        TRY(board_await_note(team, seat_of(team, rank), other->received + 1));
    Vigil vigil = {0};
    for (int64_t looks = 1, start_ns = 0;; looks++) {
        TRY(fetch(team->post, rank));
        if (other->holds)
            return PENCIL_OK;
        if (looks % LOOKS_BEFORE_YIELDING != 0)
            continue;
        team_show_alive(team);
        TRY(post_keep_vigil(team, &vigil));
        start_ns = start_ns ? start_ns : now_ns();
        if (now_ns() - start_ns < LOOK_NS)
            sched_yield();
        else
            sleep_ns(NAP_NS);
    }
}

pencil_status post_receive(Team *team, int rank, void *data, int room) {
    Correspondent *other = &team->post->ranks[rank];
    if (!other->is_gone && await_note(team, rank) != PENCIL_OK) {
        take_cause(team, pencil_last_error(), false);
        other->is_gone = true;
    }
    if (other->is_gone)
        return restore_failure(&team->post->cause);
    Stamp mine = stamp_of(team);
    if (memcmp(&other->held.stamp, &mine, sizeof mine) != 0)
        return part_with(team, rank);
    other->holds = false;
    if (room > 0)
        memcpy(data, other->held.data, room);
    return PENCIL_OK;
}
