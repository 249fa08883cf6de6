/* Device memory that the ranks take and give up together. A buffer is one allocation on each rank,
   under an id that all share. Released buffers are kept for reuse, because a first touch and a
   peer's mapping each cost more than a transpose; they give way as soon as room is short.

   A buffer that fits one of a GPU's blocks on every rank is not even freed then. A few are
   kept "idle", outside the limit, and serve any later buffer of their kind that is as small.

   Every function is collective unless it says otherwise. */
#ifndef PENCIL_POOL_H
#define PENCIL_POOL_H

#include "exports.h"

typedef enum {
    BUFFER_DEVICE,
    BUFFER_PINNED,
    BUFFER_SYMMETRIC, /* NVSHMEM's heap: the same size on every rank */
    BUFFER_KINDS
} BufferKind;

typedef struct Buffer {
    Allocation allocation;
    BufferKind kind;
    int64_t id;
    int64_t charged; /* against the limit */
    int references;
    bool is_one_block;
    Mapping *peers;      /* by node rank, once mapped */
    struct Buffer *next; /* among those lent to the caller, or the idle ones */
} Buffer;

/* This rank's memory on one side of a movement. */
typedef struct {
    char *data;
    int64_t bytes;
    Buffer *buffer; /* that `data` lies in; NULL for the caller's memory */
    bool on_host;   /* pinned memory beside a GPU */
    int64_t offset; /* of `data` in `buffer`, the same on all ranks */
} Operand;

enum { SPARE_BUFFERS = 4, IDLE_BLOCKS = 16, SCRATCH_FIELDS = 4 };

/* A workspace is a buffer that all operations use by turns, each for the same purpose. */
typedef enum {
    WORKSPACE_ROOM, /* windows, tables and totals */
    WORKSPACE_PINNED_ROOM,
    WORKSPACE_WORK,   /* what a kernel or a library needs for the length of one step */
    WORKSPACE_MIRROR, /* stands in for a source that peers cannot read */
    WORKSPACE_SLOTS,  /* parcels, as are the next two */
    WORKSPACE_PINNED_SLOTS,
    WORKSPACE_SYMMETRIC_SLOTS,
    WORKSPACE_SCRATCH, /* the first of those for whole fields */
    WORKSPACES = WORKSPACE_SCRATCH + SCRATCH_FIELDS
} Workspace;

/* What an operation needs of each workspace on this rank. */
typedef struct {
    int64_t bytes[WORKSPACES];
} Needs;

static inline void need_at_least(Needs *needs, Workspace workspace, int64_t bytes) {
    needs->bytes[workspace] = max64(needs->bytes[workspace], bytes);
}

typedef struct {
    Team *team;
    Queue *queue;
    Device *device, *host;
    int ranks_on_device;
    bool maps_at_once; /* since MPI maps the peers' memory too; see buffer_map_or_move() */
    int64_t limit, charged, last_id;
    int64_t overdraft;             /* what may be taken beyond the limit for now */
    Buffer *spares[SPARE_BUFFERS]; /* the latest first */
    int spare_count;
    Buffer *idle[BUFFER_KINDS];
    int idle_count[BUFFER_KINDS];
    Buffer *workspaces[WORKSPACES];
    int64_t
        changes; /* rises, on all ranks alike, whenever what any of them holds may have changed */
    struct Reserve *reserves;
    bool is_in_graph; /* so reserves and exports outlast a trim */
    Buffer *lent;
    Exports exports;
    /* Called before trimming, to drop the prepared operations and so their FFT plans. */
    void (*on_trim)(void *user);
    void *user;
    struct {
        void *(*allocate)(size_t bytes);
        void (*release)(void *data);
    } symmetric;
} Pool;

/* With one reference, and whatever it held before. `bytes` may differ between ranks, or be 0. */
pencil_status pool_acquire(Pool *pool, BufferKind kind, int64_t bytes, const char *what,
                           Buffer **buffer);

/* The two halves of reusing a spare buffer, for a caller that votes anyway. The first is local, and
   takes SPARE_BUFFERS words of the ballot. The second gives NULL if none fits on all ranks. */
void pool_mark_misfits(const Pool *pool, BufferKind kind, int64_t bytes, int64_t *words);
Buffer *pool_take_spare(Pool *pool, const int64_t *words);

/* Makes the workspaces large enough, which they then stay until the pool is trimmed. It does not
   trim by itself. */
pencil_status pool_provide(Pool *pool, const Needs *needs);

/* Local. */
bool pool_provides(const Pool *pool, const Needs *needs);
char *pool_workspace(const Pool *pool, Workspace workspace); /* NULL if there is none */

/* Local. That workspace, if it is large enough and not `avoided`. Or else a "reserve": memory that
   this rank takes alone, because its part in a repeated call has changed, or because a graph needs
   memory that stays. Reserves last until the pool is trimmed. */
pencil_status pool_find_room(Pool *pool, Workspace workspace, int64_t bytes, bool is_avoided,
                             const Allocation **room);

/* Local. Refuses so many more bytes if they would pass the limit, or what the device has left. */
pencil_status pool_check_room(Pool *pool, BufferKind kind, int64_t bytes, const char *what);

/* Outside the limit and the pool; it ends with pool_discard(). */
pencil_status pool_acquire_uncharged(Pool *pool, AllocationKind kind, int64_t bytes,
                                     Buffer **buffer);

/* Both accept NULL. Discarding ends the charge at once. */
void pool_release(Pool *pool, Buffer *buffer);
void pool_discard(Pool *pool, Buffer *buffer);

void pool_trim(Pool *pool);
void pool_close(Pool *pool); /* trims, and frees the idle blocks too */

/* Local. All that counts against the limit, and the part of it that trimming would free. */
int64_t pool_held_bytes(const Pool *pool);
int64_t pool_spare_bytes(const Pool *pool);

/* Local. The result of pencil_malloc() that holds all these bytes, or NULL. */
Buffer *pool_lent_buffer(const Pool *pool, const char *data, int64_t bytes);

/* Makes buffer->peers valid. */
pencil_status buffer_map(Pool *pool, Buffer *buffer);

/* For a new buffer on a GPU, which holds nothing yet. A CUDA-aware MPI keeps a peer's memory mapped
   after that is freed, and CUDA refuses to map a new allocation at the same address. The buffer is
   then allocated anew, elsewhere. If it stays unmapped, buffer_map() says why when it is needed. */
void buffer_map_or_move(Pool *pool, Buffer *buffer);

/* Local. */
void buffer_unmap(Pool *pool, Buffer *buffer);

#endif
