/* Cases are paired on the settings that vary within either run. A setting that each run holds fixed
   is what the comparison is about, so it is named as changed instead of matched. Cases that differ
   only in their process grid or backend are rivals in one contest. */
#include "operations/timing/comparison.h"

#include "base/integers.h"
#include "request/document.h"
#include "request/parsing.h"

#include <math.h>
#include <string.h>

#define DEFAULT_TOLERANCE 0.1
enum { LARGEST_TOLERANCE = 1000000000 };

/* A set of them has a bit for each. The last three tell links and ranks apart. */
typedef uint32_t Settings;
static const char *const SETTINGS[] = {
    "workload",  "gdims",      "dtype",     "pdims",      "backend",
    "mem_order", "in_place",   "halo",      "padding",    "periodic",
    "halo_axis", "rank_order", "remainder", "gdims_dist", "transpose_op_weights",
    "warmup",    "trials",     "from",      "to",         "rank"};
enum { WORKLOAD = 1 << 0, RIVALRY = 1 << 3 | 1 << 4, ENDS = 7 << 17 };

typedef enum { CYCLE_MS, COST_MS, GB_PER_S } Measure;
static const char *const MEASURE_NAMES[] = {"cycle_ms", "cost_ms", "gb_per_s"};

/* In rising order of what a whole run's verdict heeds. */
typedef enum { LEVEL, FASTER, SLOWER } Verdict;
static const char *const VERDICT_NAMES[] = {"level", "faster", "slower"};

typedef struct {
    Measure measure;
    double tolerance;
    Verdict verdict; /* of the pairs so far */
} Judge;

double read_tolerance(Reader *reader) {
    double tolerance = DEFAULT_TOLERANCE;
    read_key(reader, "tolerance", NUMBER(LARGEST_TOLERANCE), &tolerance);
    return tolerance;
}

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double number_at(const json_t *object, const char *key) {
    return number_value(json_object_get(object, key));
}

static const json_t *list_of(const json_t *run, const char *list) {
    return json_object_get(json_object_get(run, "result"), list);
}

static bool is_autotune(const json_t *run) {
    return strcmp(text_at(run, "op"), "autotune") == 0;
}

static pencil_status run_of_job(Job *job, const char *key, json_t **run) {
    if (strcmp(job->op, "benchmark") != 0 && strcmp(job->op, "autotune") != 0)
        return FAIL_PARAM(key, "the job %s is a %s; give the id of a benchmark or an autotune",
                          job->id.text, job->op);
    if (!job->ended)
        return FAIL_PARAM(key, "the job %s has not ended yet", job->id.text);
    FREED char *text = job_document(job);
    TRY(text ? parse_object(text, strlen(text), run) : FAIL_ALLOCATION("the earlier job"));
    if (json_array_size(list_of(*run, "cases")) > 0 || list_of(*run, "ranks"))
        return PENCIL_OK;
    return FAIL_PARAM(key, "the job %s ended before it had timed anything", job->id.text);
}

pencil_status find_run(JobFinder find, void *scheduler, const char *key, const char *id,
                       json_t **run) {
    *run = NULL;
    SCOPED(job_drop) Job *job = NULL;
    pencil_status status = find(scheduler, id, &job);
    return status == PENCIL_OK ? run_of_job(job, key, run)
                               : REFUSE(status, key, "%s", pencil_last_error()->message);
}

/* NULL where a setting has the value that it gets by itself. */
static json_t *setting_of(const json_t *entry, const char *key) {
    json_t *value = json_object_get(entry, key);
    bool is_plain =
        strcmp(key, "gdims_dist") == 0 && json_equal(value, json_object_get(entry, "gdims"));
    if (strcmp(key, "transpose_op_weights") == 0) {
        is_plain = true;
        for (size_t i = 0; i < json_array_size(value); i++)
            is_plain &= number_value(json_array_get(value, i)) == 1;
    }
    return is_plain ? NULL : value;
}

static Settings differences(const json_t *a, const json_t *b) {
    Settings differing = 0;
    for (int i = 0; i < COUNT_OF(SETTINGS); i++) {
        const json_t *first = setting_of(a, SETTINGS[i]), *second = setting_of(b, SETTINGS[i]);
        if (first != second && !json_equal(first, second))
            differing |= 1U << i;
    }
    return differing;
}

static Settings varying(const json_t *run) {
    const json_t *cases = list_of(run, "cases");
    Settings settings = 0;
    for (size_t i = 1; i < json_array_size(cases); i++)
        settings |= differences(json_array_get(cases, 0), json_array_get(cases, i));
    return settings;
}

