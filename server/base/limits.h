/* What the service refuses to go beyond. Clients read these from /v1/cluster. */
#ifndef PENCILD_LIMITS_H
#define PENCILD_LIMITS_H

enum {
    MAX_JSON_BYTES = 1 << 20,
    MAX_RESULT_NUMBERS = 1 << 20,
    MAX_DECOMPOSE_RANKS = 1 << 20,
    MAX_QUEUED_JOBS = 256,
    MAX_QUEUED_BYTES = 32 << 20,  /* of their requests */
    MAX_UNREAD_BYTES = 384 << 20, /* of large replies that clients are still reading */
    MAX_PIPELINE_STEPS = 1024,
    MAX_SWEEP_CASES = 4096,
    MAX_CONNECTIONS = 512, /* fewer where descriptors are few */
    MAX_NAMES = 1 << 16,   /* of grids, and as many of fields */
    MAX_NAME_LENGTH = 64
};

#endif
