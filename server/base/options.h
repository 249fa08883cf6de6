/* The command line, and the environment variables that stand in for it. */
#ifndef PENCILD_OPTIONS_H
#define PENCILD_OPTIONS_H

#include "worker.h"

#include <stdio.h>

enum { MAX_ALLOWED_HOSTS = 32 };

/* Each item may be a list with commas. */
typedef struct {
    const char *items[MAX_ALLOWED_HOSTS];
    int count;
} HostList;

/* Strings point into the arguments or the environment, and are NULL where not given. */
typedef struct {
    const char *listen, *connection_file, *token_file, *tls_cert, *tls_key, *state_dir, *log_file;
    HostList allowed_hosts;
    bool no_auth, help, version;
    double op_timeout, idle_timeout;
    WorkerOptions worker;
} Options;

pencil_status options_parse(int argc, char **argv, Options *options);
void options_print_help(FILE *out);

#endif
