#include "base/metrics.h"

#include "base/scope.h"
#include "base/text.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

static const double BUCKET_SECONDS[] = {1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100, 1000};
enum { BUCKETS = COUNT_OF(BUCKET_SECONDS), MAX_SERIES = 512, LABEL_BYTES = 96 };

typedef struct {
    char labels[LABEL_BYTES];
    int64_t count, within[BUCKETS];
    double seconds;
} Series;

typedef struct {
    int count;
    Series series[MAX_SERIES];
} Family;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Family requests, jobs;
static _Atomic int64_t byte_counters[BYTE_COUNTER_COUNT];

static void observe(Family *family, const char labels[LABEL_BYTES], double seconds) {
    HOLD(&lock);
    Series *series = family->series, *end = series + family->count;
    while (series < end && strcmp(series->labels, labels) != 0)
        series++;
    if (series < family->series + MAX_SERIES) {
        family->count += series == end;
        memcpy(series->labels, labels, LABEL_BYTES);
        series->count++;
        series->seconds += seconds;
        for (int i = 0; i < BUCKETS; i++)
            series->within[i] += seconds <= BUCKET_SECONDS[i];
    }
}

void metrics_count_request(const char *method, const char *route, int status, double seconds) {
    char labels[LABEL_BYTES] = "";
    snprintf(labels, sizeof labels, "method=\"%s\",route=\"%s\",status=\"%d\"", method, route,
             status);
    observe(&requests, labels, seconds);
}

void metrics_count_job(const char *op, const char *state, double seconds) {
    char labels[LABEL_BYTES] = "";
    snprintf(labels, sizeof labels, "op=\"%s\",state=\"%s\"", op, state);
    observe(&jobs, labels, seconds);
}

void metrics_count_bytes(ByteCounter counter, int64_t bytes) {
    byte_counters[counter] += bytes;
}

void metrics_print_heading(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP pencild_%s %s\n# TYPE pencild_%s %s\n", name, help, name, type);
}

void metrics_print_value(FILE *out, const char *name, const char *type, const char *help,
                         int64_t value) {
    metrics_print_heading(out, name, type, help);
    fprintf(out, "pencild_%s %" PRId64 "\n", name, value);
}

static void print_counts(FILE *out, const char *name, const char *help, const Family *family) {
    metrics_print_heading(out, name, "counter", help);
    for (const Series *series = family->series; series < family->series + family->count; series++)
        fprintf(out, "pencild_%s{%s} %" PRId64 "\n", name, series->labels, series->count);
}

static void print_times(FILE *out, const char *name, const char *help, const Family *family) {
    metrics_print_heading(out, name, "histogram", help);
    for (const Series *series = family->series; series < family->series + family->count; series++) {
        const char *labels = series->labels;
        for (int i = 0; i < BUCKETS; i++)
            fprintf(out, "pencild_%s_bucket{%s,le=\"%g\"} %" PRId64 "\n", name, labels,
                    BUCKET_SECONDS[i], series->within[i]);
        fprintf(out, "pencild_%s_bucket{%s,le=\"+Inf\"} %" PRId64 "\n", name, labels,
                series->count);
        fprintf(out, "pencild_%s_sum{%s} %.9g\n", name, labels, series->seconds);
        fprintf(out, "pencild_%s_count{%s} %" PRId64 "\n", name, labels, series->count);
    }
}

void metrics_print(FILE *out) {
    pthread_mutex_lock(&lock);
    print_counts(out, "requests_total", "HTTP requests that have ended.", &requests);
    print_times(out, "request_duration_seconds", "Time from a request's headers to its end.",
                &requests);
    print_counts(out, "jobs_total", "Jobs that have ended.", &jobs);
    print_times(out, "job_duration_seconds", "Time that jobs ran, without their wait.", &jobs);
    pthread_mutex_unlock(&lock);
    metrics_print_value(out, "received_bytes_total", "counter", "Bytes of request bodies.",
                        byte_counters[BYTES_RECEIVED]);
    metrics_print_value(out, "sent_bytes_total", "counter", "Bytes of reply bodies.",
                        byte_counters[BYTES_SENT]);
    metrics_print_value(out, "moved_bytes_total", "counter",
                        "Bytes written by transposes, halo updates and copies.",
                        byte_counters[BYTES_MOVED]);
}
