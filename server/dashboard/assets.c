/* Serves the dashboard's files, all of them text, which the assembler takes into the binary. A
   request only ever picks a row of the table, and never names a file on disk. */
#include "dashboard/assets.h"

#include <string.h>

#define ASSET(symbol, name)                                                                        \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" ASSET_FOLDER name "\"\n"               \
            ".byte 0\n.popsection");                                                               \
    extern const char(symbol)[] __attribute__((visibility("hidden")));
#include "assets.inc"
#undef ASSET

static const struct {
    const char *name, *text;
} ASSETS[] = {
#define ASSET(symbol, name) {name, symbol},
#include "assets.inc"
#undef ASSET
};

static const char POLICY[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

static const char *media_type(const char *name) {
    static const char *const TYPES[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    for (int i = 0; i < COUNT_OF(TYPES); i++)
        if (strcmp(strrchr(name, '.'), TYPES[i][0]) == 0)
            return TYPES[i][1];
    return "text/plain; charset=utf-8";
}

static pencil_status reply_asset(Exchange *exchange, const char *name) {
    for (int i = 0; i < COUNT_OF(ASSETS); i++) {
        if (strcmp(ASSETS[i].name, name) != 0)
            continue;
        const char *text = ASSETS[i].text;
        TRY(reply_constant(exchange, 200, media_type(name), text, strlen(text)));
        reply_header(exchange, "Content-Security-Policy", POLICY);
        reply_header(exchange, "Referrer-Policy", "same-origin");
        return PENCIL_OK;
    }
    return REFUSE(ROUTE_NOT_FOUND, "", "the dashboard has no file %.100s; its page is at /", name);
}

pencil_status get_dashboard(Exchange *exchange) {
    return reply_asset(exchange, "index.html");
}

pencil_status get_dashboard_file(Exchange *exchange) {
    Phrase name = {""};
    phrase_append(&name, "%s/%s", exchange->arguments[0], exchange->arguments[1]);
    return reply_asset(exchange, name.text);
}
