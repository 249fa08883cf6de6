#include "autotune.h"

#include "base/failure.h"
#include "operations/benchmark.h"

#include <math.h>

pencil_status check_tuning(const pencil_tuning *tuning, int ranks) {
    if (!isfinite(tuning->skip_threshold) || tuning->skip_threshold < 0)
        return FAIL_PARAM("skip_threshold", "skip_threshold must be 0 or more");
    if (!isfinite(tuning->time_limit_s) || tuning->time_limit_s < 0)
        return FAIL_PARAM("time_limit_s", "time_limit_s must be 0, for no limit, or more");
    pencil_workload workload = tuning->workload;
    TRY(resolve_workload(&workload, ranks));
    if (tuning->tune_transpose_backend)
        TRY(check_transpose_workload(&workload));
    return tuning->tune_halo_backend ? check_halo_workload(&workload) : PENCIL_OK;
}
