/* The life of the process. Every rank starts here; rank 0 then serves HTTP, and runs on its main
   thread what the HTTP threads queue. */
#include "base/files.h"
#include "base/log.h"
#include "http/daemon.h"
#include "process/supervisor.h"
#include "process/surroundings.h"
#include "request/document.h"
#include "routes/routes.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* How long open requests may take to end once the service stops. */
#define GRACE_SECONDS 5.0
#define HURRIED_GRACE_SECONDS 0.2

/* How long the start and the end wait for the log's reader. */
#define LOG_SECONDS 0.5

enum { EXIT_USAGE = 2 };

/* Compute nodes often cannot write to the home directory, which is no reason not to start. */
static pencil_status open_default_history(Database **history) {
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    char directory[PATH_MAX] = "";
    if (state && state[0])
        snprintf(directory, sizeof directory, "%s/pencild", state);
    else if (home && home[0])
        snprintf(directory, sizeof directory, "%s/.local/state/pencild", home);
    if (directory[0] && database_open(directory, history) == PENCIL_OK)
        return PENCIL_OK;
    log_line("the history will end with the service: %s",
             directory[0] ? pencil_last_error()->message : "HOME is not set; give --state-dir");
    return database_open(NULL, history);
}

/* All that can fail without the ranks, so that a mistake is reported before they take their GPUs.
 */
static pencil_status prepare(Service *service) {
    const Options *options = &service->options;
    TRY(listener_open(&service->listener, options->listen, options->tls_cert != NULL));
    TRY(access_open(&service->access, options, &service->listener));
    return options->state_dir ? database_open(options->state_dir, &service->history)
                              : open_default_history(&service->history);
}

/* The file becomes standard error only now, so that a failure to start is seen where it was tried.
 */
static pencil_status move_log(const char *path) {
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY, 0666);
    if (file < 0)
        return FAIL(PENCIL_SYSTEM_ERROR, "cannot open --log-file %s: %m", path);
    log_flush(LOG_SECONDS);
    dup2(file, STDERR_FILENO);
    close(file);
    return PENCIL_OK;
}

static pencil_status start_threads(Service *service, Supervisor *supervisor, Daemon *daemon) {
    cpu_set_t own = borrow_launchers_cores();
    pencil_status status = recorder_start(&service->scheduler.recorder);
    if (status == PENCIL_OK)
        status = supervisor_start(supervisor, service);
    if (status == PENCIL_OK)
        status = daemon_start(daemon, &service->site, service->listener.socket);
    return_to_cores(&own);
    return status;
}

static pencil_status write_connection_file(Service *service) {
    FREED char *text = document_finish(json_pack(
        "{so ss si si}", "url", foreign_text_json(service->listener.url), "token",
        service->access.token, "pid", (int)getpid(), "ranks", service->dispatcher.cluster->ranks));
    if (!text)
        return FAIL_ALLOCATION("the connection file");
    return file_replace("--connection-file", service->options.connection_file, text);
}

static void print_token(const Listener *listener, const char *token) {
    if (listener->unix_path)
        log_plain(
            TO_OUTPUT,
            "curl -H 'Authorization: Bearer %s' --unix-socket '%s' http://localhost/v1/cluster",
            token, listener->unix_path);
    else
        log_plain(TO_OUTPUT,
                  "curl -H 'Authorization: Bearer %s' %s/v1/cluster\nDashboard: %s/#token=%s",
                  token, listener->url, listener->url, token);
}

static pencil_status advertise(Service *service) {
    const Options *options = &service->options;
    const ClusterFacts *cluster = service->dispatcher.cluster;
    if (options->log_file)
        TRY(move_log(options->log_file));
    log_line("pencild %s: %d rank%s on %d node%s, device %s: %s", PENCIL_VERSION, cluster->ranks,
             cluster->ranks == 1 ? "" : "s", cluster->nodes, cluster->nodes == 1 ? "" : "s",
             DEVICE_NAMES[cluster->device], cluster->device_reason);
    log_line("backend auto: %s", cluster->auto_reason);
    if (service->site.connections.limit < MAX_CONNECTIONS)
        log_line("ulimit -n is %ld, which leaves room for %d connections", sysconf(_SC_OPEN_MAX),
                 service->site.connections.limit);
    log_line("listening on %s", service->listener.url);
    log_flush(LOG_SECONDS);
    if (options->connection_file)
        TRY(write_connection_file(service));
    service->is_advertised = true;
    /* Only where there is no other way to learn it, and not in the log. */
    if (!options->connection_file && !options->token_file && !options->no_auth)
        print_token(&service->listener, service->access.token);
    return PENCIL_OK;
}

