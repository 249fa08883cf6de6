/* Two runs that have ended, compared as a benchmark is with its baseline. */
#include "operations/timing/comparison.h"
#include "routes/handlers.h"

static pencil_status find_job(void *scheduler, const char *id, Job **job) {
    return scheduler_find(scheduler, id, job);
}

/* One at a time, since a parsed result takes twenty times the memory of its text. */
pencil_status get_job_comparison(Exchange *exchange) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    Reader reader = exchange_query(exchange);
    Name baseline_id;
    require_key(&reader, "baseline", JOB_ID, &baseline_id);
    double tolerance = read_tolerance(&reader);
    TRY(reader_finish(&reader));
    HOLD(&turn);
    Scheduler *scheduler = &exchange->service->scheduler;
    json_auto_t *run = NULL;
    json_auto_t *baseline = NULL;
    json_t *comparison;
    TRY(find_run(find_job, scheduler, "", exchange->arguments[0], &run));
    TRY(find_run(find_job, scheduler, "baseline", baseline_id.text, &baseline));
    TRY(compare_runs(baseline, run, tolerance, &comparison));
    return reply_json(exchange, 200, comparison);
}
