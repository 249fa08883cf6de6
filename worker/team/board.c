#include "board.h"

#include "clock.h"
#include "post.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CACHE_LINE = 64,
    EAGER_LOOKS = 2000,               /* before the first system call */
    VOTE_SPIN_NS = 50 * NS_PER_MS,    /* waking costs 0.1 ms, which a timed step must not pay */
    RING_SPIN_NS = NS_PER_MS,         /* spans the gap between a client's requests */
    CROWDED_SPIN_NS = 50 * NS_PER_US, /* with more ranks than cores, the awaited one needs ours */
    VOTE_SLEEP_NS = 20 * NS_PER_MS,
};

typedef struct {
    alignas(CACHE_LINE) _Atomic uint32_t value;
    _Atomic uint32_t sleepers;
    _Atomic int64_t raised_ns; /* when it last rose to what is awaited */
} Counter;

typedef struct {
    /* By turns: a quick rank casts its next vote while a slow one still reads the last. */
    alignas(CACHE_LINE) Vote votes[2];
    _Atomic uint64_t heartbeat;
} Seat;

typedef struct {
    Counter arrivals, rings;
    Seat seats[]; /* and then a Counter of notes from each rank to each */
} Shared;

struct Board {
    Device *host;
    Allocation allocation; /* on the node's first rank */
    Shared *shared;
    int64_t bytes;
    int seat, seats;
    uint32_t votes, rings;
    bool crowded;
};

static bool has_reached(Counter *counter, uint32_t target) {
    return (int32_t)(atomic_load(&counter->value) - target) >= 0;
}

