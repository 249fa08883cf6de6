#include "fields.h"

#include "elements/dtype.h"
#include "geometry/decomposition.h"

#include <string.h>

static bool differ_only_in_order(const pencil_grid_settings *a, const pencil_grid_settings *b) {
    pencil_grid_settings reordered = *a;
    memcpy(reordered.mem_order, b->mem_order, sizeof reordered.mem_order);
    return grid_equal(&reordered, b);
}

/* X and Y differ within a column of the process grid, Y and Z within a row. */
static Group exchanging_group(const pencil_field *from, const pencil_field *to) {
    int from_axis = from->settings.axis, to_axis = to->settings.axis;
    if ((from_axis != 1 && to_axis != 1) || !differ_only_in_order(&from->grid, &to->grid))
        return (Group){0};
    return (Group){grid_rank_step(&from->grid, from_axis, to_axis),
                   grid_split(&from->grid, from_axis, to_axis).parts};
}

MoveRequest redistribution(const pencil_field *from, const pencil_field *to,
                           pencil_transpose_backend backend) {
    Slice whole = slice_of_all(from->grid.gdims);
    return (MoveRequest){.movement = slice_movement(field_spread(from), field_spread(to), &whole,
                                                    whole.start, dtype_bytes(from->settings.dtype)),
                         .backend = transpose_backend(from->context, backend),
                         .group = exchanging_group(from, to)};
}

pencil_status script_redistribute(Script *script, const pencil_field *from,
                                  const pencil_field *to) {
    MoveRequest request = redistribution(from, to, from->grid.transpose_backend);
    return script_move(script, &request, (Holder){.field = from}, (Holder){.field = to});
}

Cells lane_cells(const pencil_field *field, int lane, Box box) {
    Cells cells = field_cells(field, box);
    if (lane < 0 || field->settings.dtype.lanes == 1)
        return cells;
    cells.dtype.lanes = 1;
    if (cells.data)
        cells.data += (int64_t)lane * scalar_bytes(cells.dtype.scalar);
    return cells;
}

typedef struct {
    const pencil_field *from, *to;
    int lane;
    Box box;
} Conversion;

static pencil_status convert(const void *state, Execution *run) {
    const Conversion *conversion = state;
    Cells from = lane_cells(conversion->from, conversion->lane, conversion->box),
          to = field_cells(conversion->to, conversion->box);
    return DEVICE_CALL(run->context, convert, run->stream, &from, &to);
}

pencil_status script_convert(Script *script, const pencil_field *from, int lane,
                             const pencil_field *to, Box box) {
    Conversion conversion = {from, to, lane, box_intersect(box, from->layout.owned)}, *kept;
    TRY(SCRIPT_KEEP(script, conversion, &kept));
    return script_work(script, convert, kept, from, to);
}

pencil_status script_extract(Script *script, const pencil_field *from, int lane, pencil_dtype dtype,
                             const pencil_field **to) {
    pencil_field_settings settings = {.dtype = dtype, .axis = from->settings.axis};
    TRY(field_check(&from->grid, &settings));
    TRY(script_scratch(script, field_outline(from->context, &from->grid, &settings), to));
    return script_convert(script, from, lane, *to, from->layout.owned);
}

bool fields_share_splits(const pencil_field *a, const pencil_field *b) {
    Distribution first = field_spread(a), second = field_spread(b);
    for (int dim = 0; dim < 3; dim++) {
        bool whole = first.split[dim].parts == 1 && second.split[dim].parts == 1;
        if (!whole && (memcmp(&first.split[dim], &second.split[dim], sizeof(Split)) != 0 ||
                       first.rank_step[dim] != second.rank_step[dim]))
            return false;
    }
    return true;
}

bool fields_congruent(const pencil_field *a, const pencil_field *b) {
    return fields_share_splits(a, b) &&
           memcmp(a->grid.mem_order[a->settings.axis], b->grid.mem_order[b->settings.axis],
                  sizeof(int[3])) == 0;
}
