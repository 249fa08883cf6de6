#include "base/outlet.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* After a write, lines gather for this long, so that a busy service wakes the thread rarely. */
enum { GATHER_MICROSECONDS = 1000 };

static int64_t count_lines(const char *text, size_t length) {
    int64_t lines = 0;
    for (size_t i = 0; i < length; i++)
        lines += text[i] == '\n';
    return lines;
}

/* As many whole lines as a pipe takes in one piece, so that other writers cannot split one. */
static size_t piece_length(const char *text, size_t length) {
    const char *last = length > PIPE_BUF ? memrchr(text, '\n', PIPE_BUF) : NULL;
    return last ? (size_t)(last + 1 - text) : length;
}

/* Returns the number of lines that were lost. */
static int64_t write_lines(Outlet *outlet, const char *text, size_t length) {
    while (length > 0) {
        ssize_t written = write(outlet->descriptor, text, piece_length(text, length));
        if (written > 0) {
            outlet->is_mid_line = text[written - 1] != '\n';
            text += written;
            length -= (size_t)written;
        } else if (written < 0 && (errno == EAGAIN || errno == EINTR)) {
            poll(&(struct pollfd){.fd = outlet->descriptor, .events = POLLOUT}, 1, -1);
        } else {
            break;
        }
    }
    return count_lines(text, length);
}

static void tell_of_dropped_lines(Outlet *outlet) {
    if (outlet->untold == 0)
        return;
    char line[128];
    snprintf(line, sizeof line, "%s%s dropped %" PRId64 " line%s that the log did not take\n",
             outlet->is_mid_line ? "\n" : "", timestamp(calendar_microseconds()).text,
             outlet->untold, outlet->untold == 1 ? "" : "s");
    if (write_lines(outlet, line, strlen(line)) == 0)
        outlet->untold = 0;
}

/* Called with the lock held, which it lets go meanwhile. */
static void write_buffer(Outlet *outlet) {
    const char *text = outlet->buffers[outlet->filling];
    size_t length = outlet->filled;
    int64_t overflowed = outlet->overflowed;
    outlet->filling = !outlet->filling;
    outlet->filled = 0;
    outlet->overflowed = 0;
    outlet->is_writing = true;
    pthread_mutex_unlock(&outlet->lock);

    /* No line may pass a gap that has not been told of. */
    tell_of_dropped_lines(outlet);
    int64_t lost = outlet->untold ? count_lines(text, length) : write_lines(outlet, text, length);
    outlet->dropped += lost;
    outlet->untold += lost + overflowed;
    tell_of_dropped_lines(outlet);
    usleep(GATHER_MICROSECONDS);

    pthread_mutex_lock(&outlet->lock);
    outlet->is_writing = false;
    pthread_cond_broadcast(&outlet->changed);
}

static void *keep_writing(void *argument) {
    Outlet *outlet = argument;
    HOLD(&outlet->lock);
    while (!outlet->is_closing) {
        if (outlet->filled > 0)
            write_buffer(outlet);
        else
            pthread_cond_wait(&outlet->changed, &outlet->lock);
    }
    return NULL;
}

bool outlet_open(Outlet *outlet, int descriptor) {
    outlet->descriptor = descriptor;
    pthread_mutex_init(&outlet->lock, NULL);
    condition_init(&outlet->changed);
    errno = pthread_create(&outlet->thread, NULL, keep_writing, outlet);
    return errno == 0;
}

void outlet_put(Outlet *outlet, const char *text) {
    size_t length = strlen(text);
    pthread_mutex_lock(&outlet->lock);
    if (outlet->overflowed == 0 && outlet->filled + length < OUTLET_BYTES) {
        memcpy(outlet->buffers[outlet->filling] + outlet->filled, text, length + 1);
        outlet->filled += length;
    } else {
        outlet->overflowed++;
        outlet->dropped++;
    }
    pthread_mutex_unlock(&outlet->lock);
    pthread_cond_broadcast(&outlet->changed);
}

bool outlet_flush(Outlet *outlet, double deadline) {
    HOLD(&outlet->lock);
    while (outlet->filled > 0 || outlet->is_writing)
        if (!wait_until(&outlet->changed, &outlet->lock, deadline))
            return false;
    return true;
}

void outlet_close(Outlet *outlet, double deadline) {
    bool is_idle = outlet_flush(outlet, deadline);
    pthread_mutex_lock(&outlet->lock);
    outlet->is_closing = true;
    is_idle = is_idle && !outlet->is_writing;
    pthread_cond_broadcast(&outlet->changed);
    pthread_mutex_unlock(&outlet->lock);
    if (is_idle)
        pthread_join(outlet->thread, NULL);
    else
        pthread_detach(outlet->thread);
}
