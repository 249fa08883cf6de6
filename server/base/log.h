/* The log, and all else that a running service prints. Each stream has an outlet, so no caller ever
   waits for a reader. For any thread, between log_open() and log_close(). */
#ifndef PENCILD_LOG_H
#define PENCILD_LOG_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { TO_LOG, TO_OUTPUT, LOG_STREAM_COUNT } LogStream;

/* The log goes to standard error, and the rest to standard output. False, with errno, if their
   threads do not start. */
bool log_open(void);

/* One timestamped line in one write. Only printable ASCII gets through, so that a client's text
   can neither begin a line nor drive a terminal. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A line as it is, with no time. Not for a client's text. */
void log_plain(LogStream stream, const char *format, ...) __attribute__((format(printf, 2, 3)));

int64_t log_dropped_lines(void);

/* Each waits at most so long for the lines so far to be written. */
void log_flush(double seconds);
void log_close(double seconds);

#endif
