#ifndef PENCIL_BENCHMARK_H
#define PENCIL_BENCHMARK_H

#include "context.h"

/* When autotuning may stop timing a candidate. All zeros: never. */
typedef struct {
    double give_up_above_ms; /* of the weighted first trials */
    int64_t deadline_ns;
    bool must_finish; /* past the deadline, cut the trials short instead of giving up */
} Patience;

typedef enum { TIMED, TOO_SLOW, OUT_OF_TIME } Verdict;

/* Collective, on a resolved workload. `timed` is complete only with a verdict of TIMED. */
pencil_status time_workload(pencil_context *context, const pencil_workload *workload,
                            const pencil_observer *observer, Patience patience, pencil_case *timed,
                            Verdict *verdict);

/* Of all that decides which collective calls it makes. */
uint64_t workload_fingerprint(const pencil_workload *workload);

#endif