static void let_requests_end(Service *service) {
    double started = clock_seconds();
    while (service->site.requests_open > 0 &&
           clock_seconds() - started <
               (service->in_a_hurry ? HURRIED_GRACE_SECONDS : GRACE_SECONDS))
        inbox_make_way(&service->dispatcher.inbox, 0.005);
}

static int report(pencil_status status) {
    if (status == PENCIL_OK)
        return EXIT_SUCCESS;
    const pencil_error *error = pencil_last_error();
    if (error->rank >= 0)
        log_plain(TO_LOG, "pencild: rank %d: %s", error->rank, error->message);
    else
        log_plain(TO_LOG, "pencild: %s", error->message);
    log_flush(LOG_SECONDS); /* the launcher may be about to end this rank */
    return status == PENCIL_INVALID ? EXIT_USAGE : EXIT_FAILURE;
}

static int serve(Service *service, Worker *worker) {
    Dispatcher *dispatcher = &service->dispatcher;
    dispatcher_init(dispatcher, worker);
    scheduler_init(&service->scheduler, dispatcher, &service->arena, service->history,
                   service->options.worker.memory_limit);
    pthread_mutex_init(&service->arena.lock, NULL);
    pthread_mutex_init(&service->resumptions.lock, NULL);
    service->site = (Site){.routes = ROUTES,
                           .service = service,
                           .access = &service->access,
                           .options = &service->options,
                           .id = service->history->service};
    Supervisor supervisor = {0};
    Daemon daemon = {0};
    pencil_status status = start_threads(service, &supervisor, &daemon);
    if (status == PENCIL_OK)
        status = advertise(service);
    int exit_status = report(status);
    if (status == PENCIL_OK)
        inbox_serve(&dispatcher->inbox);

    service_stop(service, false);
    let_requests_end(service);
    service_retract(service);
    inbox_close(&dispatcher->inbox, NULL);
    daemon_stop(&daemon);
    if (report(dispatch(dispatcher, &(Command){.kind = COMMAND_STOP}, NULL)) != EXIT_SUCCESS)
        exit_status = EXIT_FAILURE;
    supervisor_stop(&supervisor);
    scheduler_free(&service->scheduler);
    dispatcher_free(dispatcher);
    log_line("stopped");
    return exit_status;
}

static int lead_ranks(int argc, char **argv) {
    static Service service;
    Options *options = &service.options;
    supervisor_catch_signals();
    document_watch_allocations();
    pencil_status status = options_parse(argc, argv, options);
    bool only_prints = status == PENCIL_OK && (options->help || options->version);
    if (only_prints && options->help)
        options_print_help(stdout);
    else if (only_prints)
        puts("pencild " PENCIL_VERSION);
    else if (status == PENCIL_OK)
        status = prepare(&service);

    int exit_status = report(status);
    bool serves = status == PENCIL_OK && !only_prints;
    Worker *worker = NULL;
    options->worker.op_timeout = options->op_timeout;
    status = worker_open(serves ? &options->worker : NULL, &worker);
    if (serves)
        exit_status = status == PENCIL_OK ? serve(&service, worker) : report(status);
    if (!worker)
        listener_unlink(&service.listener);
    /* A rank that sticks from here on would otherwise hold the allocation for ever. */
    alarm((unsigned)ceil(fmax(options->op_timeout, GRACE_SECONDS)));
    worker_close(worker);
    database_close(service.history);
    access_close(&service.access);
    return exit_status;
}

/* Rank 0 reports a failure to open, and its exit status stands for all. */
static int follow_rank_zero(void) {
    Worker *worker = NULL;
    int exit_status = EXIT_SUCCESS;
    if (worker_open(NULL, &worker) == PENCIL_OK)
        exit_status = report(worker_serve(worker));
    worker_close(worker);
    return exit_status;
}

static bool open_log(void) {
    cpu_set_t own = borrow_launchers_cores();
    bool is_open = log_open();
    if (!is_open)
        perror("pencild: cannot start a thread");
    return_to_cores(&own);
    return is_open;
}

int main(int argc, char **argv) {
    surroundings_settle();
    if (!open_log())
        return EXIT_FAILURE;
    int rank;
    pencil_status status = worker_start_ranks(&rank);
    if (status != PENCIL_OK)
        return report(status);
    int exit_status = rank == 0 ? lead_ranks(argc, argv) : follow_rank_zero();
    fflush(stdout);
    log_close(LOG_SECONDS);
    worker_finish_ranks();
    return exit_status;
}
