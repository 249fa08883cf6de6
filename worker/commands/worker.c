/* The life of a rank: start, take part in each command, stop. */
#include "state.h"
#include "team/outcome.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static void ignore_stop_signals(void) {
    const int stop_signals[] = {SIGUSR1, SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof stop_signals / sizeof *stop_signals; i++)
        (void)signal(stop_signals[i], SIG_IGN);
}

pencil_status worker_start_ranks(int *rank) {
    /* Without it, Open MPI 4 started alone looks for ssh, which containers lack. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", false);
    int granted;
    TRY(MPI_CALL(MPI_Init_thread, NULL, NULL, MPI_THREAD_FUNNELED, &granted));
    TRY(MPI_CALL(MPI_Comm_rank, MPI_COMM_WORLD, rank));
    /* Launchers signal every rank. Rank 0 alone decides when to stop. */
    if (*rank != 0)
        ignore_stop_signals();
    return PENCIL_OK;
}

void worker_finish_ranks(void) {
    MPI_Finalize();
}

pencil_status worker_open(const WorkerOptions *options, Worker **worker) {
    struct {
        pencil_context_options options;
        char data_dir[PATH_MAX];
        bool starts;
    } orders = {.starts = options != NULL};
    if (options)
        orders.options = (pencil_context_options){.device = options->device,
                                                  .memory_limit = options->memory_limit,
                                                  .max_message_bytes = options->max_message_bytes};
    if (options)
        memcpy(orders.data_dir, options->data_dir, sizeof orders.data_dir);
    *worker = NULL;
    TRY(MPI_CALL(MPI_Bcast, &orders, sizeof orders, MPI_BYTE, 0, MPI_COMM_WORLD));
    if (!orders.starts)
        return FAIL(PENCIL_CANCELLED, "rank 0 is not starting the service");
    pencil_context *context;
    TRY(pencil_context_create(MPI_COMM_WORLD, &orders.options, &context));
    pencil_status status;
    Worker *opened = team_calloc(&context->team, 1, sizeof *opened, &status);
    if (!opened) {
        pencil_context_destroy(context);
        return status;
    }
    opened->context = context;
    memcpy(opened->data_dir, orders.data_dir, sizeof orders.data_dir);
    pthread_mutex_init(&opened->memory_lock, NULL);
    status = open_arena(opened);
    if (status == PENCIL_OK)
        status = survey_cluster(opened);
    if (status == PENCIL_OK)
        *worker = opened;
    else
        worker_close(opened);
    return status;
}

void worker_close(Worker *worker) {
    if (!worker)
        return;
    remove_all_objects(worker);
    pool_discard(&worker->context->pool, worker->staging);
    pool_discard(&worker->context->pool, worker->arena);
    pencil_context_destroy(worker->context);
    pthread_mutex_destroy(&worker->memory_lock);
    free(worker->facts);
    free(worker->memory);
    free(worker);
}

static pencil_status take_part(Worker *worker, const Command *command, CommandResult *result) {
    Outcome outcome = {0};
    outcome_note(&outcome, run_command(worker, command, result));
    outcome_note(&outcome, report_memory(worker));
    return outcome_status(&outcome);
}

pencil_status worker_serve(Worker *worker) {
    Command command;
    do {
        TRY(team_announce(&worker->context->team, &command, sizeof command));
        /* Rank 0 has the same status, and tells the client. */
        (void)take_part(worker, &command, &(CommandResult){0});
    } while (command.kind != COMMAND_STOP);
    return PENCIL_OK;
}

pencil_status worker_run(Worker *worker, const Command *command, CommandResult *result) {
    Command sent = *command;
    TRY(team_announce(&worker->context->team, &sent, sizeof sent));
    return take_part(worker, &sent, result ? result : &(CommandResult){0});
}

pencil_status worker_peek_file(const Worker *worker, FileArray *file, char *head, int64_t room) {
    return data_file_peek(worker->data_dir, file, head, room);
}

const char *worker_data_dir(const Worker *worker) {
    return worker->data_dir;
}

char *worker_arena(const Worker *worker) {
    return worker->arena->allocation.data;
}
