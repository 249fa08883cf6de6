/* How a rank tells calls apart. */
#ifndef PENCIL_IDENTITY_H
#define PENCIL_IDENTITY_H

#include "call.h"

typedef struct {
    Circumstances circumstances; /* on this rank */
    uint64_t asked;              /* what the ranks must agree on */
    uint64_t key;                /* what chooses this rank's script */
    uint64_t shared; /* what chooses an agreement, which all ranks then have or lack; 0 for none */
} Identity;

/* Local. */
Identity identify(const Call *call, bool blocks);

#endif
