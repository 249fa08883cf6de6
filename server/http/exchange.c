#include "http/exchange.h"

#include "base/metrics.h"
#include "http/backlog.h"
#include "request/document.h"

#include <math.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { ARRAY_BLOCK_BYTES = 512 << 10, EVENT_BLOCK_BYTES = 16 << 10 };

const char *exchange_header(const Exchange *exchange, const char *name) {
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

static double entry_quality(const char *entry, size_t length) {
    const char *quality = memmem(entry, length, "q=", 2);
    return quality ? strtod(quality + 2, NULL) : 1;
}

/* 0 for an item that is not in the list. */
static double listed_quality(const char *list, const char *item) {
    for (size_t length; list && *list; list += length) {
        list += strspn(list, ", \t");
        length = strcspn(list, ",");
        if (strcspn(list, ",; \t") == strlen(item) && strncasecmp(list, item, strlen(item)) == 0)
            return entry_quality(list, length);
    }
    return 0;
}

bool exchange_prefers(const Exchange *exchange, const char *preference) {
    return listed_quality(exchange_header(exchange, "Prefer"), preference) > 0;
}

double exchange_preferred_wait(const Exchange *exchange) {
    const char *list = exchange_header(exchange, "Prefer"),
               *wait = list ? strcasestr(list, "wait=") : NULL;
    return wait ? fmax(0, strtod(wait + strlen("wait="), NULL)) : 0;
}

bool exchange_accepts(const Exchange *exchange, const char *type) {
    const char *list = exchange_header(exchange, "Accept");
    double quality = listed_quality(list, type);
    return quality > 0 && quality >= listed_quality(list, JSON_TYPE);
}

Reader exchange_query(const Exchange *exchange) {
    return (Reader){.object = exchange->query, .is_query = true};
}

void exchange_reset_timeout(const Exchange *exchange) {
    /* libmicrohttpd restarts the clock only when a time-out replaces none. */
    MHD_set_connection_option(exchange->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    MHD_set_connection_option(exchange->connection, MHD_CONNECTION_OPTION_TIMEOUT,
                              (unsigned)ceil(exchange->site->options->idle_timeout));
}

void reply_header(Exchange *exchange, const char *name, const char *value) {
    if (exchange->response)
        MHD_add_response_header(exchange->response, name, value);
}

static pencil_status set_reply(Exchange *exchange, int status, const char *type, int64_t length,
                               struct MHD_Response *response) {
    if (exchange->response)
        MHD_destroy_response(exchange->response);
    exchange->response = response;
    exchange->status = status;
    exchange->reply_length = length;
    if (!response)
        return FAIL_ALLOCATION("the reply");
    if (type)
        reply_header(exchange, "Content-Type", type);
    reply_header(exchange, "Cache-Control", "no-store");
    reply_header(exchange, "X-Content-Type-Options", "nosniff");
    reply_header(exchange, "X-Request-Id", exchange->id);
    if (status == MHD_HTTP_UNAUTHORIZED)
        reply_header(exchange, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        reply_header(exchange, "Retry-After", "1");
    return PENCIL_OK;
}

static pencil_status reply_bytes(Exchange *exchange, int status, const char *type, char *bytes,
                                 size_t length) {
    pencil_status admitted = backlog_add((int64_t)length);
    if (admitted != PENCIL_OK) {
        free(bytes);
        return admitted;
    }
    backlog_remove(exchange->backlog);
    exchange->backlog = (int64_t)length;
    struct MHD_Response *response =
        bytes ? MHD_create_response_from_buffer_with_free_callback(length, bytes, free) : NULL;
    if (!response)
        free(bytes);
    return set_reply(exchange, status, type, (int64_t)length, response);
}

pencil_status reply_printed(Exchange *exchange, int status, const char *type, Printer print,
                            const void *subject) {
    char *text;
    TRY(text_print(print, subject, &text));
    return reply_bytes(exchange, status, type, text, strlen(text));
}

pencil_status reply_json_text(Exchange *exchange, int status, const char *type, char *text) {
    size_t length = text ? strlen(text) : 0;
    if (text)
        text[length++] = '\n';
    return reply_bytes(exchange, status, type, text, length);
}

pencil_status reply_json(Exchange *exchange, int status, json_t *value) {
    return reply_json_text(exchange, status, JSON_TYPE, document_finish(value));
}

pencil_status reply_constant(Exchange *exchange, int status, const char *type, const char *bytes,
                             size_t length) {
    return set_reply(
        exchange, status, type, (int64_t)length,
        MHD_create_response_from_buffer(length, (void *)bytes, MHD_RESPMEM_PERSISTENT));
}

static ssize_t read_source(void *user, uint64_t position, char *bytes, size_t room) {
    Exchange *exchange = user;
    int64_t wanted = (int64_t)room, length = 0;
    if (exchange->reply_length != UNKNOWN_BODY_LENGTH)
        wanted = min64(wanted, exchange->reply_length - (int64_t)position);
    pencil_status status = exchange->source.read(exchange->source.state, bytes, wanted, &length);
    exchange_reset_timeout(exchange);
    if (status != PENCIL_OK) {
        exchange->failure = *pencil_last_error();
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    exchange->sent += length;
    metrics_count_bytes(BYTES_SENT, length);
    return length > 0 ? length : MHD_CONTENT_READER_END_OF_STREAM;
}

pencil_status reply_source(Exchange *exchange, int status, const char *type, int64_t length,
                           BodySource source) {
    exchange->source = source;
    bool is_known = length != UNKNOWN_BODY_LENGTH;
    int64_t block = is_known ? min64(length + 1, ARRAY_BLOCK_BYTES) : EVENT_BLOCK_BYTES;
    return set_reply(
        exchange, status, type, length,
        MHD_create_response_from_callback(is_known ? (uint64_t)length : MHD_SIZE_UNKNOWN,
                                          (size_t)block, read_source, exchange, NULL));
}

pencil_status reply_parts(Exchange *exchange, int status, const char *type,
                          const struct iovec *parts, int count, BodySource keeper) {
    exchange->source = keeper;
    struct MHD_IoVec *vector = calloc((size_t)count, sizeof *vector);
    int64_t length = 0;
    for (int i = 0; vector && i < count; i++) {
        vector[i] = (struct MHD_IoVec){parts[i].iov_base, parts[i].iov_len};
        length += (int64_t)parts[i].iov_len;
    }
    struct MHD_Response *response =
        vector ? MHD_create_response_from_iovec(vector, (unsigned)count, NULL, NULL) : NULL;
    free(vector);
    return set_reply(exchange, status, type, length, response);
}

void reply_problem(Exchange *exchange, const pencil_error *error) {
    exchange->failure = *error;
    reply_json_text(exchange, problem_http_status(error->status), PROBLEM_TYPE,
                    document_finish(problem_json(error)));
}

static enum MHD_Result print_header(void *out, enum MHD_ValueKind kind, const char *name,
                                    const char *value) {
    (void)kind;
    fprintf(out, "%s: %s\r\n", name, value);
    return MHD_YES;
}

typedef struct {
    const Exchange *exchange;
    char *body;
} LastReply;

static pencil_status print_last_reply(FILE *out, const void *subject) {
    const LastReply *reply = subject;
    unsigned status = (unsigned)reply->exchange->status;
    char date[32];
    strftime(date, sizeof date, "%a, %d %b %Y %T GMT",
             gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    fprintf(out, "HTTP/1.1 %u %s\r\nDate: %s\r\nConnection: close\r\n", status,
            MHD_get_reason_phrase_for(status), date);
    MHD_get_response_headers(reply->exchange->response, print_header, out);
    fprintf(out, "Content-Length: %zu\r\n\r\n%s\n", strlen(reply->body) + 1, reply->body);
    return PENCIL_OK;
}

/* libmicrohttpd queues no reply in the middle of a body. It writes nothing then either, so the
   socket is free for one, unless it carries TLS. */
bool send_problem_mid_body(Exchange *exchange) {
    if (exchange->site->options->tls_cert || !exchange->response)
        return false;
    FREED char *body = document_finish(problem_json(&exchange->failure));
    char *text;
    if (!body || text_print(print_last_reply, &(LastReply){exchange, body}, &text) != PENCIL_OK)
        return false;
    bool is_sent = send(exchange->socket, text, strlen(text), MSG_NOSIGNAL) > 0;
    free(text);
    return is_sent;
}
