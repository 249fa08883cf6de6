#include "operations/copy.h"
#include "elements/dtype.h"
#include "objects/field.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    Slice slice;
    const int64_t *out_start;
    pencil_stream stream;
} Copy;

static pencil_status move_slice(const pencil_field *from, const pencil_field *to,
                                const Copy *copy) {
    MoveRequest request = {
        .movement = slice_movement(field_spread(from), field_spread(to), &copy->slice,
                                   copy->out_start, dtype_bytes(to->settings.dtype)),
        .backend = transpose_backend(from->context, from->grid.transpose_backend),
        .from = field_operand(from),
        .to = field_operand(to),
        .stream = copy->stream};
    return execute(from->context, &request);
}

/* All from the slice's first point to its last, between fields that give every rank the same. */
static pencil_status convert_box(const pencil_field *from, const pencil_field *to,
                                 const Copy *copy) {
    pencil_context *context = from->context;
    Box wanted;
    for (int dim = 0; dim < 3; dim++) {
        wanted.start[dim] = copy->slice.start[dim];
        wanted.count[dim] = (copy->slice.count[dim] - 1) * copy->slice.stride[dim] + 1;
    }
    TRY(field_convert(from, -1, to, wanted, copy->stream));
    snprintf(context->report.backend, sizeof context->report.backend, "direct");
    return PENCIL_OK;
}

/* A wrapped source might overlap the destination, which the conversion kernel does not allow. */
static bool converts_where_it_lies(const pencil_field *from, const pencil_field *to,
                                   const Copy *copy) {
    Distribution a = field_spread(from), b = field_spread(to);
    return (from->buffer || to->buffer) && !slice_is_strided(&copy->slice) &&
           memcmp(copy->slice.start, copy->out_start, sizeof copy->slice.start) == 0 &&
           memcmp(a.split, b.split, sizeof a.split) == 0 &&
           memcmp(a.rank_step, b.rank_step, sizeof a.rank_step) == 0;
}

static pencil_status convert_then_move(const pencil_field *from, const pencil_field *to,
                                       const Copy *copy) {
    pencil_context *context = from->context;
    pencil_field_settings settings = {.dtype = to->settings.dtype, .axis = from->settings.axis};
    TRY(field_check(&from->grid, &settings));
    pencil_field converted = field_outline(context, &from->grid, &settings);
    TRY(field_allocate(&converted));
    pencil_status status = convert_box(from, &converted, copy);
    double converting_ms = context->report.ms;
    if (status == PENCIL_OK)
        status = move_slice(&converted, to, copy);
    context->report.ms += converting_ms;
    field_release(&converted);
    return status;
}

static pencil_status run_copy(const pencil_field *from, const pencil_field *to, const Copy *copy) {
    if (dtype_equal(from->settings.dtype, to->settings.dtype))
        return move_slice(from, to, copy);
    if (converts_where_it_lies(from, to, copy))
        return convert_box(from, to, copy);
    return convert_then_move(from, to, copy);
}

static pencil_status copy_strided(const pencil_field *from, pencil_field *to,
                                  const StridedBox *copied, pencil_stream stream) {
    REQUIRE_ON_ALL(from->context, to);
    Team *team = &from->context->team;
    if (from->context != to->context)
        return team_object(team, FAIL_PARAM("to", "the two fields belong to different contexts"));
    pencil_description source = field_description(from), target = field_description(to), result;
    Copy copy = {.out_start = copied->box.out_start, .stream = stream};
    TRY(team_object(team, copy_result(&source, &target, copied, &copy.slice, &result)));
    TRY(field_make_writable(to));
    TRY(run_copy(from, to, &copy));
    field_take_basis(to, &result);
    return PENCIL_OK;
}

pencil_status pencil_copy(const pencil_field *from, pencil_field *to, const pencil_copy_box *box,
                          pencil_stream stream) {
    REQUIRE(from);
    return box ? copy_strided(from, to, &(StridedBox){*box, {1, 1, 1}}, stream)
               : pencil_copy_slice(from, to, NULL, NULL, stream);
}

pencil_status pencil_copy_slice(const pencil_field *from, pencil_field *to,
                                const pencil_slice *slice, const int64_t out_start[3],
                                pencil_stream stream) {
    REQUIRE(from);
    Slice taken;
    TRY(team_object(&from->context->team,
                    slice_resolve(slice ? slice : &(pencil_slice){0}, from->grid.gdims, &taken)));
    StridedBox copied;
    for (int dim = 0; dim < 3; dim++) {
        copied.box.start[dim] = taken.start[dim];
        copied.box.count[dim] = taken.count[dim];
        copied.box.out_start[dim] = out_start ? out_start[dim] : 0;
        copied.stride[dim] = taken.stride[dim];
    }
    return copy_strided(from, to, &copied, stream);
}
