#include "http/lifecycle.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/reserve.h"
#include "http/backlog.h"
#include "http/router.h"
#include "request/parsing.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

/* Many clients send all of a body before they read, so after a refusal in the middle of one the
   rest is read and dropped. Beyond these many bytes the connection is closed instead. */
#define MOST_DISCARDED_OF_ARRAY ((int64_t)64 << 30)
#define MOST_DISCARDED_OF_JSON ((int64_t)256 << 20)

#define LINGER_SECONDS 10.0
enum { LINGER_SILENCE_MS = 500 };

static Connection *place_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static Exchange *begin(Site *site, struct MHD_Connection *connection, const char *method,
                       const char *path) {
    reserve_refill();
    Exchange *exchange = calloc(1, sizeof *exchange);
    if (!exchange)
        return NULL;
    exchange->site = site;
    exchange->service = site->service;
    exchange->place = place_of(connection);
    exchange->connection = connection;
    exchange->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    exchange->started_at = clock_seconds();
    snprintf(exchange->id, sizeof exchange->id, "%08" PRIx32 "-%" PRId64, site->id,
             ++site->requests_begun);
    snprintf(exchange->method, sizeof exchange->method, "%s", method);
    snprintf(exchange->path, sizeof exchange->path, "%s", path);
    const char *length = exchange_header(exchange, "Content-Length");
    if (exchange_header(exchange, "Transfer-Encoding"))
        exchange->announced_length = UNKNOWN_BODY_LENGTH;
    else if (length)
        exchange->announced_length = max64(0, strtoll(length, NULL, 10));
    site->requests_open++;
    return exchange;
}

static enum MHD_Result add_parameter(void *user, enum MHD_ValueKind kind, const char *key,
                                     const char *value) {
    (void)kind;
    Exchange *exchange = user;
    pencil_status status = PENCIL_OK;
    if (json_object_get(exchange->query, key))
        status = REFUSE(REPEATED_KEY, key,
                        "the query parameter \"%.64s\" appears twice; give it once, with commas "
                        "between its values",
                        key);
    else if (key[0] && json_object_set_new_nocheck(exchange->query, key,
                                                   foreign_text_json(value ? value : "true")) != 0)
        status = FAIL_ALLOCATION("the query");
    exchange->failure.status = status;
    return status == PENCIL_OK ? MHD_YES : MHD_NO;
}

static pencil_status read_query(Exchange *exchange) {
    exchange->query = json_object();
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_parameter, exchange);
    TRY(exchange->failure.status);
    Reader none = exchange_query(exchange);
    return exchange->route->takes_query ? PENCIL_OK : reader_finish(&none);
}

static pencil_status check_json_length(int64_t length) {
    if (length <= MAX_JSON_BYTES)
        return PENCIL_OK;
    return REFUSE(BODY_TOO_LARGE, "",
                  "the body has more than the %d bytes that JSON may have; arrays go to PUT "
                  "/v1/fields/NAME/data",
                  MAX_JSON_BYTES);
}

/* Only the values that are certain to mean it: some clients give a character set as the encoding.
 */
static pencil_status check_body_is_bare(const Exchange *exchange) {
    static const char *const COMPRESSIONS[] = {"gzip", "x-gzip", "deflate", "br", "zstd", NULL};
    const char *encoding = exchange_header(exchange, "Content-Encoding");
    const char *type = exchange_header(exchange, "Content-Type");
    if (exchange->announced_length == 0)
        return PENCIL_OK;
    if (encoding && name_index(COMPRESSIONS, encoding) >= 0)
        return REFUSE(BODY_ENCODED, "Content-Encoding",
                      "the body is compressed with %s; send it as it is", encoding);
    if (type && strcasestr(type, "multipart/") && strcasestr(type, "boundary="))
        return REFUSE(BODY_ENCODED, "Content-Type",
                      "the body is a multipart form; send the bare bytes, with curl -T rather than "
                      "-F, or in Python with data= rather than files=");
    return PENCIL_OK;
}

/* A request that has the token is the owner's, and its connection is safe until it ends. */
static pencil_status recognize_owner(Exchange *exchange) {
    Site *site = exchange->site;
    TRY(access_check_token(site->access, exchange_header(exchange, "Authorization")));
    if (!connection_begin_work(&site->connections, exchange->place))
        return FAIL(PENCIL_CANCELLED, "the connection was closed before the request began");
    return PENCIL_OK;
}

