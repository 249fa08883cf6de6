/* The ranks of a context, and how they agree. No rank enters a step that needs the others before a
   vote has shown that all are ready, so a local failure never leaves a neighbour waiting. The one
   exception is a repeated call, of which post.h tells. */
#ifndef PENCIL_TEAM_H
#define PENCIL_TEAM_H

#include "base/failure.h"
#include "base/fingerprint.h"
#include "device.h"

#include <mpi.h>
#include <stdatomic.h>
#include <stddef.h>

enum { BALLOT_WORDS = 11 };

/* Numbers that travel with a vote. Each comes back as the largest that any rank gave. */
typedef struct {
    int64_t word[BALLOT_WORDS];
} Ballot;

/* Ranks that disagree about a collective call would wait for ever, or misread each other's memory,
   so they compare fingerprints in a vote that they take anyway. One takes two words: the largest
   and the negated smallest. */
static inline void ballot_put_fingerprint(Ballot *ballot, int word, uint64_t hash) {
    ballot->word[word] = (int64_t)(hash >> 1);
    ballot->word[word + 1] = -ballot->word[word];
}

static inline bool ballot_is_unanimous(const Ballot *ballot, int word) {
    return ballot->word[word] == -ballot->word[word + 1];
}

typedef struct Board Board;
typedef struct Post Post;

typedef struct {
    MPI_Comm all;
    MPI_Comm host; /* the ranks of this machine, which share its devices and memory */
    MPI_Comm node; /* those of them that may map each other: all, unless PENCIL_NODE_ID differs */
    MPI_Comm leaders; /* the first rank of each node; null on the others */
    int rank, size, host_rank, host_size, node_rank, node_size, nodes;
    int *node_members; /* their ranks, rising */
    Board *board;      /* NULL where the node's ranks cannot share memory */
    Post *post;
    struct Pulse *pulse; /* NULL outside the service */
    _Atomic int64_t progress, votes;
    /* For other ranks, so far. Time for which this rank was kept from running does not count, as
       far as it can tell, since the others may then be waiting for it. */
    int64_t waited_ns;
} Team;

pencil_status mpi_result(int code, const char *call);
#define MPI_CALL(function, ...) mpi_result(function(__VA_ARGS__), #function)

/* Collective. After a failure the team is still to be closed. */
pencil_status team_open(Team *team, MPI_Comm comm);
void team_close(Team *team);

/* The position of `rank` on this node, or -1. */
int team_node_rank(const Team *team, int rank);

/* Collective, and a barrier. If any rank failed, all return the failure of the lowest such rank.
   `ballot` may be NULL. */
pencil_status team_tally(Team *team, pencil_status mine, Ballot *ballot);

/* The same, in a form that shows analysers that a rank's own failure is never voted away. */
static inline pencil_status team_vote(Team *team, pencil_status mine, Ballot *ballot) {
    pencil_status agreed = team_tally(team, mine, ballot);
    return agreed == PENCIL_OK ? mine : agreed;
}

/* Collective. A vote that also fails unless all ranks have the same fingerprint of `what`. */
pencil_status team_vote_alike(Team *team, pencil_status mine, uint64_t hash, const char *what);

/* That failure, for a caller that compares fingerprints itself. */
pencil_status refuse_difference(const char *what);

/* For the local checks at the start of a collective call. A failure takes the place of the vote
   with which the other ranks go on, so good arguments cost no vote of their own. */
static inline pencil_status team_object(Team *team, pencil_status mine) {
    return mine == PENCIL_OK ? PENCIL_OK : team_vote(team, mine, NULL);
}

/* Collective. Sets each bit that any rank has set. */
pencil_status team_unite(Team *team, void *bits, int bytes);

/* Collective. Zeroed memory on every rank, or NULL on all. */
void *team_calloc(Team *team, int64_t count, int64_t size, pencil_status *status);

/* When something began, on this rank's two clocks. */
typedef struct {
    int64_t ns, waited_ns;
} Moment;

Moment team_now(const Team *team);

/* A word of a ballot that comes back as the rank with the longest time. */
int64_t team_bid(const Team *team, int64_t ns);
int winning_rank(int64_t word);

/* Waits for MPI while showing that this rank is alive. */
pencil_status team_wait(Team *team, int count, MPI_Request *requests);
void team_show_alive(Team *team);

/* Collective over `comm`. */
pencil_status team_broadcast(Team *team, MPI_Comm comm, int root, void *data, int bytes);
pencil_status team_allgather(Team *team, MPI_Comm comm, const void *mine, void *all, int bytes);

/* Collective. A broadcast from rank 0 that the others may await for hours, asleep. */
pencil_status team_announce(Team *team, void *data, int bytes);

/* From any thread: the one rank of this node that shows no sign of life, or -1. */
int team_silent_rank(const Team *team);

#endif
