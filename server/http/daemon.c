#include "http/daemon.h"

#include "base/failure.h"
#include "base/files.h"
#include "http/lifecycle.h"

#include <stdlib.h>
#include <string.h>

/* It is cleared for every request, so more would slow the small ones. */
#define CONNECTION_MEMORY_BYTES ((size_t)256 << 10)

/* A decoded NUL or slash would make a name mean another, so such a text stays as it is. */
static size_t unescape(void *user, struct MHD_Connection *connection, char *text) {
    (void)user;
    (void)connection;
    return strstr(text, "%00") || strcasestr(text, "%2f") ? strlen(text) : MHD_http_unescape(text);
}

static void note_connection(void *connections, struct MHD_Connection *connection, void **place,
                            enum MHD_ConnectionNotificationCode event) {
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *place = connections_add(
            connections,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        connections_remove(connections, *place);
}

static pencil_status read_credentials(Daemon *daemon, const Options *options) {
    if (MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return FAIL(PENCIL_INVALID, "--tls-cert: this libmicrohttpd was built without TLS");
    TRY(file_read("--tls-cert", options->tls_cert, &daemon->certificate));
    return file_read("--tls-key", options->tls_key, &daemon->key);
}

pencil_status daemon_start(Daemon *daemon, Site *site, int listening_socket) {
    const Options *options = site->options;
    bool tls = options->tls_cert != NULL;
    if (tls)
        TRY(read_credentials(daemon, options));
    struct MHD_OptionItem credentials[] = {{MHD_OPTION_HTTPS_MEM_CERT, 0, daemon->certificate},
                                           {MHD_OPTION_HTTPS_MEM_KEY, 0, daemon->key},
                                           {MHD_OPTION_END, 0, NULL}};
    connections_init(&site->connections, options->idle_timeout);
    /* The acceptor keeps to the real limit and deadlines. Without MHD_USE_ERROR_LOG the library
       prints nothing, so it cannot wait for a reader either. */
    daemon->daemon =
        MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                             MHD_USE_ITC | MHD_USE_NO_LISTEN_SOCKET | (tls ? MHD_USE_TLS : 0),
                         0, NULL, NULL, lifecycle_step, site,                               //
                         MHD_OPTION_NOTIFY_CONNECTION, note_connection, &site->connections, //
                         MHD_OPTION_NOTIFY_COMPLETED, lifecycle_end, site,                  //
                         MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,                      //
                         MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_CONNECTIONS,                 //
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY_BYTES,       //
                         MHD_OPTION_ARRAY, tls ? credentials : &credentials[2], MHD_OPTION_END);
    if (daemon->daemon)
        return acceptor_start(&daemon->acceptor, daemon->daemon, &site->connections,
                              listening_socket);
    if (tls)
        return FAIL(PENCIL_INVALID,
                    "cannot serve HTTPS; --tls-cert must be a PEM certificate, and --tls-key its "
                    "PEM key without a passphrase");
    return FAIL(PENCIL_SYSTEM_ERROR, "cannot start the HTTP server: %m");
}

void daemon_stop(Daemon *daemon) {
    acceptor_stop(&daemon->acceptor);
    if (daemon->daemon)
        MHD_stop_daemon(daemon->daemon);
    free(daemon->certificate);
    free(daemon->key);
    *daemon = (Daemon){0};
}
