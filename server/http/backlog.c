#include "http/backlog.h"

#include "base/limits.h"

#include <stdatomic.h>

static _Atomic int64_t unread;

pencil_status backlog_add(int64_t bytes) {
    if (bytes < LARGE_REPLY_BYTES)
        return PENCIL_OK;
    int64_t before = atomic_fetch_add(&unread, bytes);
    if (before == 0 || before + bytes <= MAX_UNREAD_BYTES)
        return PENCIL_OK;
    unread -= bytes;
    return REFUSE(TOO_MANY_TRANSFERS, "",
                  "large replies that clients have not finished reading would hold more than %d "
                  "MiB; try again shortly",
                  MAX_UNREAD_BYTES >> 20);
}

void backlog_remove(int64_t bytes) {
    if (bytes >= LARGE_REPLY_BYTES)
        unread -= bytes;
}
