#include "base/options.h"

#include "base/failure.h"
#include "base/names.h"
#include "base/text.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

typedef struct {
    bool (*parse)(const char *text, void *out);
    const char *expected;
} OptionType;

static bool parse_text(const char *text, void *out) {
    *(const char **)out = text;
    return text[0] != '\0';
}

static bool parse_flag(const char *text, void *out) {
    static const char *const WORDS[] = {"0", "1", "false", "true", "no", "yes", NULL};
    int index = name_index(WORDS, text);
    *(bool *)out = index % 2 == 1;
    return index >= 0;
}

static bool parse_device(const char *text, void *out) {
    int index = name_index(DEVICE_NAMES, text);
    *(pencil_device *)out = (pencil_device)index;
    return index >= 0;
}

static bool parse_bytes(const char *text, void *out) {
    static const char *const UNITS[] = {"",  "B",   "K", "KiB", "M", "MiB",
                                        "G", "GiB", "T", "TiB", NULL};
    char *unit;
    double number = strtod(text, &unit);
    int index = name_index(UNITS, unit), power = index / 2;
    double bytes = ldexp(number, 10 * power);
    bool valid = index >= 0 && bytes >= 1 && bytes < 0x1p62;
    *(int64_t *)out = valid ? (int64_t)bytes : 0;
    return valid;
}

static bool parse_seconds(const char *text, void *out) {
    char *end;
    double seconds = strtod(text, &end);
    *(double *)out = seconds;
    return *end == '\0' && seconds > 0 && seconds <= 1e6;
}

static bool parse_host(const char *text, void *out) {
    HostList *hosts = out;
    return hosts->count < MAX_ALLOWED_HOSTS && !strchr(text, '/') &&
           parse_text(text, &hosts->items[hosts->count++]);
}

