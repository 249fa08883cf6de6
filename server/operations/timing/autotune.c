/* The history keeps each result under a question: every option, and all that is known of the
   machine. It only saves time, so where the history does not answer the ranks are asked instead. */
#include "operations/autotune.h"
#include "geometry/decomposition.h"
#include "operations/timing/cases.h"
#include "operations/timing/presets.h"
#include "operations/timing/tuning.h"
#include "operations/timing/workload.h"
#include "request/document.h"
#include "request/settings.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    pencil_tuning tuning;
    Preset preset;
    Name save_as;
    bool refresh;
} Autotune;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Autotune *autotune = arguments;
    read_tuning(reader, cluster, &autotune->tuning);
    read_preset(reader, &autotune->preset);
    read_key(reader, "save_as", NAME, &autotune->save_as);
    read_key(reader, "refresh", BOOLEAN, &autotune->refresh);
    TRY(reader_finish(reader));
    TRY(apply_preset(reader->object, cluster->ranks, &autotune->preset, &autotune->tuning));
    TRY(check_grid_backends(cluster, &autotune->tuning.workload.grid));
    return check_tuning(&autotune->tuning, cluster->ranks);
}

/* A preset with halos runs two searches, whose candidates the job's progress counts as one list. */
typedef struct {
    Run *run;
    int64_t earlier, own, later; /* candidates before this search, in it, and after it */
    bool met_obstacle;           /* one was left out for a cause that may be gone next time */
} Search;

static bool observe_candidates(void *user, int64_t done, int64_t total) {
    Search *search = user;
    search->own = total;
    return observe_progress(search->run, search->earlier + done,
                            search->earlier + total + search->later);
}

static void make_way(const Run *run) {
    dispatch_interlude(run->dispatcher, run->lets_pass);
}

static void observe_case(void *search, const pencil_case *timed) {
    Run *run = ((Search *)search)->run;
    report_entry(run, "cases", "case", case_json(timed));
    make_way(run);
}

static void observe_skip(void *search, const pencil_workload *candidate, const char *reason) {
    Run *run = ((Search *)search)->run;
    json_auto_t *settings = workload_json(candidate);
    report_entry(run, "skipped", "skipped",
                 json_pack("{sO sO sO so}", "workload", json_object_get(settings, "workload"),
                           "pdims", json_object_get(settings, "pdims"), "backend",
                           json_object_get(settings, "backend"), "reason",
                           foreign_text_json(reason)));
    make_way(run);
}

static void observe_obstacle(void *search) {
    ((Search *)search)->met_obstacle = true;
}

static char *question_for(const Run *run, const Autotune *autotune) {
    const ClusterFacts *cluster = run->dispatcher->cluster;
    json_t *available = json_array();
    for (int i = 0; i < PENCIL_TRANSPOSE_BACKEND_COUNT; i++)
        if (!cluster->transpose_unavailable[i])
            json_array_append_new(available, json_string(TRANSPOSE_BACKEND_NAMES[i]));
    return document_finish(json_pack("{so so so so sI}", "tuning", tuning_json(&autotune->tuning),
                                     "preset", preset_json(&autotune->preset), "machine",
                                     dispatcher_machine_json(run->dispatcher), "available",
                                     available, "memory_limit", (json_int_t)run->memory_limit));
}

static void replay(Run *run, const json_t *answer, const char *list, const char *event) {
    const json_t *entries = json_object_get(answer, list);
    for (size_t i = 0; i < json_array_size(entries); i++)
        report_entry(run, list, event, json_incref(json_array_get(entries, i)));
}

static bool recall(Run *run, const char *question, pencil_grid_settings *best) {
    FREED char *text = recorder_find_tuning(run->recorder, question);
    json_auto_t *answer = text ? json_loads(text, 0, NULL) : NULL;
    Reader reader = {.object = json_object_get(answer, "best")};
    read_grid_settings(&reader, best);
    if (reader.status != PENCIL_OK ||
        grid_resolve(best, run->dispatcher->cluster->ranks) != PENCIL_OK)
        return false;
    replay(run, answer, "cases", "case");
    replay(run, answer, "skipped", "skipped");
    run_report(run, json_pack("{sO*}", "measured_by", json_object_get(answer, "measured_by")));
    return true;
}

static void remember(Run *run, const char *question) {
    char *text = document_finish(json_copy(run->result)), *key = strdup(question);
    if (text && key) {
        recorder_keep_tuning(run->recorder, run->record, key, text);
    } else {
        free(text);
        free(key);
    }
}

