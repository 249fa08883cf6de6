/* A transport carries parcels between ranks, a round at a time, and nothing else. Packing,
   pipelining and staging through the host are the same for all, in movement/rounds.c.
   A backend is a row that names a transport and a way to use it. */
#ifndef PENCIL_TRANSPORT_H
#define PENCIL_TRANSPORT_H

#include "movement/plan.h"
#include "pencil.h"

typedef enum {
    TRANSPORT_MPI_P2P,
    TRANSPORT_MPI_A2A,
    TRANSPORT_NCCL,
    TRANSPORT_NVSHMEM,
    TRANSPORT_COUNT
} TransportId;

typedef struct {
    const char *name;
    TransportId transport;
    bool reads_node; /* peers on this node are read directly */
    bool automatic;  /* the transport is the best that works */
    bool for_halos;
    bool pipelined;
    bool one_by_one; /* each neighbour is finished before the next */
    bool by_kernel;  /* a kernel moves the parcels, not a copy engine */
} Backend;

/* Ranks that exchange only among themselves: those `step` apart, in sets of `size`. */
typedef struct {
    int step, size;
} Group;

typedef struct {
    pencil_context *context;
    const Backend *backend;
    Plan *plan;
    Group group;
    Stream main_stream;
    Stream stream; /* on which the parcels are ready, for a transport that queues its work */
    char *slot;    /* this round's part of the workspace */
} Round;

typedef struct {
    /* Local. PENCIL_UNAVAILABLE with the reason, or the library's version. May be NULL. */
    pencil_status (*probe)(pencil_context *context, char version[32]);

    /* Both collective. It connects at first use. After a failure the state is still disconnected.
     */
    pencil_status (*connect)(pencil_context *context, void **state);
    void (*disconnect)(pencil_context *context, void *state);

    /* Collective, before a movement's first round. May be NULL; otherwise every call votes. */
    pencil_status (*begin)(void *state, const Round *round);

    /* Between these two the device works on other rounds. Either may be NULL. */
    pencil_status (*start)(void *state, const Round *round);
    pencil_status (*finish)(void *state, const Round *round);

    /* Between the two, lets a round that the host drives go on. May be NULL. */
    pencil_status (*poll)(void *state, bool *has_arrived);

    /* Watches for errors in the work that it has queued on a stream: while it waits for that, or
       else in the background. May be NULL. */
    pencil_status (*watch)(void *state, Stream stream, bool waits);

    /* Ends its queued work, because some rank has failed. Afterwards it is only disconnected. May
     * be NULL. */
    void (*abandon)(void *state);

    /* Whether it has done so itself, on word from a rank that failed. NULL if the last is. */
    bool (*is_abandoned)(const void *state);

    bool is_mpi;       /* the host drives it, and it may be unable to read device memory */
    bool is_symmetric; /* parcels must lie in the symmetric heap */
    bool has_one_base; /* a direction's parcels must lie within 2 GiB of each other */
} Transport;

extern const Transport MPI_P2P_TRANSPORT, MPI_A2A_TRANSPORT, NCCL_TRANSPORT, NVSHMEM_TRANSPORT;

/* A context's use of one transport. */
typedef struct Link {
    void *state;
    char version[32];
    char unavailable[400]; /* empty if it is available */
    bool has_failed;       /* so it is used only when asked for by name */
} Link;

enum { TAG_PARCEL = 1, TAG_OFFSET, TAG_DISTRESS };

const Transport *transport_of(TransportId id);

/* Collective. */
pencil_status probe_transports(pencil_context *context);
pencil_status connect_transport(pencil_context *context, TransportId id);
void disconnect_transport(pencil_context *context, TransportId id);
void disconnect_transports(pencil_context *context);

/* Local, and alike on all ranks. Makes it unavailable, even by name. */
void rule_out_transport(pencil_context *context, TransportId id, const char *reason);

/* Collective, with the voted status of an operation on a transport, which it returns. One that
   cannot be trusted after a failure is disconnected, and its next use starts it anew. */
pencil_status review_transport(pencil_context *context, TransportId id, pencil_status status);

/* Local. Whether it may be chosen for a caller who named none. */
bool transport_is_sound(const pencil_context *context, TransportId id);

/* Local, with the same answer on all ranks. */
Backend transpose_backend(const pencil_context *context, pencil_transpose_backend which);
Backend halo_backend(const pencil_context *context, pencil_halo_backend which);
const char *backend_unavailable(const pencil_context *context, const Backend *backend);

/* Collective. Connects the backend's transport; `auto` falls back to MPI if that fails. */
pencil_status connect_backend(pencil_context *context, Backend *backend);

/* Local. What carries the data, such as "direct+nccl" for `auto`. */
void name_backend(const pencil_context *context, const Backend *backend, char name[24]);

#endif
