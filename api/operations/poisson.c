#include "failure.h"
#include "transforms.h"

pencil_status poisson_result(const pencil_description *from, pencil_poisson_options *options,
                             pencil_description *result) {
    TRY(check_fft_dtype("field", from->settings.dtype));
    TRY(resolve_lengths(options->lengths));
    if ((unsigned)options->laplacian > PENCIL_LAPLACIAN_FD2)
        return FAIL_PARAM("operator", "%d is not a Laplacian", (int)options->laplacian);
    *result = *from;
    return PENCIL_OK;
}
