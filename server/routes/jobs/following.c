#include "routes/jobs/following.h"

#include "routes/jobs/sending.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LOOK_SECONDS 0.25

/* Shorter than the time-outs of proxies. */
#define KEEP_ALIVE_SECONDS 10.0

/* False if there is no point in waiting longer. */
static bool look_around(Exchange *exchange, Job **job) {
    Service *service = exchange->service;
    Job *later;
    if (scheduler_find(&service->scheduler, (*job)->id.text, &later) == PENCIL_OK) {
        job_release(*job);
        *job = later;
    }
    bool is_foreign = (*job)->created == 0;
    return !peer_has_left(exchange->socket) &&
           !(is_foreign && service->dispatcher.inbox.phase != INBOX_OPEN);
}

void follow_until_ended(Exchange *exchange, Job **job, double seconds) {
    double deadline = clock_seconds() + seconds;
    while (clock_seconds() < deadline &&
           !job_wait(*job, fmin(deadline, clock_seconds() + LOOK_SECONDS)) &&
           look_around(exchange, job))
        continue;
}

typedef struct {
    Exchange *exchange;
    Job *job;
    bool is_sse, has_ended;
    double deadline; /* after it, the stream ends as soon as no event is ready */
    size_t cursor;
    long number, last_seen; /* events count from 1 */
    char *framed;
    Loan document; /* of the end event */
    struct Part {
        const char *text;
        int64_t length;
    } pending[3]; /* what is left of an event: its frame, and for the end the document and the rest
                   */
} Stream;

#define END_OPENING "{\"event\":\"end\",\"job\":"

/* The end event is left open, for the document to follow. */
static int frame_event(Stream *stream, const char *line, bool is_open) {
    if (!line)
        return asprintf(&stream->framed, "%s",
                        stream->is_sse ? ": keep-alive\n\n" : "{\"event\":\"keep_alive\"}\n");
    if (!stream->is_sse)
        return asprintf(&stream->framed, "%s%s", line, is_open ? "" : "\n");
    const char *kind = line + strlen("{\"event\":\"");
    return asprintf(&stream->framed, "id: %ld\nevent: %.*s\ndata: %s%s", stream->number,
                    (int)strcspn(kind, "\""), kind, line, is_open ? "" : "\n\n");
}

/* The next event that the client has not seen; NULL when a keep-alive is due or time is up, and
   for the end event, which gets the document. */
static pencil_status await_event(Stream *stream, char **line) {
    double due = clock_seconds() + KEEP_ALIVE_SECONDS;
    while (clock_seconds() < due) {
        double until = fmin(stream->deadline, clock_seconds() + LOOK_SECONDS);
        *line = job_next_event(stream->job, &stream->cursor, until, &stream->has_ended);
        stream->number += *line || stream->has_ended;
        if (stream->has_ended)
            return loan_open(stream->job, &stream->document);
        if (*line && stream->number > stream->last_seen)
            return PENCIL_OK;
        stream->has_ended = !*line && clock_seconds() >= stream->deadline;
        if (stream->has_ended)
            return PENCIL_OK;
        if (!*line && !look_around(stream->exchange, &stream->job))
            return FAIL(PENCIL_CANCELLED, "the stream was closed before the job ended");
        free(*line);
    }
    *line = NULL;
    return PENCIL_OK;
}

static pencil_status refill(Stream *stream) {
    char *line;
    TRY(await_event(stream, &line));
    const Loan *document = &stream->document;
    if (!line && stream->has_ended && !document->text)
        return PENCIL_OK;
    free(stream->framed);
    int length = frame_event(stream, document->text ? END_OPENING : line, document->text);
    free(line);
    if (length < 0) {
        stream->framed = NULL;
        return FAIL_ALLOCATION("an event");
    }
    stream->pending[0] = (struct Part){stream->framed, length};
    stream->pending[1] = (struct Part){document->text, document->length};
    stream->pending[2] = (struct Part){"}\n\n", document->text ? 2 + stream->is_sse : 0};
    return PENCIL_OK;
}

static pencil_status read_stream(void *state, char *bytes, int64_t room, int64_t *length) {
    Stream *stream = state;
    if (stream->pending[0].length == 0 && !stream->has_ended)
        TRY(refill(stream));
    *length = 0;
    for (struct Part *part = stream->pending; part < stream->pending + 3; part++) {
        int64_t taken = min64(room - *length, part->length);
        if (taken == 0)
            continue;
        memcpy(bytes + *length, part->text, (size_t)taken);
        *part = (struct Part){part->text + taken, part->length - taken};
        *length += taken;
    }
    return PENCIL_OK;
}

static void close_stream(void *state) {
    Stream *stream = state;
    job_release(stream->job);
    loan_close(&stream->document);
    free(stream->framed);
    free(stream);
}

pencil_status reply_events(Exchange *exchange, Job *job, double seconds) {
    const char *last_seen = exchange_header(exchange, "Last-Event-ID");
    if (last_seen && strspn(last_seen, "0123456789") != strlen(last_seen))
        return FAIL_PARAM("Last-Event-ID",
                          "Last-Event-ID is \"%.32s\"; give the id of an event, a whole number",
                          last_seen);
    Stream *stream = malloc(sizeof *stream);
    if (!stream)
        return FAIL_ALLOCATION("a stream");
    *stream = (Stream){.exchange = exchange,
                       .job = job_retain(job),
                       .is_sse = exchange_accepts(exchange, SSE_TYPE),
                       .deadline = clock_seconds() + seconds,
                       .last_seen = last_seen ? strtol(last_seen, NULL, 10) : 0};
    TRY(reply_source(exchange, 200, stream->is_sse ? SSE_TYPE : NDJSON_TYPE, UNKNOWN_BODY_LENGTH,
                     (BodySource){stream, read_stream, close_stream}));
    reply_header(exchange, "X-Accel-Buffering", "no"); /* or nginx holds the events back */
    return PENCIL_OK;
}
