#include "transpose.h"

#include "base/failure.h"
#include "elements/dtype.h"

pencil_status transpose_result(const pencil_description *from,
                               const pencil_field_settings *settings, pencil_description *result) {
    if (!dtype_equal(from->settings.dtype, settings->dtype))
        return FAIL_PARAM("dtype", "a transpose cannot make %s of %s; copy to convert",
                          dtype_name(settings->dtype).text, dtype_name(from->settings.dtype).text);
    *result = *from;
    result->settings = *settings;
    return PENCIL_OK;
}
