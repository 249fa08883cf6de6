/* Bounds the memory that large replies hold while their clients read them. For any thread. */
#ifndef PENCILD_BACKLOG_H
#define PENCILD_BACKLOG_H

#include "base/problem.h"

/* A shorter reply is not counted, and never refused. */
enum { LARGE_REPLY_BYTES = 256 << 10 };

/* A 503 beyond MAX_UNREAD_BYTES, unless it would be the only one. */
pencil_status backlog_add(int64_t bytes);
void backlog_remove(int64_t bytes);

#endif
