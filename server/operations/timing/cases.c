#include "operations/timing/cases.h"

#include "elements/dtype.h"
#include "request/document.h"
#include "request/settings.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static bool same_triple(const int64_t a[3], const int64_t b[3]) {
    return memcmp(a, b, 3 * sizeof *a) == 0;
}

/* One flag where all four transposes agree. */
static json_t *in_place_json(const pencil_workload *workload) {
    const pencil_transpose_step *steps = workload->transposes;
    int count = steps[0].in_place + steps[1].in_place + steps[2].in_place + steps[3].in_place;
    if (count % PENCIL_CYCLE_STEPS == 0)
        return json_boolean(count);
    return json_pack("[bbbb]", steps[0].in_place, steps[1].in_place, steps[2].in_place,
                     steps[3].in_place);
}

static json_t *transposes_json(const pencil_transpose_step steps[PENCIL_CYCLE_STEPS]) {
    static const char *const KEYS[] = {"transpose_op_weights", "transpose_input_halo_extents",
                                       "transpose_output_halo_extents", "transpose_input_padding",
                                       "transpose_output_padding"};
    json_t *options = json_object();
    for (int key = 0; key < COUNT_OF(KEYS); key++)
        json_object_set_new(options, KEYS[key], json_array());
    for (const pencil_transpose_step *step = steps; step < steps + PENCIL_CYCLE_STEPS; step++) {
        json_t *values[] = {json_real(step->weight), triple_json(step->input_halo),
                            triple_json(step->output_halo), triple_json(step->input_padding),
                            triple_json(step->output_padding)};
        for (int key = 0; key < COUNT_OF(KEYS); key++)
            json_array_append_new(json_object_get(options, KEYS[key]), values[key]);
    }
    return options;
}

/* Whether `halo` and `padding` say all that there is to say of the transposes. */
static bool has_plain_transposes(const pencil_workload *workload) {
    for (int i = 0; i < PENCIL_CYCLE_STEPS; i++) {
        const pencil_transpose_step *step = &workload->transposes[i];
        if (step->weight != 1 || !same_triple(step->input_halo, workload->halo) ||
            !same_triple(step->output_halo, workload->halo) ||
            !same_triple(step->input_padding, workload->halo_padding) ||
            !same_triple(step->output_padding, workload->halo_padding))
            return false;
    }
    return true;
}

json_t *workload_json(const pencil_workload *workload) {
    const pencil_grid_settings *grid = &workload->grid;
    const char *backend = workload->kind == PENCIL_WORKLOAD_HALO
                              ? HALO_BACKEND_NAMES[grid->halo_backend]
                              : TRANSPOSE_BACKEND_NAMES[grid->transpose_backend];
    json_t *settings = grid_settings_json(grid);
    json_object_update_new(
        settings,
        json_pack("{so ss ss ss so so so ss so si si}", "axis_contiguous",
                  axis_contiguous_json(grid), "dtype", dtype_name(workload->dtype).text, "workload",
                  WORKLOAD_NAMES[workload->kind], "backend", backend, "halo",
                  triple_json(workload->halo), "padding", triple_json(workload->halo_padding),
                  "periodic", flags_json(workload->periodic), "halo_axis",
                  AXIS_NAMES[workload->halo_axis], "in_place", in_place_json(workload), "warmup",
                  workload->warmup, "trials", workload->trials));
    if (!has_plain_transposes(workload))
        json_object_update_new(settings, transposes_json(workload->transposes));
    return settings;
}

static json_t *step_json(const pencil_step_timing *step) {
    return json_pack("{ss s{so so so so so} so si so}", "name", step->name, "ms", "min",
                     measure_json(step->min_ms), "median", measure_json(step->median_ms), "mean",
                     measure_json(step->mean_ms), "max", measure_json(step->max_ms), "std",
                     measure_json(step->std_ms), "gb_per_s", measure_json(step->gb_per_s),
                     "slowest_rank", step->slowest_rank, "weight", measure_json(step->weight));
}

