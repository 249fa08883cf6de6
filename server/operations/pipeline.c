/* Each step is decoded to check it before the first runs, and again when its turn comes. */
#include "operations/operation.h"
#include "request/document.h"

typedef struct {
    json_t *steps;
} Pipeline;

static const char *step_name(json_t *step) {
    return json_object_iter_key(json_object_iter(step));
}

static json_t *step_request(json_t *step) {
    return json_object_iter_value(json_object_iter(step));
}

static Phrase step_choices(void) {
    const char *names[MAX_OPERATIONS + 1] = {NULL};
    for (int i = 0, count = 0; i < MAX_OPERATIONS && OPERATIONS[i]; i++)
        if (OPERATIONS[i] != &PIPELINE)
            names[count++] = OPERATIONS[i]->name;
    return phrase_choices(names);
}

static pencil_status decode_step(json_t *step, const ClusterFacts *cluster, Kept **kept,
                                 const Operation **operation, void **arguments) {
    json_t *request = step_request(step);
    if (json_object_size(step) != 1 || !json_is_object(request))
        return FAIL_PARAM("steps",
                          "it is %s; give one operation and its keys, as in {\"barrier\": {}}",
                          phrase_value(step).text);
    *operation = operation_find(step_name(step));
    if (!*operation || *operation == &PIPELINE)
        return FAIL_PARAM("steps", "\"%.64s\" cannot be a step; use %s", step_name(step),
                          step_choices().text);
    return operation_decode(*operation, request, cluster, kept, arguments);
}

/* Puts the step's place and name in front of its failure. */
static pencil_status blame(json_t *step, size_t index, pencil_status status) {
    pencil_error error = *pencil_last_error();
    const char *name = json_object_size(step) == 1 ? step_name(step) : NULL;
    bool is_known = name && operation_find(name);
    snprintf(error.message, sizeof error.message, "step %d%s%.12s%s: %.365s", (int)index,
             is_known ? " (" : "", is_known ? name : "", is_known ? ")" : "",
             pencil_last_error()->message);
    restore_failure(&error);
    return status;
}

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    json_t *steps = ((Pipeline *)arguments)->steps = read_any(reader, "steps");
    TRY(reader_finish(reader));
    if (list_length(steps) == 0)
        return REFUSE(steps ? PENCIL_INVALID : (pencil_status)MISSING_KEY, "steps",
                      "steps is %s; give an array of operations, as in [{\"barrier\": {}}]",
                      steps ? phrase_value(steps).text : "missing");
    if (list_length(steps) > MAX_PIPELINE_STEPS)
        return REFUSE(LIMIT_EXCEEDED, "steps", "the pipeline has %zu steps; give at most %d",
                      list_length(steps), MAX_PIPELINE_STEPS);
    for (size_t i = 0; i < list_length(steps); i++) {
        const Operation *operation;
        SCOPED(kept_free) Kept *kept = NULL;
        void *decoded;
        pencil_status status =
            decode_step(list_item(steps, i), cluster, &kept, &operation, &decoded);
        if (status != PENCIL_OK)
            return blame(list_item(steps, i), i, status);
    }
    return PENCIL_OK;
}

static int64_t count_values(json_t *value) {
    int64_t count = !json_is_array(value) && !json_is_object(value);
    for (const char *at = literal_text(value); at && *at; at++)
        count += *at == ',';
    for (size_t i = 0; i < json_array_size(value); i++)
        count += count_values(json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        count += count_values(json_object_iter_value(at));
    return count;
}

static pencil_status run_step(Run *run, json_t *step, int64_t *values) {
    TRY(check_not_cancelled(run));
    if (*values + run->job->attachments.numbers > MAX_RESULT_NUMBERS)
        return REFUSE(LIMIT_EXCEEDED, "steps",
                      "the earlier steps' results hold more than %d numbers; split the pipeline, "
                      "or reduce into fields with out",
                      MAX_RESULT_NUMBERS);
    const Operation *operation;
    SCOPED(kept_free) Kept *kept = NULL;
    void *arguments;
    TRY(decode_step(step, run->dispatcher->cluster, &kept, &operation, &arguments));
    Run inner = *run;
    inner.is_step = true;
    inner.result = json_object();
    pencil_status status = inner.result
                               ? run->run_step(&inner, operation, step_request(step), arguments)
                               : FAIL_ALLOCATION("the result");
    run->evidence = inner.evidence;
    *values += count_values(inner.result);
    if (status == PENCIL_OK)
        json_array_append(json_object_get(run->result, "steps"), inner.result);
    json_decref(inner.result);
    return status;
}

static pencil_status proofread_step(Run *run, json_t *step) {
    if (!operation_find(step_name(step))->proofread)
        return PENCIL_OK;
    const Operation *operation;
    SCOPED(kept_free) Kept *kept = NULL;
    void *arguments;
    TRY(decode_step(step, run->dispatcher->cluster, &kept, &operation, &arguments));
    return operation->proofread(run, arguments);
}

static pencil_status fail_at(Run *run, json_t *steps, int64_t index, pencil_status status) {
    json_t *evidence = json_pack("{sI}", "step", (json_int_t)index);
    json_object_update_new(evidence, run->evidence);
    run->evidence = evidence;
    return blame(list_item(steps, index), index, status);
}

static pencil_status run_pipeline(Run *run, const void *arguments) {
    json_t *steps = ((const Pipeline *)arguments)->steps;
    int64_t total = (int64_t)list_length(steps), values = 0;
    for (int64_t i = 0; i < total; i++) {
        pencil_status status = proofread_step(run, list_item(steps, i));
        if (status != PENCIL_OK)
            return fail_at(run, steps, i, status);
    }
    run_report(run, json_pack("{s[]}", "steps"));
    run_report_progress(run, 0, total);
    for (int64_t i = 0; i < total; i++) {
        inbox_share_turn(&run->dispatcher->inbox, false);
        pencil_status status = run_step(run, list_item(steps, i), &values);
        if (status != PENCIL_OK)
            return fail_at(run, steps, i, status);
        run_report_progress(run, i + 1, total);
    }
    return PENCIL_OK;
}

const Operation PIPELINE = {
    .name = "pipeline", .argument_bytes = sizeof(Pipeline), .decode = decode, .run = run_pipeline};
