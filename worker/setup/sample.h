/* Data that every rank holds for a moment, so that the ways between ranks can be checked and timed.
   Each rank's is different, and any rank can compute what any other's must be. */
#ifndef PENCIL_SAMPLE_H
#define PENCIL_SAMPLE_H

#include "context.h"

enum { SMALLEST_SAMPLE_BYTES = 64 << 10, SAMPLE_ELEMENT_BYTES = 4 };

typedef struct {
    pencil_context *context;
    int64_t bytes; /* the same on all ranks */
    Buffer *own, *received;
} Sample;

/* Collective. After a failure it is still to be closed. A small one keeps the start quick, and a
   large one exceeds a core's own cache and a socket's buffer. On a GPU they are the same. */
pencil_status sample_open(pencil_context *context, Sample *sample);
pencil_status sample_open_large(pencil_context *context, Sample *sample);
void sample_close(Sample *sample);

/* The rest is local, and waits for the device. */

pencil_status sample_clear(const Sample *sample);

/* Receives this rank's own. */
pencil_status sample_copy(const Sample *sample);

/* Reads the first `bytes` of a mapped peer's with the kernel that `direct` uses. With `permuted`,
   they arrive transposed, which takes that kernel's other path. */
pencil_status sample_pull(const Sample *sample, int rank, int64_t bytes, bool permuted);

/* Fails with PENCIL_SYSTEM_ERROR unless what was received is that rank's. */
pencil_status sample_verify(const Sample *sample, int rank, int64_t bytes, bool permuted);

#endif
