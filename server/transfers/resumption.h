/* `curl -C -` asks for the rest of a download without saying of which version it has the start. So
   the service remembers what it has sent of each array, and sends the rest only if no other version
   can be meant. For any thread. */
#ifndef PENCILD_RESUMPTION_H
#define PENCILD_RESUMPTION_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { REMEMBERED_DOWNLOADS = 1024 };

typedef struct {
    uint64_t array;      /* a hash of the field's name and the query; 0 for none */
    uint64_t version;    /* of the latest download that began at the start */
    int64_t cut_at;      /* the farthest that one of that version came before it broke off */
    int64_t stale_up_to; /* the same for earlier versions */
    bool has_changed;    /* an earlier version was sent, whose end may have been lost on the way */
    int64_t used;        /* when, by the clock below */
} SentArray;

typedef struct {
    pthread_mutex_t lock;
    int64_t clock;
    SentArray sent[REMEMBERED_DOWNLOADS];
} Resumptions;

void resumptions_note_start(Resumptions *resumptions, uint64_t array, uint64_t version);
void resumptions_note_cut(Resumptions *resumptions, uint64_t array, uint64_t version,
                          int64_t position);

/* Whether a client that has `position` bytes can only have them from this version. */
bool resumption_is_safe(Resumptions *resumptions, uint64_t array, uint64_t version,
                        int64_t position);

#endif
