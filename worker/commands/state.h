/* What a rank of the service keeps between commands. */
#ifndef PENCIL_COMMANDS_STATE_H
#define PENCIL_COMMANDS_STATE_H

#include "context.h"
#include "watchdog.h"
#include "worker.h"

#include <pthread.h>

typedef struct Object {
    ObjectId id;
    pencil_field field;
    uint64_t version; /* the number of the latest write to it, among those to all fields */
    struct Object *next;
} Object;

enum { OBJECT_BUCKETS = 256, REASON_BYTES = 400 };

struct Worker {
    pencil_context *context;
    Object *objects[OBJECT_BUCKETS];
    pthread_mutex_t objects_lock; /* held to change them, and by other threads to read versions */
    uint64_t writes;
    Buffer *arena;   /* on rank 0 */
    Buffer *staging; /* with CUDA: one piece on rank 0's GPU */
    char *payload;   /* room for long ones, as large on every rank */
    int64_t payload_room;
    int64_t reported_changes; /* of the pool */
    Watchdog watchdog;
    char data_dir[PATH_MAX];

    /* Read by the server's threads. */
    ClusterFacts cluster;
    char hdf5_reason[REASON_BYTES], fft_reason[REASON_BYTES], expressions_reason[REASON_BYTES];
    RankFacts *facts;
    pthread_mutex_t memory_lock;
    RankMemory *memory, *gathered;
};

/* Local. NULL if there is none. */
pencil_field *find_field(Worker *worker, ObjectId id);

/* Local. Accepts an id that is not there. */
void note_write(Worker *worker, ObjectId id);

/* Adding is local, and the object is empty. Removing is collective, and accepts one that is not
   there. */
pencil_status add_object(Worker *worker, ObjectId id, Object **object);
void remove_object(Worker *worker, ObjectId id);
void remove_all_objects(Worker *worker);

/* Collective. Prepares and executes, or rolls back. */
pencil_status run_command(Worker *worker, const Command *command, CommandResult *result);

/* Local. The bytes of the payload with all that it points to; those bytes, on rank 0; and on any
   rank the payload again, whose pointers then lead into the block. */
int64_t payload_measure(const Command *command, char scratch[SHORT_PAYLOAD_BYTES]);
void payload_pack(const Command *command, char *block);
void payload_unpack(Command *command, char *block);

/* Collective. Rank 0's on_case and on_skip may run other commands. */
pencil_status autotune_with_interludes(Worker *worker, const pencil_tuning *tuning,
                                       const pencil_observer *observer, pencil_grid_settings *best);

/* Collective. */
pencil_status open_arena(Worker *worker);
pencil_status write_piece(Worker *worker, pencil_field *field, const ArenaPiece *piece);
pencil_status read_piece(Worker *worker, const pencil_field *field, const ArenaPiece *piece);

/* Collective. See COMMAND_ADOPT; `upload` is left with what is to be thrown away. */
pencil_status adopt_upload(pencil_field *field, pencil_field *upload, int rank);

/* Collective. */
pencil_status survey_cluster(Worker *worker);
pencil_status survey_capacity(Worker *worker);
pencil_status report_memory(Worker *worker);

#endif
