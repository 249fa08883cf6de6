/* Data that every rank holds at the start, so that the ways between ranks can be checked and timed.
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

/* Collective. After a failure it is still to be closed. */
pencil_status sample_open(pencil_context *context, Sample *sample);
void sample_close(Sample *sample);

/* The rest is local, and waits for the device. */

pencil_status sample_clear(const Sample *sample);

/* Reads the first `bytes` of a mapped peer's with the kernel that `direct` uses. With `permuted`,
   they arrive transposed, which takes that kernel's other path. */
pencil_status sample_pull(const Sample *sample, int rank, int64_t bytes, bool permuted);

/* Fails with PENCIL_SYSTEM_ERROR unless what was received is that rank's. */
pencil_status sample_verify(const Sample *sample, int rank, int64_t bytes, bool permuted);

#endif