/* A stranger learns nothing of the routes, so the token's refusal goes before the router's. */
static pencil_status admit(Exchange *exchange, const char *method, const char *path,
                           Phrase *allowed) {
    const Access *access = exchange->site->access;
    TRY(access_check_site(access, exchange_header(exchange, "Host"),
                          exchange_header(exchange, "Origin")));
    pencil_status routed = router_match(exchange, method, path, allowed);
    exchange->is_unlogged =
        routed == PENCIL_OK && exchange->route->is_polled && exchange_prefers(exchange, "unlogged");
    if (routed == PENCIL_OK && exchange->route->is_public) {
        /* With --no-auth anything passes for the token, and only other routes show the owner. */
        if (access->token[0])
            (void)recognize_owner(exchange);
        return check_json_length(exchange->announced_length);
    }
    TRY(recognize_owner(exchange));
    TRY(routed);
    TRY(read_query(exchange));
    TRY(check_body_is_bare(exchange));
    if (exchange->route->open_sink)
        return exchange->route->open_sink(exchange);
    return check_json_length(exchange->announced_length);
}

static void close_sink(Exchange *exchange) {
    if (exchange->sink.close)
        exchange->sink.close(exchange->sink.state);
    exchange->sink = (BodySink){0};
}

static void refuse(Exchange *exchange) {
    reply_problem(exchange, pencil_last_error());
    close_sink(exchange);
}

static void count_whole_reply(Exchange *exchange) {
    exchange->sent = exchange->reply_length;
    metrics_count_bytes(BYTES_SENT, exchange->sent);
}

/* Answering before the body's end costs the connection, which a short rest is not worth. */
static bool much_is_to_come(const Exchange *exchange) {
    return exchange->announced_length == UNKNOWN_BODY_LENGTH ||
           exchange->announced_length - exchange->received > MAX_JSON_BYTES;
}

static void refuse_mid_body(Exchange *exchange) {
    refuse(exchange);
    exchange->replied_mid_body = much_is_to_come(exchange) && send_problem_mid_body(exchange);
    if (exchange->replied_mid_body)
        count_whole_reply(exchange);
}

static enum MHD_Result send_reply(Exchange *exchange) {
    exchange_reset_timeout(exchange);
    if (!exchange->response || exchange->replied_mid_body)
        return MHD_NO;
    if (!exchange->source.read)
        count_whole_reply(exchange);
    if (connection_is_near_deadline(&exchange->site->connections, exchange->place))
        reply_header(exchange, "Connection", "close");
    return MHD_queue_response(exchange->connection, (unsigned)exchange->status, exchange->response);
}

static enum MHD_Result take_headers(Exchange *exchange, const char *method, const char *path) {
    Phrase allowed = {""};
    pencil_status status = admit(exchange, method, path, &allowed);
    exchange_reset_timeout(exchange);
    if (status == PENCIL_OK)
        return MHD_YES;
    refuse(exchange);
    if (status == (pencil_status)METHOD_NOT_ALLOWED)
        reply_header(exchange, "Allow", allowed.text);
    exchange->body_is_unread = much_is_to_come(exchange) || (exchange->announced_length > 0 &&
                                                             exchange_header(exchange, "Expect"));
    return exchange->body_is_unread ? send_reply(exchange) : MHD_YES;
}

static pencil_status store_body(Exchange *exchange, const char *bytes, int64_t length) {
    if (exchange->sink.write) {
        pencil_status status = exchange->sink.write(exchange->sink.state, bytes, length);
        exchange_reset_timeout(exchange);
        return status;
    }
    TRY(check_json_length(exchange->received));
    if (!exchange->route->takes_json)
        return PENCIL_OK;
    char *grown = realloc(exchange->text, (size_t)exchange->received);
    if (!grown)
        return FAIL_ALLOCATION("the request");
    memcpy(grown + exchange->received - length, bytes, (size_t)length);
    exchange->text = grown;
    return PENCIL_OK;
}

