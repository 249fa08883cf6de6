/* Two runs that have ended, compared as a benchmark is with its baseline. */
#include "operations/timing/comparison.h"
#include "request/document.h"
#include "routes/handlers.h"

static pencil_status find_job(void *scheduler, const char *id, Job **job) {
    return scheduler_find(scheduler, id, job);
}

static pencil_status compare_jobs(Exchange *exchange, const char *baseline_id, double tolerance,
                                  char **text) {
    json_t *run = NULL, *baseline = NULL, *comparison = NULL;
    Scheduler *scheduler = &exchange->service->scheduler;
    pencil_status status = find_run(find_job, scheduler, "", exchange->arguments[0], &run);
    if (status == PENCIL_OK)
        status = find_run(find_job, scheduler, "baseline", baseline_id, &baseline);
    if (status == PENCIL_OK)
        status = compare_runs(baseline, run, tolerance, &comparison);
    json_decref(run);
    json_decref(baseline);
    *text = document_finish(comparison);
    return status;
}

/* One at a time, since a parsed result takes twenty times the memory of its text. */
pencil_status get_job_comparison(Exchange *exchange) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    Reader reader = exchange_query(exchange);
    Name baseline;
    require_key(&reader, "baseline", JOB_ID, &baseline);
    double tolerance = read_tolerance(&reader);
    TRY(reader_finish(&reader));
    char *text;
    pthread_mutex_lock(&turn);
    pencil_status status = compare_jobs(exchange, baseline.text, tolerance, &text);
    pthread_mutex_unlock(&turn);
    return status == PENCIL_OK ? reply_json_text(exchange, 200, JSON_TYPE, text) : status;
}
