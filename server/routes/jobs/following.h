/* Following a job on a client's behalf, for as long as the client stays. A job of another service
   that shares the history is followed by reading it again now and then. */
#ifndef PENCILD_FOLLOWING_H
#define PENCILD_FOLLOWING_H

#include "service/service.h"

#define NDJSON_TYPE "application/x-ndjson"
#define SSE_TYPE "text/event-stream"

/* Returns when the job has ended, the client has left, or after `seconds`. May replace `job` by a
   later state of it. */
void follow_until_ended(Exchange *exchange, Job **job, double seconds);

/* Replies with the job's events, from the one after Last-Event-ID: as server-sent events if the
   client accepts those, else as NDJSON. The reply ends with the job, or after `seconds`. */
pencil_status reply_events(Exchange *exchange, Job *job, double seconds);

#endif