static enum MHD_Result take_body(Exchange *exchange, const char *bytes, int64_t length) {
    exchange->received += length;
    metrics_count_bytes(BYTES_RECEIVED, length);
    if (exchange->status == 0) {
        if (store_body(exchange, bytes, length) != PENCIL_OK)
            refuse_mid_body(exchange);
        return MHD_YES;
    }
    exchange->discarded += length;
    bool is_array = exchange->route && exchange->route->open_sink;
    int64_t most = is_array ? MOST_DISCARDED_OF_ARRAY : MOST_DISCARDED_OF_JSON;
    return exchange->discarded <= most ? MHD_YES : MHD_NO;
}

static pencil_status call_handler(Exchange *exchange) {
    if (exchange->route->takes_json)
        TRY(parse_object(exchange->text, (size_t)exchange->received, &exchange->body));
    return exchange->route->handle(exchange);
}

static enum MHD_Result refuse_without_exchange(struct MHD_Connection *connection) {
    static const char PROBLEM[] =
        "{\"title\":\"Not enough memory\",\"status\":507,\"detail\":\"rank 0 has no memory left "
        "for the request\",\"code\":\"out_of_memory\"}\n";
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(PROBLEM), (void *)PROBLEM, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", PROBLEM_TYPE);
    enum MHD_Result queued =
        MHD_queue_response(connection, MHD_HTTP_INSUFFICIENT_STORAGE, response);
    MHD_destroy_response(response);
    return queued;
}

enum MHD_Result lifecycle_step(void *site, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *bytes,
                               size_t *length, void **state) {
    (void)version;
    Exchange *exchange = *state;
    if (!exchange) {
        if (!place_of(connection))
            return MHD_NO;
        *state = exchange = begin(site, connection, method, path);
        return exchange ? take_headers(exchange, method, path)
                        : refuse_without_exchange(connection);
    }
    int64_t arrived = (int64_t)*length;
    *length = 0;
    if (arrived > 0)
        return take_body(exchange, bytes, arrived);
    if (exchange->status == 0 && call_handler(exchange) != PENCIL_OK)
        refuse(exchange);
    return send_reply(exchange);
}

/* Closing a socket with unread bytes resets it, and a client that sends its whole body before it
   reads would see that instead of the reply. So keep reading for as long as it keeps sending. */
static void linger(int socket) {
    char dropped[1 << 16];
    double deadline = clock_seconds() + LINGER_SECONDS;
    while (clock_seconds() < deadline &&
           poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, LINGER_SILENCE_MS) > 0 &&
           recv(socket, dropped, sizeof dropped, MSG_DONTWAIT) > 0)
        continue;
}

/* The query is left out, since people put tokens there by mistake. */
static void record(Exchange *exchange, bool completed) {
    const Route *route = exchange->route;
    double seconds = clock_seconds() - exchange->started_at;
    metrics_count_request(route ? route->method : "", route ? route->path : "", exchange->status,
                          seconds);
    if (exchange->is_unlogged && completed && exchange->failure.status == PENCIL_OK)
        return;
    for (char *space = exchange->path; (space = strchr(space, ' '));)
        *space = '+';
    Phrase outcome = {""};
    if (exchange->failure.status != PENCIL_OK)
        phrase_append(&outcome, " code=%s", problem_code(exchange->failure.status));
    if (!completed)
        phrase_append(&outcome, " cut_off=true");
    log_line("request=%s %s %s status=%d ms=%.3f in=%" PRId64 " out=%" PRId64 "%s", exchange->id,
             exchange->method, exchange->path, exchange->status, 1e3 * seconds, exchange->received,
             exchange->sent, outcome.text);
}

void lifecycle_end(void *site, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode how) {
    (void)connection;
    Exchange *exchange = *state;
    if (!exchange)
        return;
    close_sink(exchange);
    exchange->has_sent_all = how == MHD_REQUEST_TERMINATED_COMPLETED_OK;
    if (exchange->source.close)
        exchange->source.close(exchange->source.state);
    record(exchange, exchange->has_sent_all || exchange->replied_mid_body);
    ((Site *)site)->requests_open--;
    if (exchange->body_is_unread)
        linger(exchange->socket);
    connection_end_work(&exchange->site->connections, exchange->place);
    if (exchange->response)
        MHD_destroy_response(exchange->response);
    backlog_remove(exchange->backlog);
    json_decref(exchange->query);
    json_decref(exchange->body);
    free(exchange->text);
    free(exchange);
    *state = NULL;
}