/* An autotune's cases differ in more, since a time limit cuts trials short and a solver's halos
   have a grid of their own. */
static Settings contest_settings(const json_t *run) {
    return varying(run) & (is_autotune(run) ? WORKLOAD : ~(Settings)RIVALRY);
}

static json_t *settings_json(Settings settings) {
    json_t *names = json_array();
    for (int i = 0; i < COUNT_OF(SETTINGS); i++)
        if (settings >> i & 1)
            json_array_append_new(names, json_string(SETTINGS[i]));
    return names;
}

/* The entries' indices, under a text of their values of these settings. */
static pencil_status group(const json_t *entries, Settings settings, json_t *groups) {
    for (size_t index = 0; index < json_array_size(entries); index++) {
        json_t *values = json_array();
        for (int i = 0; i < COUNT_OF(SETTINGS); i++) {
            json_t *value = setting_of(json_array_get(entries, index), SETTINGS[i]);
            json_array_append(values, value && settings >> i & 1 ? value : json_null());
        }
        FREED char *label = document_finish(values);
        if (!label)
            return FAIL_ALLOCATION("the comparison");
        if (!json_object_get(groups, label))
            json_object_set_new(groups, label, json_array());
        json_array_append_new(json_object_get(groups, label), json_integer((json_int_t)index));
    }
    return PENCIL_OK;
}

static json_t *entry_at(const json_t *entries, const json_t *index) {
    return json_array_get(entries, (size_t)json_integer_value(index));
}

static double slowness(const Judge *judge, const json_t *entry) {
    double value = number_at(entry, MEASURE_NAMES[judge->measure]);
    return judge->measure == GB_PER_S ? 1 / value : value;
}

/* The trials' standard deviation as a share of the measure, if the steps vary independently. */
static double spread(const Judge *judge, const json_t *entry) {
    if (judge->measure == GB_PER_S)
        return number_at(entry, "spread");
    const json_t *steps = json_object_get(entry, "steps");
    double deviation = 0;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        double weight = judge->measure == COST_MS ? number_at(step, "weight") : 1;
        deviation = hypot(deviation, weight * number_at(json_object_get(step, "ms"), "std"));
    }
    return deviation / slowness(judge, entry);
}

static json_t *judge_pair(Judge *judge, const json_t *const lists[2], json_t *const indices[2]) {
    const json_t *before = entry_at(lists[0], indices[0]), *now = entry_at(lists[1], indices[1]);
    double speedup = slowness(judge, before) / slowness(judge, now);
    double noise = fmax(spread(judge, before), spread(judge, now));
    double margin = 1 + fmax(judge->tolerance, noise);
    Verdict verdict = 1 / speedup > margin ? SLOWER : speedup > margin ? FASTER : LEVEL;
    if (verdict > judge->verdict)
        judge->verdict = verdict;
    return json_pack("{sO sO so so ss}", "baseline_index", indices[0], "index", indices[1],
                     "speedup", measure_json(speedup), "spread", measure_json(noise), "verdict",
                     VERDICT_NAMES[verdict]);
}

static json_t *fastest(const Judge *judge, const json_t *entries, const json_t *indices) {
    json_t *best = json_array_get(indices, 0);
    for (size_t i = 1; i < json_array_size(indices); i++)
        if (slowness(judge, entry_at(entries, json_array_get(indices, i))) <
            slowness(judge, entry_at(entries, best)))
            best = json_array_get(indices, i);
    return best;
}

/* Entries with the same settings are paired in their order, or else only the fastest of each. */
static pencil_status pair_up(Judge *judge, const json_t *const lists[2], Settings settings,
                             bool only_fastest, json_t *pairs) {
    json_auto_t *earlier = json_object();
    json_auto_t *later = json_object();
    TRY(group(lists[0], settings, earlier));
    TRY(group(lists[1], settings, later));
    const char *label;
    json_t *theirs;
    json_object_foreach(earlier, label, theirs) {
        const json_t *ours = json_object_get(later, label);
        size_t count =
            (size_t)min64((int64_t)json_array_size(theirs), (int64_t)json_array_size(ours));
        for (size_t i = 0; i < count && (i == 0 || !only_fastest); i++) {
            json_t *const indices[] = {
                only_fastest ? fastest(judge, lists[0], theirs) : json_array_get(theirs, i),
                only_fastest ? fastest(judge, lists[1], ours) : json_array_get(ours, i)};
            json_array_append_new(pairs, judge_pair(judge, lists, indices));
        }
    }
    return PENCIL_OK;
}

