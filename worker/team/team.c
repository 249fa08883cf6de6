#include "team.h"

#include "board.h"
#include "clock.h"
#include "post.h"
#include "pulse.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>

pencil_status mpi_result(int code, const char *call) {
    if (code == MPI_SUCCESS)
        return PENCIL_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return FAIL(PENCIL_MPI_ERROR, "%s failed: %s", call, text);
}

static pencil_status locate(MPI_Comm comm, int *rank, int *size) {
    TRY(MPI_CALL(MPI_Comm_rank, comm, rank));
    return MPI_CALL(MPI_Comm_size, comm, size);
}

static pencil_status split_communicators(Team *team, MPI_Comm comm) {
    TRY(MPI_CALL(MPI_Comm_dup, comm, &team->all));
    TRY(MPI_CALL(MPI_Comm_set_errhandler, team->all, MPI_ERRORS_RETURN));
    TRY(locate(team->all, &team->rank, &team->size));
    TRY(MPI_CALL(MPI_Comm_split_type, team->all, MPI_COMM_TYPE_SHARED, team->rank, MPI_INFO_NULL,
                 &team->host));
    TRY(locate(team->host, &team->host_rank, &team->host_size));
    const char *node_id = getenv("PENCIL_NODE_ID");
    int color = node_id ? (int)(strtol(node_id, NULL, 10) & INT_MAX) : 0;
    TRY(MPI_CALL(MPI_Comm_split, team->host, color, team->rank, &team->node));
    TRY(locate(team->node, &team->node_rank, &team->node_size));
    int leads = team->node_rank == 0;
    TRY(MPI_CALL(MPI_Comm_split, team->all, leads ? 0 : MPI_UNDEFINED, team->rank, &team->leaders));
    return MPI_CALL(MPI_Allreduce, &leads, &team->nodes, 1, MPI_INT, MPI_SUM, team->all);
}

pencil_status team_open(Team *team, MPI_Comm comm) {
    *team = (Team){.all = MPI_COMM_NULL,
                   .host = MPI_COMM_NULL,
                   .node = MPI_COMM_NULL,
                   .leaders = MPI_COMM_NULL};
    TRY(split_communicators(team, comm));
    pencil_status status;
    team->node_members = team_calloc(team, team->node_size, sizeof(int), &status);
    TRY(status);
    TRY(team_allgather(team, team->node, &team->rank, team->node_members, sizeof(int)));
    return board_open(team);
}

void team_close(Team *team) {
    bool has_left = post_has_left(team); /* and so may have left a vote unfinished */
    post_close(team);
    board_close(team->board);
    free(team->node_members);
    MPI_Comm *comms[] = {&team->leaders, &team->node, &team->host, &team->all};
    for (int i = 0; i < 4 && !has_left; i++)
        if (*comms[i] != MPI_COMM_NULL)
            MPI_Comm_free(comms[i]);
}

