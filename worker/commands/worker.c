/* The life of a rank: start, take part in each command, stop. */
#include "setup/environment.h"
#include "state.h"
#include "team/launcher.h"
#include "team/outcome.h"
#include "team/pulse.h"

#include <signal.h>
#include <stdalign.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static void ignore_stop_signals(void) {
    const int stop_signals[] = {SIGUSR1, SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof stop_signals / sizeof *stop_signals; i++)
        (void)signal(stop_signals[i], SIG_IGN);
}

/* Under another MPI's launcher, each process takes itself for a whole job of one rank. */
static pencil_status check_launcher(const Launch *launch) {
    int ranks, length;
    TRY(MPI_CALL(MPI_Comm_size, MPI_COMM_WORLD, &ranks));
    if (ranks > 1 || launch->ranks <= 1)
        return PENCIL_OK;
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    TRY(MPI_CALL(MPI_Get_library_version, mpi, &length));
    MPI_Finalize();
    return FAIL(PENCIL_MPI_ERROR,
                "the launcher started %d ranks (%s), but MPI sees only this one. Use the mpirun of "
                "this program's MPI (%.*s), or give srun the --mpi= that suits it; for one rank, "
                "mpirun -n 1",
                launch->ranks, launch->variable, (int)min64((int64_t)strcspn(mpi, ",\n"), 80), mpi);
}

pencil_status worker_start_ranks(int *rank) {
    /* Without it, Open MPI 4 started alone looks for ssh, which containers lack. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", false);
    Launch launch = launch_from_environment(); /* before MPI adds its own variables */
    int granted;
    TRY(MPI_CALL(MPI_Init_thread, NULL, NULL, MPI_THREAD_SERIALIZED, &granted));
    TRY(check_launcher(&launch));
    TRY(MPI_CALL(MPI_Comm_rank, MPI_COMM_WORLD, rank));
    /* Launchers signal every rank. Rank 0 alone decides when to stop. */
    if (*rank != 0)
        ignore_stop_signals();
    return PENCIL_OK;
}

void worker_finish_ranks(void) {
    MPI_Finalize();
}

/* Rank 0 gives up after one op_timeout, and must be the first, since it answers the clients. */
static pencil_status watch_for_isolation(Worker *worker, double op_timeout) {
    Team *team = &worker->context->team;
    worker->watchdog = (Watchdog){.progress = &team->progress,
                                  .seconds = 2 * op_timeout + 2,
                                  .rank = team->rank,
                                  .complaint = "it is stuck, or cut off from rank 0"};
    bool watches = team->nodes > 1 && team->rank != 0;
    return team_vote(team, watches ? watchdog_start(&worker->watchdog) : PENCIL_OK, NULL);
}

static pencil_status set_up(Worker *worker, const WorkerOptions *options) {
    memcpy(worker->data_dir, options->data_dir, sizeof worker->data_dir);
    TRY(open_arena(worker));
    TRY(survey_cluster(worker));
    TRY(watch_for_isolation(worker, options->op_timeout));
    TRY(survey_capacity(worker));
    return pulse_open(&worker->context->team);
}

static pencil_status open_with(const WorkerOptions *options, Worker **worker) {
    pencil_context *context;
    TRY(pencil_context_create(
        MPI_COMM_WORLD,
        &(pencil_context_options){.device = options->device,
                                  .check_every_call = true,
                                  .memory_limit = options->memory_limit,
                                  .max_message_bytes = options->max_message_bytes},
        &context));
    pencil_status status;
    Worker *opened = team_calloc(&context->team, 1, sizeof *opened, &status);
    if (!opened) {
        pencil_context_destroy(context);
        return status;
    }
    opened->context = context;
    pthread_mutex_init(&opened->memory_lock, NULL);
    pthread_mutex_init(&opened->objects_lock, NULL);
    status = set_up(opened, options);
    if (status == PENCIL_OK)
        *worker = opened;
    else
        worker_close(opened);
    return status;
}

