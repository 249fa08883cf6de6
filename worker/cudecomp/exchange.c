/* Transposes and halo updates on the caller's buffers. */
#include "layer.h"

typedef struct {
    void *data;
    int axis;
    const int32_t *halo, *padding;
} CallerArray;

static cudecompResult_t wrap(cudecompGridDesc_t grid_desc, cudecompDataType_t dtype,
                             CallerArray buffer, pencil_field **field) {
    pencil_dtype type;
    CHECK(element_type(dtype, &type));

    pencil_field_settings settings = field_settings(type, buffer.axis, buffer.halo, buffer.padding);
    return result_of(pencil_field_wrap(grid_desc->grid, &settings, buffer.data, field));
}

static cudecompResult_t offer(cudecompHandle_t handle, void *work, int64_t elements,
                              cudecompDataType_t dtype) {
    int64_t bytes;
    CHECK(cudecompGetDataTypeSize(dtype, &bytes));
    return result_of(pencil_offer_workspace(handle->context, work, elements * bytes));
}

static cudecompResult_t transpose(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                  CallerArray input, CallerArray output, void *work,
                                  cudecompDataType_t dtype, cudaStream_t stream) {
    int64_t work_elements;
    CHECK(cudecompGetTransposeWorkspaceSize(handle, grid_desc, &work_elements));
    pencil_field *from = NULL, *to = NULL;
    cudecompResult_t result = offer(handle, work, work_elements, dtype);
    if (result == CUDECOMP_RESULT_SUCCESS)
        result = wrap(grid_desc, dtype, input, &from);
    if (result == CUDECOMP_RESULT_SUCCESS)
        result = wrap(grid_desc, dtype, output, &to);
    result = result == CUDECOMP_RESULT_SUCCESS
                 ? result_of(pencil_transpose(from, to, PENCIL_TRANSPOSE_AUTO, stream))
                 : refuse_on_all(handle, result);
    if (result == CUDECOMP_RESULT_SUCCESS)
        report_transpose(handle, grid_desc, input.axis, output.axis, dtype);
    pencil_field_destroy(from);
    pencil_field_destroy(to);
    pencil_offer_workspace(handle->context, NULL, 0);
    return result;
}

#define DEFINE_TRANSPOSE(name, from_axis, to_axis)                                                 \
    cudecompResult_t name(cudecompHandle_t handle, cudecompGridDesc_t grid_desc, void *input,      \
                          void *output, void *work, cudecompDataType_t dtype,                      \
                          const int32_t input_halo_extents[], const int32_t output_halo_extents[], \
                          const int32_t input_padding[], const int32_t output_padding[],           \
                          cudaStream_t stream) {                                                   \
        return transpose(handle, grid_desc,                                                        \
                         (CallerArray){input, from_axis, input_halo_extents, input_padding},       \
                         (CallerArray){output, to_axis, output_halo_extents, output_padding},      \
                         work, dtype, stream);                                                     \
    }

DEFINE_TRANSPOSE(cudecompTransposeXToY, 0, 1)
DEFINE_TRANSPOSE(cudecompTransposeYToZ, 1, 2)
DEFINE_TRANSPOSE(cudecompTransposeZToY, 2, 1)
DEFINE_TRANSPOSE(cudecompTransposeYToX, 1, 0)

static cudecompResult_t wrap_for_halos(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                       CallerArray input, void *work, cudecompDataType_t dtype,
                                       int dim, pencil_field **field) {
    int64_t work_elements;
    CHECK(cudecompGetHaloWorkspaceSize(handle, grid_desc, input.axis, input.halo, &work_elements));
    if (dim < 0 || dim > 2)
        return INVALID("dim is %d; give 0, 1 or 2", dim);
    CHECK(offer(handle, work, work_elements, dtype));
    return wrap(grid_desc, dtype, input, field);
}

static cudecompResult_t update_halos(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                     CallerArray input, void *work, cudecompDataType_t dtype,
                                     const bool periods[], int dim, cudaStream_t stream) {
    CHECK(check_descriptor(handle, grid_desc));
    pencil_halo_options options = {0};
    for (int each = 0; each < 3; each++) {
        options.sides[each] = each == dim ? PENCIL_SIDES_BOTH : PENCIL_SIDES_NONE;
        options.periodic[each] = each == dim && periods && is_true(&periods[each]);
    }
    pencil_field *field = NULL;
    cudecompResult_t result = wrap_for_halos(handle, grid_desc, input, work, dtype, dim, &field);
    result = result == CUDECOMP_RESULT_SUCCESS
                 ? result_of(pencil_update_halos(field, &options, stream))
                 : refuse_on_all(handle, result);
    if (result == CUDECOMP_RESULT_SUCCESS)
        report_halo_update(handle, grid_desc, input.axis, dim, dtype);
    pencil_field_destroy(field);
    pencil_offer_workspace(handle->context, NULL, 0);
    return result;
}

#define DEFINE_HALO_UPDATE(name, axis)                                                             \
    cudecompResult_t name(cudecompHandle_t handle, cudecompGridDesc_t grid_desc, void *input,      \
                          void *work, cudecompDataType_t dtype, const int32_t halo_extents[],      \
                          const bool halo_periods[], int32_t dim, const int32_t padding[],         \
                          cudaStream_t stream) {                                                   \
        return update_halos(handle, grid_desc, (CallerArray){input, axis, halo_extents, padding},  \
                            work, dtype, halo_periods, dim, stream);                               \
    }

DEFINE_HALO_UPDATE(cudecompUpdateHalosX, 0)
DEFINE_HALO_UPDATE(cudecompUpdateHalosY, 1)
DEFINE_HALO_UPDATE(cudecompUpdateHalosZ, 2)
