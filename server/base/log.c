#include "base/log.h"

#include "base/outlet.h"
#include "base/text.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

static Outlet outlets[LOG_STREAM_COUNT];

bool log_open(void) {
    return outlet_open(&outlets[TO_LOG], STDERR_FILENO) &&
           outlet_open(&outlets[TO_OUTPUT], STDOUT_FILENO);
}

void log_plain(LogStream stream, const char *format, ...) {
    char line[PIPE_BUF];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    memcpy(line + strlen(line), "\n", sizeof "\n");
    outlet_put(&outlets[stream], line);
}

void log_line(const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_plain(TO_LOG, "%s %s", timestamp(calendar_microseconds()).text, make_printable(message));
}

int64_t log_dropped_lines(void) {
    return outlets[TO_LOG].dropped + outlets[TO_OUTPUT].dropped;
}

void log_flush(double seconds) {
    double deadline = clock_seconds() + seconds;
    for (int i = 0; i < LOG_STREAM_COUNT; i++)
        outlet_flush(&outlets[i], deadline);
}

void log_close(double seconds) {
    double deadline = clock_seconds() + seconds;
    for (int i = 0; i < LOG_STREAM_COUNT; i++)
        outlet_close(&outlets[i], deadline);
}
