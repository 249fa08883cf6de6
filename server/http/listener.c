#include "http/listener.h"

#include "base/failure.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define UNIX_PREFIX "unix:"

static pencil_status fail_listening(const char *address) {
    return FAIL(PENCIL_SYSTEM_ERROR, "cannot listen on %s: %m%s", address,
                errno == EADDRINUSE ? "; give another with --listen, where port 0 takes a free one"
                                    : "");
}

/* Whether a service that was killed has left its socket behind. */
static bool is_abandoned(const struct sockaddr_un *address) {
    struct stat existing;
    if (lstat(address->sun_path, &existing) != 0 || !S_ISSOCK(existing.st_mode))
        return false;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return false;
    bool refused = connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
                   errno == ECONNREFUSED;
    close(probe);
    return refused;
}

static pencil_status bind_unix(Listener *listener, const char *address) {
    const char *path = address + strlen(UNIX_PREFIX);
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    if (path[0] == '\0' || strlen(path) >= sizeof local.sun_path)
        return FAIL(PENCIL_INVALID, "--listen: a Unix socket's path has 1 to %zu bytes",
                    sizeof local.sun_path - 1);
    memcpy(local.sun_path, path, strlen(path) + 1);
    if (is_abandoned(&local))
        unlink(path);
    listener->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener->socket < 0 ||
        bind(listener->socket, (struct sockaddr *)&local, sizeof local) != 0)
        return fail_listening(address);
    listener->unix_path = path;
    listener->is_local = true;
    snprintf(listener->url, sizeof listener->url, "%s", address);
    /* Nobody can connect before listen(), so there is no moment with a looser mode. */
    return chmod(path, 0600) == 0 ? PENCIL_OK : fail_listening(address);
}

static bool is_port(const char *text) {
    size_t length = strlen(text);
    return length > 0 && strspn(text, "0123456789") == length && strtol(text, NULL, 10) <= 65535;
}

static pencil_status resolve(Listener *listener, const char *address, struct addrinfo **found) {
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || !is_port(colon + 1))
        return FAIL(PENCIL_INVALID,
                    "--listen is \"%s\"; give HOST:PORT, such as 127.0.0.1:8080, or unix:PATH",
                    address);
    int brackets = address[0] == '[' && colon[-1] == ']';
    snprintf(listener->host, sizeof listener->host, "%.*s", (int)(colon - address) - 2 * brackets,
             address + brackets);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int code = getaddrinfo(listener->host, colon + 1, &hints, found);
    if (code != 0)
        return FAIL(PENCIL_INVALID, "cannot listen on %s: %s", address, gai_strerror(code));
    return PENCIL_OK;
}

static pencil_status describe_inet(Listener *listener, const char *address, bool tls) {
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    char numeric[NI_MAXHOST];
    if (getsockname(listener->socket, (struct sockaddr *)&bound, &length) != 0 ||
        getnameinfo((struct sockaddr *)&bound, length, numeric, sizeof numeric, listener->port,
                    sizeof listener->port, NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return fail_listening(address);
    listener->is_local = strncmp(numeric, "127.", 4) == 0 || strcmp(numeric, "::1") == 0;
    if (strcmp(numeric, "0.0.0.0") == 0 || strcmp(numeric, "::") == 0)
        gethostname(listener->host, sizeof listener->host);
    bool is_ipv6 = strchr(listener->host, ':');
    snprintf(listener->url, sizeof listener->url, "%s://%s%s%s:%s", tls ? "https" : "http",
             is_ipv6 ? "[" : "", listener->host, is_ipv6 ? "]" : "", listener->port);
    return PENCIL_OK;
}

static pencil_status bind_inet(Listener *listener, const char *address, bool tls) {
    struct addrinfo *found;
    TRY(resolve(listener, address, &found));
    listener->socket = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool bound =
        listener->socket >= 0 &&
        setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener->socket, found->ai_addr, found->ai_addrlen) == 0;
    pencil_status status = bound ? describe_inet(listener, address, tls) : fail_listening(address);
    freeaddrinfo(found);
    return status;
}

pencil_status listener_open(Listener *listener, const char *address, bool tls) {
    *listener = (Listener){.socket = -1};
    bool is_unix = strncmp(address, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0;
    TRY(is_unix ? bind_unix(listener, address) : bind_inet(listener, address, tls));
    return listen(listener->socket, SOMAXCONN) == 0 ? PENCIL_OK : fail_listening(address);
}

void listener_unlink(const Listener *listener) {
    if (listener->unix_path)
        unlink(listener->unix_path);
}
