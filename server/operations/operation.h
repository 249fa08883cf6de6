/* An operation is described once, by a row: how its request is read, and how it runs. Its route,
   its job, its stream and its table all come from that row. To add one, write a file that defines
   the row, and list it in operation.c. */
#ifndef PENCILD_OPERATION_H
#define PENCILD_OPERATION_H

#include "dispatch/product.h"
#include "dispatch/store.h"
#include "jobs/recorder.h"
#include "operations/table.h"
#include "request/reader.h"
#include "transfers/arena.h"

typedef struct Operation Operation;
typedef struct Run Run;

/* What a running operation may use, and where it leaves its outcome. */
struct Run {
    Dispatcher *dispatcher;
    Arena *arena;
    Recorder *recorder;
    int64_t memory_limit; /* as the command line gave it, or 0 */
    Job *job;             /* for events, and to see that it was cancelled */
    Job *record;          /* of a durable operation: `job`, or a step's own; else NULL */
    json_t *result;       /* an object to fill; kept after a failure too, unless it is empty */
    json_t *evidence;     /* further members for a failure's problem object, or NULL */
    bool is_step;         /* of a pipeline, whose progress is the job's */
    bool lets_pass;       /* the job touches no field or grid, so later transfers need not wait */

    /* Runs a pipeline's step. A durable one is also a job of its own, which the history keeps. */
    pencil_status (*run_step)(Run *step, const Operation *operation, json_t *request,
                              const void *arguments);
    pencil_status (*find_job)(void *scheduler, const char *id, Job **job); /* a new reference */
    void *scheduler;                                                       /* for those two */
};

struct Operation {
    const char *name;
    size_t argument_bytes;

    /* Any thread; pure. Reads the keys into zeroed arguments, calls reader_finish(), and checks all
       that does not depend on fields. The arguments may borrow from the request. */
    pencil_status (*decode)(Reader *reader, const ClusterFacts *cluster, void *arguments);

    /* Main thread; may be NULL. Checks that need no fields but leave evidence, which `decode`
       cannot. A pipeline makes them before its first step, and `run` makes them too. */
    pencil_status (*proofread)(Run *run, const void *arguments);

    /* Main thread. Checks the arguments against the fields before any command. */
    pencil_status (*run)(Run *run, const void *arguments);

    /* One of these, if it has CSV: for arrays of numbers, from the result's text; or for others. */
    Table (*table)(const char *result);
    void (*print_csv)(FILE *out, const json_t *result);

    bool durable; /* its jobs are kept in the history */
};

extern const Operation TRANSPOSE, HALO, FILL, VERIFY, COPY, COMPUTE, REDUCE, HISTOGRAM, BARRIER,
    BENCHMARK, AUTOTUNE, LOAD, SAVE, FFT, SPECTRUM, POISSON, SOLVE, RESAMPLE, SAMPLE, PIPELINE;

enum { MAX_OPERATIONS = 63 };

/* Ends with NULL. */
extern const Operation *const OPERATIONS[];

/* NULL if there is none. */
const Operation *operation_find(const char *name);

/* Pure. The arguments live as long as `kept` and the request do. */
pencil_status operation_decode(const Operation *operation, json_t *request,
                               const ClusterFacts *cluster, Kept **kept, void **arguments);

/* For the operations themselves. */

/* Adds these members to the result, and takes the reference. */
void run_report(Run *run, json_t *members);

/* An array for the result: a reference to an attachment if the job has those, and else its numbers.
   `room` is as for attachments_add(), and may be NULL. */
json_t *run_array(Run *run, Results results, void **room);

/* Whether an array of so many numbers can be in the result. Only a job's own attachments may pass
   the limit of JSON, and not those of a pipeline's steps. */
bool run_has_room_for(const Run *run, double numbers);

/* Reports `out`, `grid`, `dtype` and `axis` of a result, and `ms`. */
void run_report_field(Run *run, const Field *made, double ms);

/* Reports `bytes` and `ms` of a command that moved data. */
void run_report_movement(Run *run, int64_t bytes, double ms);

/* Streams the event {"event": kind, ...members}. A durable operation's survives a crash. */
void run_emit(Run *run, const char *kind, json_t *members);

/* Adds a sentence to the job's `warning`, also from a pipeline's step. A repeated one is kept once,
   and one that would pass LONGEST_WARNING is left out. */
void run_warn(Run *run, const char *format, ...) __attribute__((format(printf, 2, 3)));

void run_report_progress(Run *run, int64_t done, int64_t total);
pencil_status check_not_cancelled(const Run *run);

/* Reports the ranks' progress as the job's, and passes a cancellation on to them. */
bool observe_progress(void *run, int64_t done, int64_t total);

#endif