static void wake_sleepers(Counter *counter) {
    atomic_store_explicit(&counter->raised_ns, now_ns(), memory_order_relaxed);
    if (atomic_load(&counter->sleepers) > 0)
        syscall(SYS_futex, &counter->value, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void sleep_unless_reached(Counter *counter, uint32_t target, const struct timespec *limit) {
    atomic_fetch_add(&counter->sleepers, 1);
    uint32_t seen = atomic_load(&counter->value);
    if ((int32_t)(seen - target) < 0)
        syscall(SYS_futex, &counter->value, FUTEX_WAIT, seen, limit, NULL, 0);
    atomic_fetch_sub(&counter->sleepers, 1);
}

static bool spin_until_reached(Board *board, Counter *counter, uint32_t target, int64_t ns) {
    for (int i = 0; i < EAGER_LOOKS && !board->crowded; i++)
        if (has_reached(counter, target))
            return true;
    int64_t deadline = now_ns() + (board->crowded ? CROWDED_SPIN_NS : ns);
    while (!has_reached(counter, target)) {
        if (now_ns() > deadline)
            return false;
        sched_yield();
    }
    return true;
}

static pencil_status spin_or_sleep(Team *team, Counter *counter, uint32_t target, Vigil vigil) {
    if (spin_until_reached(team->board, counter, target, VOTE_SPIN_NS))
        return PENCIL_OK;
    while (!has_reached(counter, target)) {
        /* The awaited rank may be waiting for a message that our caller has started to send. */
        int pending;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, team->node, &pending, MPI_STATUS_IGNORE);
        team_show_alive(team);
        TRY(post_keep_vigil(team, &vigil));
        sleep_unless_reached(counter, target, &(struct timespec){.tv_nsec = VOTE_SLEEP_NS});
    }
    return PENCIL_OK;
}

/* The wait ends when the counter rises, however late this rank then runs again. */
static pencil_status await_count(Team *team, Counter *counter, uint32_t target, Vigil vigil) {
    if (has_reached(counter, target))
        return PENCIL_OK;
    int64_t start_ns = now_ns();
    TRY(spin_or_sleep(team, counter, target, vigil));
    int64_t raised_ns = atomic_load_explicit(&counter->raised_ns, memory_order_relaxed);
    /* A rank that spins may see the value before the time is written. */
    team->waited_ns += (raised_ns >= start_ns ? raised_ns : now_ns()) - start_ns;
    return PENCIL_OK;
}

pencil_status board_vote(Team *team, Vote *vote) {
    Board *board = team->board;
    Shared *shared = board->shared;
    uint32_t turn = ++board->votes % 2, target = board->votes * (uint32_t)board->seats;
    shared->seats[board->seat].votes[turn] = *vote;
    if (atomic_fetch_add(&shared->arrivals.value, 1) + 1 == target)
        wake_sleepers(&shared->arrivals);
    else
        TRY(await_count(team, &shared->arrivals, target, (Vigil){.is_vote = true}));
    for (int seat = 0; seat < board->seats; seat++) {
        const Vote *other = &shared->seats[seat].votes[turn];
        vote->failure = max64(vote->failure, other->failure);
        for (int i = 0; i < 2; i++)
            vote->history[i] = max64(vote->history[i], other->history[i]);
        for (int i = 0; i < BALLOT_WORDS; i++)
            vote->ballot.word[i] = max64(vote->ballot.word[i], other->ballot.word[i]);
    }
    return PENCIL_OK;
}

static Counter *notes_between(const Board *board, int from, int to) {
    return (Counter *)(board->shared->seats + board->seats) + (ptrdiff_t)to * board->seats + from;
}

void board_count_note(Board *board, int to) {
    Counter *notes = notes_between(board, board->seat, to);
    atomic_fetch_add(&notes->value, 1);
    wake_sleepers(notes);
}

pencil_status board_await_note(Team *team, int from, uint32_t number) {
    return await_count(team, notes_between(team->board, from, team->board->seat), number,
                       (Vigil){0});
}

void board_ring(Board *board) {
    atomic_fetch_add(&board->shared->rings.value, 1);
    wake_sleepers(&board->shared->rings);
}

void board_await_ring(Board *board) {
    Counter *rings = &board->shared->rings;
    uint32_t target = ++board->rings;
    spin_until_reached(board, rings, target, RING_SPIN_NS);
    while (!has_reached(rings, target))
        sleep_unless_reached(rings, target, NULL);
}

void board_beat(Board *board) {
    atomic_fetch_add_explicit(&board->shared->seats[board->seat].heartbeat, 1,
                              memory_order_relaxed);
}

uint64_t board_heartbeat(const Board *board, int node_rank) {
    return atomic_load_explicit(&board->shared->seats[node_rank].heartbeat, memory_order_relaxed);
}

static pencil_status create_shared(Board *board, ShareHandle *handle) {
    TRY(host_device_open(&board->host));
    if (board->seat != 0)
        return PENCIL_OK;
    TRY(board->host->ops->allocate(board->host, ALLOCATE_DEVICE, board->bytes, &board->allocation));
    board->shared = memset(board->allocation.data, 0, board->bytes);
    return board->host->ops->share(board->host, &board->allocation, handle);
}

static pencil_status connect_board(Team *team, Board *board) {
    ShareHandle handle = {0};
    TRY(team_vote(team, create_shared(board, &handle), NULL));
    pencil_status status = team_broadcast(team, team->node, 0, &handle, sizeof handle);
    if (status == PENCIL_OK && board->seat != 0) {
        char *mapped = NULL;
        status = board->host->ops->map(board->host, &handle, board->bytes, &mapped);
        board->shared = (Shared *)mapped;
    }
    return team_vote(team, status, NULL);
}

pencil_status board_open(Team *team) {
    pencil_status status;
    Board *board = team_calloc(team, 1, sizeof *board, &status);
    if (!board)
        return status;
    *board = (Board){
        .bytes = (int64_t)(sizeof(Shared) +
                           team->node_size * (sizeof(Seat) + team->node_size * sizeof(Counter))),
        .seat = team->node_rank,
        .seats = team->node_size,
        .crowded = team->host_size > sysconf(_SC_NPROCESSORS_ONLN)};
    if (connect_board(team, board) == PENCIL_OK)
        team->board = board;
    else
        board_close(board);
    return PENCIL_OK;
}

void board_close(Board *board) {
    if (board && board->host) {
        if (board->seat == 0)
            board->host->ops->release(board->host, &board->allocation);
        else if (board->shared)
            board->host->ops->unmap(board->host, (char *)board->shared, board->bytes);
        board->host->ops->close(board->host);
    }
    free(board);
}