pencil_status worker_open(const WorkerOptions *options, Worker **worker) {
    struct {
        WorkerOptions options;
        bool starts;
    } orders = {.starts = options != NULL};
    if (options)
        orders.options = *options;
    *worker = NULL;
    TRY(MPI_CALL(MPI_Bcast, &orders, sizeof orders, MPI_BYTE, 0, MPI_COMM_WORLD));
    if (!orders.starts)
        return FAIL(PENCIL_CANCELLED, "rank 0 is not starting the service");

    /* MPI's own waits have no deadline. NCCL may use up three: to start, to send and to abort. */
    double start_timeout;
    (void)read_start_timeout(&start_timeout); /* the context reports a bad one */
    Watchdog watchdog = {.seconds = orders.options.op_timeout + 3 * start_timeout,
                         .complaint = "the ranks could not start; one is stuck, or MPI cannot "
                                      "reach it"};
    TRY(MPI_CALL(MPI_Comm_rank, MPI_COMM_WORLD, &watchdog.rank));
    (void)watchdog_start(&watchdog); /* leaving here would strand the others */
    pencil_status status = open_with(&orders.options, worker);
    watchdog_stop(&watchdog);
    return status;
}

void worker_close(Worker *worker) {
    if (!worker)
        return;
    remove_all_objects(worker);
    pool_discard(&worker->context->pool, worker->staging);
    pool_discard(&worker->context->pool, worker->arena);
    pulse_close(&worker->context->team);
    watchdog_stop(&worker->watchdog);
    pencil_context_destroy(worker->context);
    pthread_mutex_destroy(&worker->memory_lock);
    pthread_mutex_destroy(&worker->objects_lock);
    free(worker->payload);
    free(worker->facts);
    free(worker->memory);
    free(worker);
}

/* A short payload travels with its command, which then takes one broadcast and no allocation. */
typedef struct {
    Command command;
    int64_t bytes; /* of the payload, packed */
    alignas(max_align_t) char payload[SHORT_PAYLOAD_BYTES];
} Announcement;

static pencil_status share_long_payload(Worker *worker, const Announcement *heard) {
    Team *team = &worker->context->team;
    if (heard->bytes > worker->payload_room) {
        pencil_status status;
        free(worker->payload);
        worker->payload = team_calloc(team, heard->bytes, 1, &status);
        worker->payload_room = worker->payload ? heard->bytes : 0;
        if (!worker->payload)
            return status;
    }
    if (team->rank == 0)
        payload_pack(&heard->command, worker->payload);
    for (int64_t sent = 0; sent < heard->bytes; sent += INT_MAX)
        TRY(team_broadcast(team, team->all, 0, worker->payload + sent,
                           (int)min64(heard->bytes - sent, INT_MAX)));
    return PENCIL_OK;
}

static pencil_status take_part(Worker *worker, Announcement *heard, CommandResult *result) {
    bool is_long = heard->bytes > SHORT_PAYLOAD_BYTES;
    TRY(is_long ? share_long_payload(worker, heard) : PENCIL_OK);
    payload_unpack(&heard->command, is_long ? worker->payload : heard->payload);
    Outcome outcome = {0};
    outcome_note(&outcome, run_command(worker, &heard->command, result));
    outcome_note(&outcome, report_memory(worker));
    return outcome_status(&outcome);
}

pencil_status worker_serve(Worker *worker) {
    Announcement heard;
    do {
        TRY(team_announce(&worker->context->team, &heard, sizeof heard));
        /* Rank 0 has the same status, and tells the client. */
        (void)take_part(worker, &heard, &(CommandResult){0});
    } while (heard.command.kind != COMMAND_STOP);
    return PENCIL_OK;
}

pencil_status worker_run(Worker *worker, const Command *command, CommandResult *result) {
    Announcement sent = {.command = *command};
    sent.bytes = payload_measure(command, sent.payload);
    if (sent.bytes <= SHORT_PAYLOAD_BYTES)
        payload_pack(command, sent.payload);
    TRY(team_announce(&worker->context->team, &sent, sizeof sent));
    return take_part(worker, &sent, result ? result : &(CommandResult){0});
}

const char *worker_data_dir(const Worker *worker) {
    return worker->data_dir;
}

pencil_status worker_host_free_bytes(const Worker *worker, int64_t *bytes) {
    Device *host = worker->context->host;
    return host->ops->free_bytes(host, bytes);
}

char *worker_arena(const Worker *worker) {
    return worker->arena->allocation.data;
}
