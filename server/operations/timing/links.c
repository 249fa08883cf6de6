#include "operations/timing/links.h"

#include "operations/timing/cases.h"
#include "request/document.h"

#include <stdlib.h>
#include <string.h>

static json_t *link_json(const ClusterFacts *cluster, const pencil_link *link) {
    json_t *to_host = foreign_text_json(cluster->workers[link->to].host);
    json_t *entry =
        link->from == link->to
            ? json_pack("{si so}", "rank", link->to, "host", to_host)
            : json_pack("{si si so so ss}", "from", link->from, "to", link->to, "from_host",
                        foreign_text_json(cluster->workers[link->from].host), "to_host", to_host,
                        "backend", link->backend);
    json_object_update_new(entry,
                           json_pack("{so so so sb}", "gb_per_s", measure_json(link->gb_per_s),
                                     "usual_gb_per_s", measure_json(link->usual_gb_per_s), "spread",
                                     measure_json(link->spread), "slow", link->is_slow));
    return entry;
}

static void report_links(Run *run, const pencil_link *links, int count) {
    run_report(run, json_pack("{s[] s[] s[] s{s[] s[]}}", "cases", "links", "ranks", "slow",
                              "links", "ranks"));
    for (const pencil_link *link = links; link < links + count; link++) {
        const char *list = link->from == link->to ? "ranks" : "links";
        json_t *entry = link_json(run->dispatcher->cluster, link);
        if (link->is_slow)
            json_array_append(json_object_get(json_object_get(run->result, "slow"), list), entry);
        json_array_append_new(json_object_get(run->result, list), entry);
    }
}

pencil_status run_links(Run *run, const pencil_link_options *options) {
    size_t room = (size_t)run->dispatcher->cluster->ranks * PENCIL_MAX_LINKS_PER_RANK;
    FREED pencil_link *links = calloc(room, sizeof *links);
    MeasuredLinks measured = {.links = links};
    if (!links)
        return FAIL_ALLOCATION("the result");
    Command command = {.kind = COMMAND_LINKS, .payload = PAYLOAD(*options)};
    CommandResult result = {.observer = {.user = run, .on_progress = observe_progress},
                            .values = &measured};
    TRY(dispatch(run->dispatcher, &command, &result));
    report_links(run, links, measured.count);
    return PENCIL_OK;
}

/* A host's name is not the service's own word, so it is quoted, and kept from being a formula. */
static void print_host(FILE *out, const char *name) {
    fputs(name[0] && strchr("=+-@\t\r", name[0]) ? "\"'" : "\"", out);
    for (; *name; name++)
        fprintf(out, *name == '"' ? "\"%c" : "%c", *name);
    fputc('"', out);
}

/* A column's key in a link, and in a rank if that is another. The last needs a baseline. */
static const char *const COLUMNS[][2] = {{"from", "rank"},    {"to", "rank"}, {"from_host", "host"},
                                         {"to_host", "host"}, {"backend"},    {"gb_per_s"},
                                         {"usual_gb_per_s"},  {"spread"},     {"slow"},
                                         {"speedup"}};

static void print_rows(FILE *out, const json_t *entries, int columns) {
    for (size_t row = 0; row < json_array_size(entries); row++)
        for (int i = 0; i < columns; i++) {
            const json_t *entry = json_array_get(entries, row);
            const json_t *cell = json_object_get(entry, COLUMNS[i][0]);
            if (!cell && COLUMNS[i][1])
                cell = json_object_get(entry, COLUMNS[i][1]);
            if (json_is_string(cell) && strstr(COLUMNS[i][0], "host"))
                print_host(out, json_string_value(cell));
            else
                print_cell(out, cell);
            fputc(i + 1 < columns ? ',' : '\n', out);
        }
}

void print_links_csv(FILE *out, const json_t *result) {
    int columns = COUNT_OF(COLUMNS) - !json_object_get(result, "verdict");
    for (int i = 0; i < columns; i++)
        fprintf(out, "%s%c", COLUMNS[i][0], i + 1 < columns ? ',' : '\n');
    print_rows(out, json_object_get(result, "links"), columns);
    print_rows(out, json_object_get(result, "ranks"), columns);
}
