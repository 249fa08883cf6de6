/* A sweep's cases are not stored: each is decoded from the request when it is checked, and again
   when it runs. */
#include "operations/benchmark.h"
#include "operations/timing/cases.h"
#include "operations/timing/workload.h"
#include "request/settings.h"

#include <string.h>

typedef struct {
    json_t *request, *sweep;
    int cases;
} Benchmark;

/* An array lists the values to try, except that two numbers can only be one process grid. */
static bool is_one_process_grid(const char *key, const json_t *values) {
    return strcmp(key, "pdims") == 0 && is_number(json_array_get(values, 0));
}

static size_t count_choices(const char *key, const json_t *values) {
    return is_one_process_grid(key, values) ? 1 : list_length(values);
}

static json_t *choice_at(const char *key, json_t *values, size_t index) {
    return is_one_process_grid(key, values) ? values : list_item(values, index);
}

static pencil_status count_cases(json_t *sweep, int *cases) {
    if (sweep && !json_is_object(sweep))
        return FAIL_PARAM("sweep",
                          "sweep is %s; give an object of arrays, as in {\"gdims\": [64, 128]}",
                          phrase_value(sweep).text);
    double product = 1;
    const char *key;
    json_t *values;
    json_object_foreach(sweep, key, values) {
        if (strcmp(key, "sweep") == 0)
            return FAIL_PARAM("sweep", "a sweep cannot hold a sweep; give all its keys in one");
        if (count_choices(key, values) == 0)
            return FAIL_PARAM("sweep", "in sweep, %.64s is %s; give an array of the values to try",
                              key, phrase_value(values).text);
        product *= (double)count_choices(key, values);
    }
    if (product > MAX_SWEEP_CASES)
        return REFUSE(LIMIT_EXCEEDED, "sweep", "the sweep has %.15g cases; give at most %d",
                      product, MAX_SWEEP_CASES);
    *cases = (int)product;
    return PENCIL_OK;
}

/* One value for each key of the sweep. The last key changes fastest. */
static json_t *sweep_point(const Benchmark *benchmark, int index) {
    json_t *point = json_object(), *values;
    size_t run_length = (size_t)benchmark->cases;
    const char *key;
    json_object_foreach(benchmark->sweep, key, values) {
        size_t choices = count_choices(key, values);
        run_length /= choices;
        if (json_object_set(point, key,
                            choice_at(key, values, (size_t)index / run_length % choices)) != 0) {
            json_decref(point);
            return NULL;
        }
    }
    return point;
}

static pencil_status decode_case(const Benchmark *benchmark, int index, const ClusterFacts *cluster,
                                 pencil_workload *workload) {
    Reader reader = {.object = benchmark->request, .overrides = sweep_point(benchmark, index)};
    if (!reader.overrides)
        return FAIL_ALLOCATION("the sweep");
    *workload = default_workload();
    read_workload(&reader, workload);
    read_workload_backend(&reader, cluster, workload);
    read_any(&reader, "sweep");
    pencil_status status = reader_finish(&reader);
    json_decref(reader.overrides);
    TRY(status);
    TRY(check_grid_backends(cluster, &workload->grid));
    return resolve_workload(workload, cluster->ranks);
}

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Benchmark *benchmark = arguments;
    benchmark->request = reader->object;
    benchmark->sweep = read_any(reader, "sweep");
    TRY(count_cases(benchmark->sweep, &benchmark->cases));
    pencil_workload workload;
    for (int i = 0; i < benchmark->cases; i++)
        TRY(decode_case(benchmark, i, cluster, &workload));
    return PENCIL_OK;
}

static bool observe_cancellation(void *run, int64_t done, int64_t total) {
    (void)done;
    (void)total;
    return !((Run *)run)->job->cancel_requested;
}

/* A sweep's progress counts its cases; a single case's counts its rounds. */
static pencil_status run_cases(Run *run, const Benchmark *benchmark) {
    bool is_sweep = benchmark->sweep != NULL;
    if (is_sweep)
        run_report_progress(run, 0, benchmark->cases);
    for (int i = 0; i < benchmark->cases; i++) {
        if (i > 0)
            inbox_share_turn(&run->dispatcher->inbox, !run->is_step);
        TRY(check_not_cancelled(run));
        pencil_workload workload;
        pencil_case timed;
        Command command = {.kind = COMMAND_BENCHMARK, .payload = PAYLOAD(workload)};
        TRY(decode_case(benchmark, i, run->dispatcher->cluster, &workload));
        CommandResult result = {
            .observer = {.user = run,
                         .on_progress = is_sweep ? observe_cancellation : observe_progress},
            .values = &timed};
        TRY(dispatch(run->dispatcher, &command, &result));
        report_entry(run, "cases", "case", case_json(&timed));
        if (is_sweep)
            run_report_progress(run, i + 1, benchmark->cases);
    }
    return PENCIL_OK;
}

static pencil_status run_benchmark(Run *run, const void *arguments) {
    pencil_status status = run_cases(run, arguments);
    dispatch_tidy(run->dispatcher, &(Command){.kind = COMMAND_TRIM_POOL});
    return status;
}

const Operation BENCHMARK = {.name = "benchmark",
                             .argument_bytes = sizeof(Benchmark),
                             .decode = decode,
                             .run = run_benchmark,
                             .print_csv = print_cases_csv,
                             .durable = true};
