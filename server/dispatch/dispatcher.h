/* The ranks, as the rest of the server sees them: an inbox to reach the main thread by, the
   commands that it runs, and the catalogs of what the ranks hold. Functions are the main thread's
   unless they say otherwise. */
#ifndef PENCILD_DISPATCHER_H
#define PENCILD_DISPATCHER_H

#include "dispatch/catalog.h"
#include "dispatch/inbox.h"
#include "worker.h"

typedef struct {
    Worker *worker;
    const ClusterFacts *cluster;
    Inbox inbox;
    Catalog grids, fields;
    ObjectId last_id;
    const atomic_bool *is_cancelled;               /* of the running job, or NULL */
    _Atomic int64_t last_command, running_command; /* serial numbers; 0 between commands */
} Dispatcher;

void dispatcher_init(Dispatcher *dispatcher, Worker *worker);
void dispatcher_free(Dispatcher *dispatcher);

ObjectId dispatcher_new_id(Dispatcher *dispatcher);

/* `result` may be NULL. Never returns once dispatcher_abandon() has succeeded. */
pencil_status dispatch(Dispatcher *dispatcher, const Command *command, CommandResult *result);

/* inbox_share_turn() from inside a command, for an observer that may run other commands. */
void dispatch_interlude(Dispatcher *dispatcher, bool lets_pass);

/* For clean-up: runs a command and keeps the calling thread's earlier failure. */
void dispatch_tidy(Dispatcher *dispatcher, const Command *command);

/* Any thread: gives up on the command with this serial number. False if it has ended after all. */
bool dispatcher_abandon(Dispatcher *dispatcher, int64_t command);

/* Any thread. Refuses where the service has none. */
pencil_status dispatcher_data_dir(const Dispatcher *dispatcher, const char **folder);

/* Any thread: the versions of pencild and of the libraries under it. */
json_t *dispatcher_versions_json(const Dispatcher *dispatcher);

/* Any thread: what a timing depends on, leaving out which nodes happened to be allocated. */
json_t *dispatcher_machine_json(const Dispatcher *dispatcher);

#endif
