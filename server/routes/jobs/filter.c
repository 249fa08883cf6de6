#include "routes/jobs/filter.h"

#include "operations/operation.h"

#include <string.h>
#include <time.h>

#define MICROSECONDS INT64_C(1000000)
#define CLOCK_SKEW_MICROSECONDS (60 * MICROSECONDS)
#define MOMENTS "a job's id, a date such as 2026-01-31, a time such as 2026-01-31T18:00:00Z, or now"

/* Z or an offset. A query turns the plus of +01:00 into a space. */
static bool parse_zone(const char *text, long *seconds_east) {
    char zone[8];
    if (snprintf(zone, sizeof zone, "%s", text) >= (int)sizeof zone)
        return false;
    if (zone[0] == ' ')
        zone[0] = '+';
    struct tm parts = {0};
    const char *end = strptime(zone, "%z", &parts);
    *seconds_east = parts.tm_gmtoff;
    return end && *end == '\0';
}

/* "now", a date, which begins at midnight UTC, or a time of RFC 3339. */
static bool parse_time(const char *text, int64_t *microseconds) {
    *microseconds = calendar_microseconds();
    if (strcmp(text, "now") == 0)
        return true;
    struct tm parts = {0};
    const char *rest = strspn(text, "0123456789") == 4 ? strptime(text, "%F", &parts) : NULL;
    int64_t fraction = 0;
    long seconds_east = 0;
    if (rest && *rest && (rest = strptime(rest, "T%T", &parts))) {
        int64_t worth = MICROSECONDS / 10;
        if (*rest == '.')
            for (rest++; *rest >= '0' && *rest <= '9'; rest++, worth /= 10)
                fraction += (*rest - '0') * worth;
        if (!parse_zone(rest, &seconds_east))
            return false;
    }
    int day = parts.tm_mday; /* timegm() makes March of 30 February */
    *microseconds = (timegm(&parts) - seconds_east) * MICROSECONDS + fraction;
    return rest && parts.tm_mday == day;
}

static void read_op_and_state(Reader *reader, Filter *filter) {
    const char *operations[MAX_OPERATIONS + 1] = {NULL};
    for (int i = 0; i < MAX_OPERATIONS && OPERATIONS[i]; i++)
        operations[i] = OPERATIONS[i]->name;
    *filter = (Filter){0};
    int choice;
    if (read_key(reader, "op", CHOICE(operations), &choice))
        filter->terms.op = operations[choice];
    if (read_key(reader, "state", CHOICE(JOB_STATE_NAMES), &choice))
        filter->terms.state = JOB_STATE_NAMES[choice];
}

/* Ids begin with their time, so that of service 0 sorts before every later job's. */
static void set_before_time(Filter *filter, int64_t microseconds) {
    JobId first = job_id(min64(max64(microseconds, 0), LATEST_JOB_TIME), 0);
    snprintf(filter->before.text, sizeof filter->before.text, "%s", first.text);
    filter->terms.before = filter->before.text;
}

void read_filter(Reader *reader, Filter *filter) {
    read_op_and_state(reader, filter);
    const char *before = json_string_value(json_object_get(reader->object, "before"));
    int64_t microseconds;
    if (before && parse_time(before, &microseconds)) {
        read_any(reader, "before");
        set_before_time(filter, microseconds);
    } else if (read_key(reader, "before", NAME, &filter->before)) {
        filter->terms.before = filter->before.text;
    }
}

static pencil_status parse_past(const char *before, Filter *filter) {
    int64_t microseconds;
    bool is_id = job_id_parse(before, &microseconds);
    if (!is_id && !parse_time(before, &microseconds))
        return FAIL_PARAM("before", "before is \"%.64s\"; give " MOMENTS, before);
    if (microseconds > calendar_microseconds() + CLOCK_SKEW_MICROSECONDS)
        return FAIL_PARAM("before",
                          "before is \"%.64s\", which is still to come, for it is %s; to delete "
                          "every job that has ended, give now",
                          before, timestamp(calendar_microseconds()).text);
    set_before_time(filter, microseconds);
    if (is_id)
        snprintf(filter->before.text, sizeof filter->before.text, "%s", before);
    return PENCIL_OK;
}

void read_deletion_filter(Reader *reader, Filter *filter) {
    read_op_and_state(reader, filter);
    if (read_key(reader, "id", NAME, &filter->id))
        filter->terms.id = filter->id.text;
    const char *before = json_string_value(read_any(reader, "before"));
    if (reader->status == PENCIL_OK && before)
        reader->status = parse_past(before, filter);
    else if (reader->status == PENCIL_OK && !filter->terms.id)
        reader->status = REFUSE(MISSING_KEY, "before",
                                "before is missing; give " MOMENTS ", or give one job's id as id");
}
