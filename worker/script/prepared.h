/* The scripts that a context keeps, and its agreements. All of this is local.

   An agreement says that all ranks have run a call together, with the same `shared` fingerprint,
   and may repeat it without a vote. Whether there is one must be alike on all ranks, so agreements
   change only in ways that all of them see, and an agreement's script is never evicted. */
#ifndef PENCIL_PREPARED_H
#define PENCIL_PREPARED_H

#include "script.h"

enum { KEPT_SCRIPTS = 40, KEPT_AGREEMENTS = 128, MOST_AGREED_SCRIPTS = KEPT_SCRIPTS - 8 };

typedef struct {
    uint64_t key;    /* of all that this rank's script depends on */
    int64_t serial;  /* the same on the ranks that prepared it together */
    bool is_variant; /* of the script with that serial, for other margins on this rank alone */
    Script script;
} Prepared;

typedef struct {
    uint64_t shared;
    Prepared *prepared;
} Agreement;

typedef struct PreparedCache {
    Prepared *kept[KEPT_SCRIPTS];          /* the latest first */
    Agreement agreements[KEPT_AGREEMENTS]; /* likewise */
    int agreement_count;
    int64_t last_serial;
    _Atomic int64_t hits, misses;
} PreparedCache;

/* Accepts NULL. */
void prepared_destroy(Prepared *prepared);

/* The latest script with this key that all ranks prepared together; or, unless `like` is NULL, that
   one or its variant. NULL if there is none. */
Prepared *prepared_find(PreparedCache *cache, uint64_t key, const Prepared *like);

/* Takes it over, in the place of an older one. */
void prepared_keep(PreparedCache *cache, Prepared *prepared);

/* NULL if there is none. */
Prepared *agreement_find(const PreparedCache *cache, uint64_t shared);

/* Makes it the latest, with a script that is kept and no variant. */
void agreement_keep(PreparedCache *cache, uint64_t shared, Prepared *prepared);

void forget_agreements(PreparedCache *cache);

/* Drops all scripts of this pencil_context, and so all agreements. */
void forget_prepared(void *context);

#endif
