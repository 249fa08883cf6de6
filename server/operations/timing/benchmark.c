/* A sweep's cases are not stored: each is decoded from the request when it is checked, and again
   when it runs. */
#include "operations/benchmark.h"
#include "operations/timing/cases.h"
#include "operations/timing/comparison.h"
#include "operations/timing/links.h"
#include "operations/timing/workload.h"
#include "request/settings.h"

#include <string.h>

typedef struct {
    json_t *request, *sweep;
    int cases;
    bool measures_links;
    pencil_link_options links;
    Name baseline; /* or empty */
    double tolerance;
} Benchmark;

/* Those of the library, in their order, and one that is no pencil_workload. */
static const char *const BENCHMARK_WORKLOADS[] = {"transpose", "halo", "fft", "links", NULL};
enum { LINKS_WORKLOAD = 3 };

/* They concern the whole run, so a sweep cannot vary them. */
static const char *const RUN_KEYS[] = {"sweep", "baseline", "tolerance", NULL};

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
        if (name_index(RUN_KEYS, key) >= 0)
            return FAIL_PARAM("sweep", "a sweep cannot vary %s; give it beside the sweep", key);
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
    json_auto_t *point = json_object();
    json_t *values;
    size_t run_length = (size_t)benchmark->cases;
    const char *key;
    json_object_foreach(benchmark->sweep, key, values) {
        size_t choices = count_choices(key, values);
        run_length /= choices;
        if (json_object_set(point, key,
                            choice_at(key, values, (size_t)index / run_length % choices)) != 0)
            return NULL;
    }
    return json_incref(point);
}

static pencil_status decode_case(const Benchmark *benchmark, int index, const ClusterFacts *cluster,
                                 pencil_workload *workload) {
    json_auto_t *point = sweep_point(benchmark, index);
    Reader reader = {.object = benchmark->request, .overrides = point};
    if (!reader.overrides)
        return FAIL_ALLOCATION("the sweep");
    *workload = default_workload();
    read_workload(&reader, workload);
    read_workload_backend(&reader, cluster, workload);
    for (const char *const *key = RUN_KEYS; *key; key++)
        read_any(&reader, *key);
    TRY(reader_finish(&reader));
    TRY(check_grid_backends(cluster, &workload->grid));
    return resolve_workload(workload, cluster->ranks);
}

static pencil_status decode_links(Reader *reader, Benchmark *benchmark) {
    if (benchmark->sweep)
        return FAIL_PARAM("sweep", "the links workload has nothing to sweep; leave it out");
    pencil_link_options *options = &benchmark->links;
    *options = (pencil_link_options){default_workload().warmup, default_workload().trials};
    read_rounds(reader, &options->warmup, &options->trials);
    return reader_finish(reader);
}

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Benchmark *benchmark = arguments;
    int kind = PENCIL_WORKLOAD_TRANSPOSE;
    read_key(reader, "workload", CHOICE(BENCHMARK_WORKLOADS), &kind);
    read_key(reader, "baseline", JOB_ID, &benchmark->baseline);
    benchmark->tolerance = read_tolerance(reader);
    benchmark->request = reader->object;
    benchmark->sweep = read_any(reader, "sweep");
    benchmark->measures_links = kind == LINKS_WORKLOAD;
    TRY(reader->status);
    if (benchmark->measures_links)
        return decode_links(reader, benchmark);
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

/* Puts the case's place and its values of the sweep in front of its failure. */
static pencil_status blame_case(Run *run, const Benchmark *benchmark, int index,
                                pencil_status status) {
    if (!benchmark->sweep || status == PENCIL_CANCELLED)
        return status;
    pencil_error error = *pencil_last_error();
    json_t *point = sweep_point(benchmark, index), *value;
    Phrase values = {""};
    const char *key;
    json_object_foreach(point, key, value) {
        phrase_append(&values, "%s%s %s", values.text[0] ? ", " : "", key,
                      phrase_value(value).text);
    }
    json_decref(point);
    snprintf(error.message, sizeof error.message, "case %d (%.100s): %.275s", index, values.text,
             pencil_last_error()->message);
    run->evidence = json_pack("{si}", "case", index);
    return restore_failure(&error);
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
        pencil_status status = dispatch(run->dispatcher, &command, &result);
        if (status != PENCIL_OK)
            return blame_case(run, benchmark, i, status);
        report_entry(run, "cases", "case", case_json(&timed));
        if (is_sweep)
            run_report_progress(run, i + 1, benchmark->cases);
    }
    return PENCIL_OK;
}

static pencil_status measure(Run *run, const Benchmark *benchmark) {
    if (benchmark->measures_links)
        return run_links(run, &benchmark->links);
    pencil_status status = run_cases(run, benchmark);
    dispatch_tidy(run->dispatcher, &(Command){.kind = COMMAND_TRIM_POOL});
    return status;
}

static pencil_status compare(const Benchmark *benchmark, const json_t *baseline, json_t *result,
                             json_t **comparison) {
    json_auto_t *run = json_pack("{ss sO}", "op", BENCHMARK.name, "result", result);
    return run ? compare_runs(baseline, run, benchmark->tolerance, comparison)
               : FAIL_ALLOCATION("the comparison");
}

/* Before anything is timed. Which backend `auto` is shows only afterwards. */
static pencil_status check_comparable(const Run *run, const Benchmark *benchmark,
                                      const json_t *baseline) {
    json_auto_t *planned = json_pack("{s[]}", benchmark->measures_links ? "ranks" : "cases");
    for (int i = 0; i < benchmark->cases; i++) {
        pencil_workload workload;
        TRY(decode_case(benchmark, i, run->dispatcher->cluster, &workload));
        json_array_append_new(json_object_get(planned, "cases"), workload_json(&workload));
    }
    json_auto_t *comparison = NULL;
    return compare(benchmark, baseline, planned, &comparison);
}

static pencil_status run_benchmark(Run *run, const void *arguments) {
    const Benchmark *benchmark = arguments;
    if (!benchmark->baseline.text[0])
        return measure(run, benchmark);
    json_auto_t *baseline = NULL;
    TRY(find_run(run->find_job, run->scheduler, "baseline", benchmark->baseline.text, &baseline));
    TRY(check_comparable(run, benchmark, baseline));
    TRY(measure(run, benchmark));
    json_auto_t *comparison = NULL;
    TRY(compare(benchmark, baseline, run->result, &comparison));
    return add_verdicts(run->result, comparison);
}

static void print_csv(FILE *out, const json_t *result) {
    (json_object_get(result, "links") ? print_links_csv : print_cases_csv)(out, result);
}

const Operation BENCHMARK = {.name = "benchmark",
                             .argument_bytes = sizeof(Benchmark),
                             .decode = decode,
                             .run = run_benchmark,
                             .print_csv = print_csv,
                             .durable = true};