static pencil_status compare_links(Judge *judge, const json_t *baseline, const json_t *run,
                                   json_t *comparison) {
    static const char *const LISTS[] = {"links", "ranks"};
    for (int i = 0; i < COUNT_OF(LISTS); i++)
        TRY(pair_up(judge, (const json_t *[]){list_of(baseline, LISTS[i]), list_of(run, LISTS[i])},
                    ENDS, false, json_object_get(comparison, LISTS[i])));
    return PENCIL_OK;
}

/* `list` names the comparison's settings on which no two cases agree. */
static pencil_status refuse_unlike(const json_t *comparison, const char *list) {
    if (document_lacked_memory())
        return FAIL_ALLOCATION("the comparison");
    const json_t *settings = json_object_get(comparison, list);
    Phrase names = {""};
    for (size_t i = 0; i < json_array_size(settings); i++)
        phrase_append(&names, "%s%s", i > 0 ? ", " : "",
                      json_string_value(json_array_get(settings, i)));
    return FAIL_PARAM("baseline",
                      "the job %s has no case in common with this one: none has the same %s",
                      text_at(comparison, "baseline"), names.text);
}

static pencil_status compare_cases(Judge *judge, const json_t *baseline, const json_t *run,
                                   json_t *comparison) {
    const json_t *lists[] = {list_of(baseline, "cases"), list_of(run, "cases")};
    Settings contests = contest_settings(baseline) | contest_settings(run);
    Settings matched = contests | ((varying(baseline) | varying(run)) & RIVALRY);
    Settings changed = differences(json_array_get(lists[0], 0), json_array_get(lists[1], 0));
    json_object_update_new(comparison, json_pack("{so so so}", "matched", settings_json(matched),
                                                 "contests", settings_json(contests), "changed",
                                                 settings_json(changed & ~matched)));
    json_t *cases = json_object_get(comparison, "cases");
    json_t *best = json_object_get(comparison, "best");
    Judge of_best = *judge;
    TRY(pair_up(judge, lists, matched, false, cases));
    TRY(pair_up(&of_best, lists, contests, true, best));
    if (json_array_size(cases) == 0)
        *judge = of_best;
    return json_array_size(best) > 0 ? PENCIL_OK : refuse_unlike(comparison, "contests");
}

/* Autotunes are judged by what they minimise. */
static Measure measure_for(const json_t *baseline, const json_t *run) {
    if (list_of(run, "ranks"))
        return GB_PER_S;
    return is_autotune(baseline) && is_autotune(run) ? COST_MS : CYCLE_MS;
}

pencil_status compare_runs(const json_t *baseline, const json_t *run, double tolerance,
                           json_t **comparison) {
    *comparison = NULL;
    Judge judge = {measure_for(baseline, run), tolerance, LEVEL};
    bool has_links = judge.measure == GB_PER_S;
    if (has_links != (list_of(baseline, "ranks") != NULL))
        return FAIL_PARAM("baseline",
                          "the job %s has no case in common with this one: only one of them "
                          "measures the links",
                          text_at(baseline, "id"));
    json_auto_t *made =
        json_pack("{ss sf ss s[] s[] s[] s[] s[] s[] s[]}", "baseline", text_at(baseline, "id"),
                  "tolerance", tolerance, "measure", MEASURE_NAMES[judge.measure], "matched",
                  "contests", "changed", "cases", "best", "links", "ranks");
    TRY((has_links ? compare_links : compare_cases)(&judge, baseline, run, made));
    json_object_set_new(made, "verdict", json_string(VERDICT_NAMES[judge.verdict]));
    *comparison = json_incref(made);
    return PENCIL_OK;
}

pencil_status add_verdicts(json_t *result, const json_t *comparison) {
    static const char *const LISTS[] = {"cases", "links", "ranks"};
    size_t paired = 0;
    for (int list = 0; list < COUNT_OF(LISTS); list++) {
        const json_t *pairs = json_object_get(comparison, LISTS[list]);
        for (size_t i = 0; i < json_array_size(pairs); i++, paired++) {
            const json_t *pair = json_array_get(pairs, i);
            json_t *entry =
                entry_at(json_object_get(result, LISTS[list]), json_object_get(pair, "index"));
            json_object_set(entry, "speedup", json_object_get(pair, "speedup"));
            json_object_set(entry, "verdict", json_object_get(pair, "verdict"));
        }
    }
    if (paired == 0)
        return refuse_unlike(comparison, "matched");
    json_object_set(result, "changed", json_object_get(comparison, "changed"));
    json_object_set(result, "verdict", json_object_get(comparison, "verdict"));
    return PENCIL_OK;
}
