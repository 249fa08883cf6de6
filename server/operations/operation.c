#include "operations/operation.h"

#include "base/metrics.h"
#include "elements/dtype.h"
#include "request/document.h"

#include <stdarg.h>
#include <string.h>

const Operation *const OPERATIONS[] = {
    &TRANSPOSE, &HALO,    &FILL,      &VERIFY,   &COPY,   &COMPUTE,  &REDUCE,
    &HISTOGRAM, &BARRIER, &BENCHMARK, &AUTOTUNE, &LOAD,   &SAVE,     &FFT,
    &SPECTRUM,  &POISSON, &SOLVE,     &RESAMPLE, &SAMPLE, &PIPELINE, NULL};

const Operation *operation_find(const char *name) {
    const Operation *const *row = OPERATIONS;
    while (*row && strcmp((*row)->name, name) != 0)
        row++;
    return *row;
}

pencil_status operation_decode(const Operation *operation, json_t *request,
                               const ClusterFacts *cluster, Kept **kept, void **arguments) {
    TRY(keep_zeros(kept, operation->argument_bytes, arguments));
    return operation->decode(&(Reader){.object = request, .kept = kept}, cluster, *arguments);
}

void run_report(Run *run, json_t *members) {
    json_object_update_new(run->result, members);
}

json_t *run_array(Run *run, Results results, void **room) {
    bool is_single = results.depth == 0 && results.dtype.lanes == 1;
    return run->job->attaches && !is_single ? attachments_add(&run->job->attachments, results, room)
                                            : results_json(results);
}

bool run_has_room_for(const Run *run, double numbers) {
    return (run->job->attaches && !run->is_step) || numbers <= MAX_RESULT_NUMBERS;
}

void run_report_field(Run *run, const Field *made, double ms) {
    run_report(run, json_pack("{ss ss ss ss so}", "out", made->name.text, "grid",
                              made->grid.name.text, "dtype", dtype_name(made->settings.dtype).text,
                              "axis", AXIS_NAMES[made->settings.axis], "ms", measure_json(ms)));
}

void run_report_movement(Run *run, int64_t bytes, double ms) {
    metrics_count_bytes(BYTES_MOVED, bytes);
    run_report(run, json_pack("{sI so}", "bytes", (json_int_t)bytes, "ms", measure_json(ms)));
}

void run_emit(Run *run, const char *kind, json_t *members) {
    if (run->record) {
        job_emit(run->record, kind, members);
        recorder_note(run->recorder, run->record);
    }
    if (run->job != run->record)
        job_emit(run->job, kind, members);
}

void run_warn(Run *run, const char *format, ...) {
    char sentence[LONGEST_WARNING + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    job_warn(run->job, sentence);
    if (run->record)
        job_warn(run->record, sentence);
}

void run_report_progress(Run *run, int64_t done, int64_t total) {
    if (!run->is_step)
        job_report_progress(run->job, done, total);
}

pencil_status check_not_cancelled(const Run *run) {
    return run->job->cancel_requested ? FAIL(PENCIL_CANCELLED, "the job was cancelled") : PENCIL_OK;
}

bool observe_progress(void *run, int64_t done, int64_t total) {
    run_report_progress(run, done, total);
    return !((Run *)run)->job->cancel_requested;
}