static int compare_ints(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

int team_node_rank(const Team *team, int rank) {
    const int *found =
        bsearch(&rank, team->node_members, team->node_size, sizeof rank, compare_ints);
    return found ? (int)(found - team->node_members) : -1;
}

void team_show_alive(Team *team) {
    if (team->board)
        board_beat(team->board);
    if (team->pulse)
        pulse_while_waiting(team->pulse);
}

Moment team_now(const Team *team) {
    return (Moment){now_ns(), team->waited_ns};
}

enum { RANK_BITS = 22 };

/* In tens of nanoseconds, which leaves room for the rank and still counts to six hours. */
int64_t team_bid(const Team *team, int64_t ns) {
    const int64_t most = INT64_MAX >> RANK_BITS;
    return max64(-most, min64(ns / 10, most)) * (1 << RANK_BITS) + team->rank;
}

int winning_rank(int64_t word) {
    return (int)(word & ((1 << RANK_BITS) - 1));
}

/* MPI goes on only while it is looked at, so a long pause between looks is no wait. */
static pencil_status wait_with(Team *team, Vigil vigil, int count, MPI_Request *requests) {
    enum { LONGEST_PAUSE_NS = 4 * NS_PER_MS };
    int64_t since_ns = now_ns();
    for (int looks = 1;; looks++) {
        int done;
        TRY(MPI_CALL(MPI_Testall, count, requests, &done, MPI_STATUSES_IGNORE));
        if (done)
            return PENCIL_OK;
        if (looks == 16) {
            int64_t now = now_ns();
            team->waited_ns += min64(now - since_ns, LONGEST_PAUSE_NS);
            since_ns = now;
            team_show_alive(team);
            TRY(post_keep_vigil(team, &vigil));
            sched_yield();
            looks = 0;
        }
    }
}

pencil_status team_wait(Team *team, int count, MPI_Request *requests) {
    return wait_with(team, (Vigil){0}, count, requests);
}

pencil_status team_broadcast(Team *team, MPI_Comm comm, int root, void *data, int bytes) {
    MPI_Request request;
    TRY(MPI_CALL(MPI_Ibcast, data, bytes, MPI_BYTE, root, comm, &request));
    return team_wait(team, 1, &request);
}

pencil_status team_allgather(Team *team, MPI_Comm comm, const void *mine, void *all, int bytes) {
    MPI_Request request;
    TRY(MPI_CALL(MPI_Iallgather, mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm, &request));
    return team_wait(team, 1, &request);
}

static pencil_status take_largest(Team *team, MPI_Comm comm, Vote *vote) {
    Vote *room = team->post ? post_vote_room(team) : vote;
    *room = *vote;
    MPI_Request request;
    TRY(MPI_CALL(MPI_Iallreduce, MPI_IN_PLACE, room, sizeof *room / sizeof(int64_t), MPI_INT64_T,
                 MPI_MAX, comm, &request));
    TRY(wait_with(team, (Vigil){.is_vote = true}, 1, &request));
    *vote = *room;
    return PENCIL_OK;
}

/* Only the first rank of each node uses the network, and brings the outcome back to the board. */
static pencil_status count_votes(Team *team, Vote *vote) {
    if (!team->board)
        return take_largest(team, team->all, vote);
    TRY(board_vote(team, vote));
    if (team->nodes == 1)
        return PENCIL_OK;
    if (team->node_rank == 0)
        TRY(take_largest(team, team->leaders, vote));
    return board_vote(team, vote);
}

static pencil_status share_failure(Team *team, int rank) {
    pencil_error error = *pencil_last_error();
    if (error.rank < 0)
        error.rank = team->rank;
    TRY(team_broadcast(team, team->all, rank, &error, sizeof error));
    return restore_failure(&error);
}

pencil_status team_tally(Team *team, pencil_status mine, Ballot *ballot) {
    TRY(post_check(team));
    int64_t history = (int64_t)(post_history(team) >> 1);
    Vote vote = {.failure = mine == PENCIL_OK ? 0 : team->size - team->rank,
                 .history = {history, -history}};
    if (ballot)
        vote.ballot = *ballot;
    post_begin_vote(team, mine);
    pencil_status status = count_votes(team, &vote);
    if (status != PENCIL_OK)
        return team->post ? post_leave(team) : status;
    atomic_fetch_add_explicit(&team->progress, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&team->votes, 1, memory_order_relaxed);
    if (ballot)
        *ballot = vote.ballot;
    post_end_vote(team);
    if (vote.failure > 0)
        status = share_failure(team, team->size - (int)vote.failure);
    return vote.history[0] == -vote.history[1] ? status : post_leave_after_vote(team, status);
}

pencil_status team_vote_alike(Team *team, pencil_status mine, uint64_t hash, const char *what) {
    Ballot ballot = {0};
    ballot_put_fingerprint(&ballot, 0, hash);
    TRY(team_vote(team, mine, &ballot));
    return ballot_is_unanimous(&ballot, 0) ? PENCIL_OK : refuse_difference(what);
}

pencil_status refuse_difference(const char *what) {
    return FAIL(
        PENCIL_INVALID,
        "the ranks asked for different things; all must make the same call, and agree in %s", what);
}

pencil_status team_unite(Team *team, void *bits, int bytes) {
    MPI_Request request;
    TRY(MPI_CALL(MPI_Iallreduce, MPI_IN_PLACE, bits, bytes, MPI_BYTE, MPI_BOR, team->all,
                 &request));
    return team_wait(team, 1, &request);
}

void *team_calloc(Team *team, int64_t count, int64_t size, pencil_status *status) {
    void *memory = calloc(max64(count, 1), size);
    *status =
        team_vote(team, memory ? PENCIL_OK : FAIL_NO_MEMORY("bookkeeping", count * size, -1), NULL);
    if (*status == PENCIL_OK)
        return memory;
    free(memory);
    return NULL;
}

/* MPI spins while it waits, so poll it, ever more rarely. */
static pencil_status drowsy_broadcast(Team *team, MPI_Comm comm, void *data, int bytes) {
    if (team->rank == 0)
        return team_broadcast(team, comm, 0, data, bytes);
    MPI_Request request;
    TRY(MPI_CALL(MPI_Ibcast, data, bytes, MPI_BYTE, 0, comm, &request));
    for (int64_t start = now_ns();;) {
        int done = 0;
        /* Open MPI looks at its sockets only once in several calls. */
        for (int look = 0; look < 8 && !done; look++)
            TRY(MPI_CALL(MPI_Test, &request, &done, MPI_STATUS_IGNORE));
        if (done)
            return PENCIL_OK;
        int64_t waited = now_ns() - start;
        if (waited < NS_PER_MS)
            sched_yield();
        else
            sleep_ns(min64(waited / 16, 4L * NS_PER_MS));
    }
}

pencil_status team_announce(Team *team, void *data, int bytes) {
    if (team->size == 1)
        return PENCIL_OK;
    if (!team->board)
        return drowsy_broadcast(team, team->all, data, bytes);
    if (team->node_rank == 0 && team->nodes > 1)
        TRY(drowsy_broadcast(team, team->leaders, data, bytes));
    if (team->node_rank == 0)
        board_ring(team->board);
    else
        board_await_ring(team->board);
    return team_broadcast(team, team->node, 0, data, bytes);
}

int team_silent_rank(const Team *team) {
    uint64_t *before = team->board ? calloc(team->node_size, sizeof *before) : NULL;
    if (!before)
        return -1;
    for (int i = 0; i < team->node_size; i++)
        before[i] = board_heartbeat(team->board, i);
    sleep_ns(200L * NS_PER_MS);
    int silent = -1, count = 0;
    for (int i = 0; i < team->node_size; i++)
        if (board_heartbeat(team->board, i) == before[i]) {
            silent = team->node_members[i];
            count++;
        }
    free(before);
    return count == 1 ? silent : -1;
}
