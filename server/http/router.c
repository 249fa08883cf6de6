#include "http/router.h"

#include <string.h>

enum { MAX_SUGGESTIONS = 64 };

static bool is_choice(const Route *route, const char *word) {
    for (int i = 0; route->choice(i); i++)
        if (strcmp(route->choice(i), word) == 0)
            return true;
    return false;
}

static bool path_matches(const Route *route, const char *path,
                         char arguments[][PATH_ARGUMENT_BYTES]) {
    const char *pattern = route->path;
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        bool takes_rest = strcmp(pattern, "{path}") == 0;
        size_t length = strcspn(path, takes_rest ? "" : "/");
        snprintf(*arguments, PATH_ARGUMENT_BYTES, "%.*s", (int)length, path);
        if ((length == 0 && !takes_rest) || (route->choice && !is_choice(route, *arguments)))
            return false;
        arguments++;
        path += length;
        pattern = strchr(pattern, '}') + 1;
    }
    return *path == '\0';
}

static const char *last_segment(const char *path) {
    return strrchr(path, '/') + 1;
}

/* Looks for a slip in the word after /v1/, or for a missing /v1. */
static pencil_status refuse_path(const Route *routes, const char *path) {
    const char *words[MAX_SUGGESTIONS + 1] = {NULL};
    int count = 0;
    for (const Route *route = routes; route->method; route++)
        for (int i = 0; route->choice && route->choice(i) && count < MAX_SUGGESTIONS; i++)
            words[count++] = route->choice(i);
    for (const Route *route = routes; route->method && count < MAX_SUGGESTIONS; route++)
        if (strncmp(route->path, "/v1/", 4) == 0 && !strchr(route->path, '{'))
            words[count++] = last_segment(route->path);
    const char *rest = path + (strncmp(path, "/v1/", 4) == 0 ? 4 : strspn(path, "/"));
    size_t length = strcspn(rest, "/");
    const char *word = closest_word(phrase_of("%.*s", (int)length, rest).text, words);
    Phrase meant = phrase_of("/v1/%s%.100s", word ? word : "", rest + length);
    size_t end = strlen(meant.text) - 1;
    if (meant.text[end] == '/')
        meant.text[end] = '\0';
    if (word && strcmp(meant.text, path) != 0)
        return REFUSE(ROUTE_NOT_FOUND, "", "there is no route %.100s; did you mean %s?", path,
                      meant.text);
    return REFUSE(ROUTE_NOT_FOUND, "", "there is no route %.100s; /v1/openapi.yaml lists them all",
                  path);
}

pencil_status router_match(Exchange *exchange, const char *method, const char *path,
                           Phrase *allowed) {
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    for (const Route *route = exchange->site->routes; route->method; route++) {
        exchange->arguments[0][0] = '\0';
        if (!path_matches(route, path, exchange->arguments))
            continue;
        if (strcmp(route->method, wanted) == 0) {
            exchange->route = route;
            return PENCIL_OK;
        }
        phrase_append(allowed, "%s%s%s", allowed->text[0] ? ", " : "", route->method,
                      strcmp(route->method, "GET") == 0 ? ", HEAD" : "");
    }
    if (!allowed->text[0])
        return refuse_path(exchange->site->routes, path);
    return REFUSE(METHOD_NOT_ALLOWED, "", "%.100s does not take %.16s; use %s", path, method,
                  allowed->text);
}
