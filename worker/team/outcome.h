/* A rank whose device fails in mid-exchange must still send and receive, or its peers would wait
   for ever. It notes the first failure, carries on, and reports it in the closing vote. */
#ifndef PENCIL_OUTCOME_H
#define PENCIL_OUTCOME_H

#include "base/failure.h"

typedef struct {
    pencil_error first;
} Outcome;

static inline void outcome_note(Outcome *outcome, pencil_status status) {
    if (status != PENCIL_OK && outcome->first.status == PENCIL_OK)
        outcome->first = *pencil_last_error();
}

static inline pencil_status outcome_status(const Outcome *outcome) {
    return outcome->first.status == PENCIL_OK ? PENCIL_OK : restore_failure(&outcome->first);
}

#endif