static pencil_status measure(Search *search, const pencil_tuning *tuning,
                             pencil_grid_settings *best) {
    CommandResult result = {
        .observer = {search, observe_candidates, observe_case, observe_skip, observe_obstacle},
        .values = best};
    Command command = {.kind = COMMAND_AUTOTUNE, .payload = PAYLOAD(*tuning)};
    return dispatch(search->run->dispatcher, &command, &result);
}

/* On one process grid. */
static int count_halo_candidates(const pencil_tuning *halos, const ClusterFacts *cluster) {
    int count = 0;
    for (int i = PENCIL_HALO_AUTO + 1; HALO_BACKEND_NAMES[i]; i++)
        count += !cluster->halo_unavailable[i] && !(halos->excluded_halo_backends >> i & 1);
    return halos->tune_halo_backend ? count : 1;
}

static pencil_status measure_all(Search *search, const Autotune *autotune,
                                 pencil_grid_settings *best) {
    if (!autotune->preset.has_halos)
        return measure(search, &autotune->tuning, best);
    pencil_tuning halos = autotune->preset.halos;
    search->later = count_halo_candidates(&halos, search->run->dispatcher->cluster);
    TRY(measure(search, &autotune->tuning, best));
    memcpy(halos.workload.grid.pdims, best->pdims, sizeof best->pdims);
    pencil_grid_settings best_for_halos;
    search->earlier = search->own;
    search->later = 0;
    TRY(measure(search, &halos, &best_for_halos));
    best->halo_backend = best_for_halos.halo_backend;
    return PENCIL_OK;
}

static pencil_status find_best(Run *run, const Autotune *autotune, const char *question,
                               pencil_grid_settings *best) {
    run_report(run, json_pack("{s[] s[]}", "cases", "skipped"));
    bool cached = !autotune->refresh && recall(run, question, best);
    double started = clock_seconds(), limit = autotune->tuning.time_limit_s;
    Search search = {.run = run};
    if (!cached) {
        TRY(measure_all(&search, autotune, best));
        run_report(run, json_pack("{ss}", "measured_by", run->record->id.text));
    }
    if (autotune->preset.solver)
        run_report(run, preset_result(&autotune->preset, best, run->dispatcher->cluster));
    run_report(run, json_pack("{so sb}", "best", grid_settings_json(best), "cached", cached));
    /* A time limit can cut trials short without skipping a candidate. */
    if (!cached && !search.met_obstacle && (limit == 0 || clock_seconds() - started < limit))
        remember(run, question);
    return PENCIL_OK;
}

/* A grid of other sizes cannot be the winner, so there is no need to tune before refusing. */
static pencil_status check_name_is_usable(Dispatcher *dispatcher, const Autotune *autotune) {
    Grid taken;
    if (!catalog_find(&dispatcher->grids, autotune->save_as.text, &taken) ||
        memcmp(taken.settings.gdims, autotune->tuning.workload.grid.gdims,
               sizeof taken.settings.gdims) == 0)
        return PENCIL_OK;
    return REFUSE(NAME_TAKEN, "save_as",
                  "the grid \"%s\" exists with gdims %s; delete it, or use another name",
                  taken.name.text, phrase_triple(taken.settings.gdims).text);
}

/* Close candidates win by turns, so a grid that an earlier winner left is no failure. It stays,
   since fields may lie on it. */
static pencil_status save_winner(Run *run, Grid *best) {
    bool created;
    pencil_status status = store_put_grid(run->dispatcher, "save_as", best, &created);
    run_report(run, json_pack("{sb}", "saved", status == PENCIL_OK));
    if (status != (pencil_status)NAME_TAKEN)
        return status;
    run_warn(run, "The winner was not saved: %s.", pencil_last_error()->message);
    return PENCIL_OK;
}

static pencil_status run_autotune(Run *run, const void *arguments) {
    const Autotune *autotune = arguments;
    TRY(check_name_is_usable(run->dispatcher, autotune));
    run->lets_pass = !run->is_step && !autotune->save_as.text[0];
    FREED char *question = question_for(run, autotune);
    if (!question)
        return FAIL_ALLOCATION("the request");
    Grid best = {.name = autotune->save_as};
    TRY(find_best(run, autotune, question, &best.settings));
    return best.name.text[0] ? save_winner(run, &best) : PENCIL_OK;
}

const Operation AUTOTUNE = {.name = "autotune",
                            .argument_bytes = sizeof(Autotune),
                            .decode = decode,
                            .run = run_autotune,
                            .print_csv = print_cases_csv,
                            .durable = true};