json_t *case_json(const pencil_case *timed) {
    json_t *entry = workload_json(&timed->workload), *steps = json_array();
    for (int i = 0; i < timed->step_count; i++)
        json_array_append_new(steps, step_json(&timed->steps[i]));
    json_object_update_new(
        entry, json_pack("{ss so so so so so sb si}", "backend", timed->backend, "steps", steps,
                         "cycle_ms", measure_json(timed->cycle_ms), "cost_ms",
                         measure_json(timed->cost_ms), "copy_ms", measure_json(timed->copy_ms),
                         "copy_fraction", measure_json(timed->copy_fraction), "verified",
                         timed->verified, "ranks_per_device", timed->ranks_per_device));
    return entry;
}

static const char *const COLUMNS[] = {
    "workload", "gdims",      "pdims",      "dtype",         "backend",  "mem_order",
    "cycle_ms", "cost_ms",    "copy_ms",    "copy_fraction", "verified", "ranks_per_device",
    "halo",     "padding",    "periodic",   "halo_axis",     "in_place", "warmup",
    "trials",   "gdims_dist", "rank_order", "remainder"};

/* Each has a column for its median, which is empty in cases without that step. */
static const char *const STEP_COLUMNS[] = {"xy", "yz", "zy", "yx", "forward", "inverse"};

static void print_scalar(FILE *out, const json_t *value) {
    if (json_is_string(value))
        fputs(json_string_value(value), out);
    else if (json_is_real(value))
        fprintf(out, "%.9g", json_real_value(value));
    else if (value)
        json_dumpf(value, out, JSON_ENCODE_ANY);
}

void print_cell(FILE *out, const json_t *value) {
    if (!json_is_array(value))
        print_scalar(out, value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (i > 0)
            fputc(json_is_number(json_array_get(value, i)) ? 'x' : ' ', out);
        print_scalar(out, json_array_get(value, i));
    }
}

static const json_t *step_median(const json_t *timed, const char *name) {
    const json_t *steps = json_object_get(timed, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        const char *step_name = json_string_value(json_object_get(step, "name"));
        if (step_name && strcasecmp(step_name, name) == 0)
            return json_object_get(json_object_get(step, "ms"), "median");
    }
    return NULL;
}

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

/* The cycle's bandwidth, and its standard deviation if the steps vary independently. */
static void print_whole_cycle(FILE *out, const json_t *timed) {
    const json_t *steps = json_object_get(timed, "steps");
    double megabytes = 0, deviation = 0;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i), *ms = json_object_get(step, "ms");
        megabytes += number_at(step, "gb_per_s") * number_at(ms, "median");
        deviation = hypot(deviation, number_at(ms, "std"));
    }
    fprintf(out, "%.9g,%.9g", megabytes / number_at(timed, "cycle_ms"), deviation);
}

/* Without a case, the heading. */
static void print_row(FILE *out, const json_t *timed, bool has_baseline) {
    for (int i = 0; i < COUNT_OF(COLUMNS); i++) {
        if (timed)
            print_cell(out, json_object_get(timed, COLUMNS[i]));
        else
            fputs(COLUMNS[i], out);
        fputc(',', out);
    }
    for (int i = 0; i < COUNT_OF(STEP_COLUMNS); i++) {
        if (timed)
            print_cell(out, step_median(timed, STEP_COLUMNS[i]));
        else
            fprintf(out, "%s_ms", STEP_COLUMNS[i]);
        fputc(',', out);
    }
    if (timed)
        print_whole_cycle(out, timed);
    else
        fputs("gb_per_s,cycle_std_ms", out);
    if (has_baseline) {
        fputs(timed ? "," : ",speedup", out);
        print_cell(out, json_object_get(timed, "speedup"));
    }
    fputc('\n', out);
}

void print_cases_csv(FILE *out, const json_t *result) {
    const json_t *cases = json_object_get(result, "cases");
    bool has_baseline = json_object_get(result, "verdict");
    print_row(out, NULL, has_baseline);
    for (size_t i = 0; i < json_array_size(cases); i++)
        print_row(out, json_array_get(cases, i), has_baseline);
}