static bool parse_folder(const char *text, void *out) {
    struct stat facts;
    return realpath(text, out) && stat(out, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static const OptionType FOLDER = {parse_folder, "a folder that exists"};
static const OptionType TEXT = {parse_text, "a value that is not empty"};
static const OptionType FLAG = {parse_flag, "1 or 0"};
static const OptionType DEVICE = {parse_device, "auto, cuda or cpu"};
static const OptionType BYTES = {parse_bytes, "a positive number of bytes, such as 4096 or 1.5G"};
static const OptionType SECONDS = {parse_seconds, "a number of seconds above 0, up to 1000000"};
static const OptionType HOST = {parse_host, "a host's name without a scheme, at most 32 times"};

typedef struct {
    const char *name, *placeholder;
    const OptionType *type;
    size_t offset;
    const char *help;
} Option;

#define AT(member) offsetof(Options, member)

static const Option OPTIONS[] = {
    {"listen", "ADDRESS", &TEXT, AT(listen),
     "HOST:PORT or unix:PATH (127.0.0.1:8080); port 0 takes a free one"},
    {"device", "KIND", &DEVICE, AT(worker.device),
     "auto, cuda or cpu (auto: CUDA if every rank has a GPU)"},
    {"connection-file", "PATH", &TEXT, AT(connection_file),
     "write url, token, pid and ranks there once ready"},
    {"token-file", "PATH", &TEXT, AT(token_file), "read the token from there (a random one)"},
    {"no-auth", NULL, &FLAG, AT(no_auth), "ask for no token; only on loopback or a Unix socket"},
    {"tls-cert", "PATH", &TEXT, AT(tls_cert), "serve HTTPS with this PEM certificate"},
    {"tls-key", "PATH", &TEXT, AT(tls_key), "the certificate's PEM key"},
    {"allow-host", "NAME", &HOST, AT(allowed_hosts),
     "accept this Host and Origin too, such as a proxy's; repeatable"},
    {"state-dir", "DIR", &TEXT, AT(state_dir),
     "keep benchmark and autotune jobs there ($XDG_STATE_HOME/pencild)"},
    {"log-file", "PATH", &TEXT, AT(log_file), "append the log there (standard error)"},
    {"data-dir", "DIR", &FOLDER, AT(worker.data_dir),
     "let load and save use the files under it (they are refused)"},
    {"memory-limit", "BYTES", &BYTES, AT(worker.memory_limit),
     "per rank, such as 40G (its share of the device)"},
    {"max-message-bytes", "BYTES", &BYTES, AT(worker.max_message_bytes),
     "send longer messages in pieces (1G)"},
    {"op-timeout", "SECONDS", &SECONDS, AT(op_timeout),
     "end the service when the ranks make no progress for so long (600)"},
    {"idle-timeout", "SECONDS", &SECONDS, AT(idle_timeout),
     "close a connection that is silent, or shows no token, for so long (120)"},
    {"help", NULL, &FLAG, AT(help), "print this and exit"},
    {"version", NULL, &FLAG, AT(version), "print the version and exit"},
};

enum { OPTION_COUNT = COUNT_OF(OPTIONS), ACTION_COUNT = 2 /* the last ones, with no variable */ };

static pencil_status apply(const Option *option, const char *source, const char *text,
                           Options *options) {
    if (option->type->parse(text, (char *)options + option->offset))
        return PENCIL_OK;
    return FAIL(PENCIL_INVALID, "%s is \"%s\"; give %s", source, text, option->type->expected);
}

static pencil_status read_environment(const Option *option, Options *options) {
    Phrase variable = phrase_of("PENCILD_%s", option->name);
    for (char *c = variable.text; *c; c++)
        *c = (char)(*c == '-' ? '_' : toupper((unsigned char)*c));
    const char *text = getenv(variable.text);
    return text && text[0] ? apply(option, variable.text, text, options) : PENCIL_OK;
}

static pencil_status refuse_argument(const char *argument) {
    const char *names[OPTION_COUNT + 1] = {NULL};
    for (int i = 0; i < OPTION_COUNT; i++)
        names[i] = OPTIONS[i].name;
    const char *name = argument + strspn(argument, "-");
    Phrase typed = phrase_of("%.*s", (int)strcspn(name, "="), name);
    const char *meant = closest_word(typed.text, names);
    if (meant)
        return FAIL(PENCIL_INVALID, "unknown option %s; did you mean --%s?", argument, meant);
    return FAIL(PENCIL_INVALID, "unknown option %s; --help lists them", argument);
}

static pencil_status read_arguments(int argc, char **argv, Options *options, bool given[]) {
    struct option table[OPTION_COUNT + 1] = {{0}};
    for (int i = 0; i < OPTION_COUNT; i++)
        table[i] = (struct option){OPTIONS[i].name, OPTIONS[i].placeholder != NULL, NULL, 0};
    for (int index = 0, at = optind, code;
         (code = getopt_long(argc, argv, "+:h", table, &index)) != -1; at = optind) {
        if (code == ':')
            return FAIL(PENCIL_INVALID, "%s needs a value; --help says which", argv[at]);
        if (code == '?')
            return refuse_argument(argv[at]);
        if (code == 'h') {
            options->help = true;
            continue;
        }
        Phrase source = phrase_of("--%s", OPTIONS[index].name);
        TRY(apply(&OPTIONS[index], source.text, optarg ? optarg : "1", options));
        given[index] = true;
    }
    return optind < argc ? refuse_argument(argv[optind]) : PENCIL_OK;
}

pencil_status options_parse(int argc, char **argv, Options *options) {
    *options = (Options){.listen = "127.0.0.1:8080", .op_timeout = 600, .idle_timeout = 120};
    bool given[OPTION_COUNT] = {false};
    TRY(read_arguments(argc, argv, options, given));
    if (options->help || options->version)
        return PENCIL_OK;
    for (int i = 0; i < OPTION_COUNT - ACTION_COUNT; i++)
        if (!given[i])
            TRY(read_environment(&OPTIONS[i], options));
    if (!options->tls_cert != !options->tls_key)
        return FAIL(PENCIL_INVALID, "HTTPS needs both --tls-cert and --tls-key");
    if (options->no_auth && options->token_file)
        return FAIL(PENCIL_INVALID, "--no-auth and --token-file contradict each other; give one");
    return PENCIL_OK;
}

void options_print_help(FILE *out) {
    fputs("Usage: [mpirun -np N] pencild [OPTION]...\n"
          "Serves pencil decompositions of 3-D grids over HTTP, one rank for each GPU.\n\n",
          out);
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
        int width =
            fprintf(out, "  --%s %s", option->name, option->placeholder ? option->placeholder : "");
        fprintf(out, "%*s%s\n", 29 - width, "", option->help);
    }
    fputs(
        "\nDefaults are in brackets. Each option is also an environment variable: --state-dir is\n"
        "PENCILD_STATE_DIR. The service describes its API at /v1/openapi.yaml.\n",
        out);
}
