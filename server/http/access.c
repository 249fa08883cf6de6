#include "http/access.h"

#include "base/files.h"
#include "base/problem.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { RANDOM_TOKEN_BYTES = 24 };

static pencil_status make_token(Access *access) {
    unsigned char bytes[RANDOM_TOKEN_BYTES];
    if (getentropy(bytes, sizeof bytes) != 0)
        return FAIL(PENCIL_SYSTEM_ERROR, "cannot get random bytes for a token: %m");
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(access->token + 2 * i, 3, "%02x", bytes[i]);
    return PENCIL_OK;
}

static pencil_status read_token(Access *access, const char *path) {
    static const char SPACE[] = " \t\r\n";
    FREED char *text = NULL;
    TRY(file_read("--token-file", path, &text));
    const char *token = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    token += strspn(token, SPACE);
    size_t length = 0;
    while (isgraph((unsigned char)token[length]))
        length++;
    if (length == 0 || length > MAX_TOKEN_LENGTH || token[length + strspn(token + length, SPACE)])
        return FAIL(PENCIL_INVALID,
                    "--token-file: %s must hold one word of 1 to %d printable ASCII characters",
                    path, MAX_TOKEN_LENGTH);
    memcpy(access->token, token, length);
    return PENCIL_OK;
}

/* The host of HOST[:PORT], in lower case and without brackets. `port` is what follows it. */
static Phrase host_of(const char *authority, const char **port) {
    bool bracketed = authority[0] == '[';
    const char *name = authority + bracketed;
    size_t length = strcspn(name, bracketed ? "]" : ":");
    Phrase host = {""};
    for (size_t i = 0; i < length && i + 1 < sizeof host.text; i++)
        host.text[i] = (char)tolower((unsigned char)name[i]);
    *port = name + length + strspn(name + length, "]:");
    return host;
}

static void add_name(json_t *names, const char *name) {
    const char *port;
    bool is_bare_ipv6 = name[0] != '[' && strchr(name, ':') != strrchr(name, ':');
    json_object_set_new(names, is_bare_ipv6 ? name : host_of(name, &port).text, json_true());
}

static void add_addresses(json_t *names) {
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        char numeric[NI_MAXHOST];
        if (each->ifa_addr && getnameinfo(each->ifa_addr, sizeof(struct sockaddr_storage), numeric,
                                          sizeof numeric, NULL, 0, NI_NUMERICHOST) == 0)
            add_name(names, numeric);
    }
    freeifaddrs(interfaces);
}

static void add_own_names(json_t *names, const Listener *listener) {
    char node[NI_MAXHOST] = "";
    gethostname(node, sizeof node - 1);
    struct addrinfo *found;
    /* The look-up can be slow, and a local listener is not reached by that name. */
    if (!listener->is_local &&
        getaddrinfo(node, NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found) == 0) {
        add_name(names, found->ai_canonname);
        freeaddrinfo(found);
    }
    add_name(names, node);
    node[strcspn(node, ".")] = '\0';
    add_name(names, node);
    add_name(names, listener->unix_path ? "localhost" : listener->host);
    add_name(names, "localhost");
    add_name(names, "::1");
    add_addresses(names);
}

static void add_listed_names(json_t *names, const char *list) {
    for (size_t length; *list; list += length + strspn(list + length, ", ")) {
        length = strcspn(list, ", ");
        if (length > 0)
            add_name(names, phrase_of("%.*s", (int)length, list).text);
    }
}

pencil_status access_open(Access *access, const Options *options, const Listener *listener) {
    *access =
        (Access){.own_names = json_object(), .proxy_names = json_object(), .port = listener->port};
    if (options->no_auth && !listener->is_local)
        return FAIL(PENCIL_INVALID,
                    "--no-auth would open %s to the whole network; use a token, or listen on "
                    "loopback or a Unix socket",
                    options->listen);
    add_own_names(access->own_names, listener);
    for (int i = 0; i < options->allowed_hosts.count; i++)
        add_listed_names(access->proxy_names, options->allowed_hosts.items[i]);
    if (options->no_auth)
        return PENCIL_OK;
    return options->token_file ? read_token(access, options->token_file) : make_token(access);
}

void access_close(Access *access) {
    json_decref(access->own_names);
    json_decref(access->proxy_names);
}

static bool is_own(const Access *access, const char *host) {
    unsigned char address[4];
    return json_object_get(access->own_names, host) ||
           (inet_pton(AF_INET, host, address) == 1 && address[0] == 127);
}

/* A page on another port of this node is another party's, unless that is the port that the request
   itself was sent to, as through a tunnel. */
static bool is_trusted_origin(const Access *access, const char *host, const char *origin) {
    const char *separator = strstr(origin, "://"), *port;
    if (!separator)
        return false;
    const char *authority = separator + strlen("://");
    Phrase name = host_of(authority, &port);
    return (host && strcasecmp(authority, host) == 0) ||
           json_object_get(access->proxy_names, name.text) ||
           (is_own(access, name.text) && port[0] && strcmp(port, access->port) == 0);
}

pencil_status access_check_site(const Access *access, const char *host, const char *origin) {
    const char *port;
    Phrase name = host_of(host ? host : "localhost", &port);
    if (!is_own(access, name.text) && !json_object_get(access->proxy_names, name.text))
        return REFUSE(
            FOREIGN_HOST, "Host",
            "the Host \"%.100s\" is not this node; if it is a proxy's name, start pencild "
            "with --allow-host and that name",
            name.text);
    if (origin && !is_trusted_origin(access, host, origin))
        return REFUSE(FOREIGN_ORIGIN, "Origin",
                      "pages from \"%.100s\" may not use this service; if that is a proxy, start "
                      "pencild with --allow-host and its name",
                      origin);
    return PENCIL_OK;
}

/* Takes a time that depends on what was offered, and not on the token. */
static bool is_token(const Access *access, const char *offered) {

    size_t length = strlen(offered);
    while (length > 0 && isblank((unsigned char)offered[length - 1]))
        length--;
    if (length > MAX_TOKEN_LENGTH)
        return false;
    volatile unsigned char difference = (unsigned char)access->token[length];
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(offered[i] ^ access->token[i]);
    return difference == 0;
}

pencil_status access_check_token(const Access *access, const char *authorization) {
    static const char SCHEME[] = "Bearer ";
    if (!access->token[0])
        return PENCIL_OK;
    if (!authorization || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0)
        return REFUSE(UNAUTHORIZED, "",
                      "the request has no token; send the header \"Authorization: Bearer TOKEN\", "
                      "with the token from the connection file");
    const char *offered = authorization + strlen(SCHEME);
    if (!is_token(access, offered + strspn(offered, " ")))
        return REFUSE(UNAUTHORIZED, "",
                      "the token is not this service's; each start makes a new one unless "
                      "--token-file is given, so read the connection file again");
    return PENCIL_OK;
}
