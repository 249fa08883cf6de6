/* An autotune is one command, and may take an hour. So that transfers need not wait for its end, it
   has an interlude after each candidate: rank 0's observer may run other commands, and the other
   ranks serve them until they hear COMMAND_STOP. All ranks reach the same interludes, because they
   decide alike about every candidate, and none holds a scratch field then. */
#include "state.h"
#include "team/pulse.h"

typedef struct {
    Worker *worker;
    const pencil_observer *observer;
} Audience;

/* Only MPI can fail here, which the autotune's next vote meets too. */
static void end_interlude(Worker *worker) {
    if (worker->context->team.rank == 0)
        (void)worker_run(worker, &(Command){.kind = COMMAND_STOP}, NULL);
    else
        (void)worker_serve(worker);
    pulse_begin_command(worker->context->team.pulse, false, NULL);
}

static bool pass_progress(void *audience, int64_t done, int64_t total) {
    const pencil_observer *observer = ((Audience *)audience)->observer;
    return !observer->on_progress || observer->on_progress(observer->user, done, total);
}

static void pass_case(void *user, const pencil_case *timed) {
    const Audience *audience = user;
    if (audience->observer->on_case)
        audience->observer->on_case(audience->observer->user, timed);
    end_interlude(audience->worker);
}

static void pass_skip(void *user, const pencil_workload *candidate, const char *reason) {
    const Audience *audience = user;
    if (audience->observer->on_skip)
        audience->observer->on_skip(audience->observer->user, candidate, reason);
    end_interlude(audience->worker);
}

static void pass_obstacle(void *audience) {
    const pencil_observer *observer = ((Audience *)audience)->observer;
    if (observer->on_obstacle)
        observer->on_obstacle(observer->user);
}

pencil_status autotune_with_interludes(Worker *worker, const pencil_tuning *tuning,
                                       const pencil_observer *observer,
                                       pencil_grid_settings *best) {
    Audience audience = {worker, observer};
    return pencil_autotune(
        worker->context, tuning,
        &(pencil_observer){&audience, pass_progress, pass_case, pass_skip, pass_obstacle}, best);
}
