#include "operations/copy.h"
#include "elements/dtype.h"
#include "operations/operation.h"

typedef struct {
    Name field, out;
    Copy taken;
    pencil_dtype dtype;
    bool has_count, has_dtype;
} CopyRequest;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    (void)cluster;
    CopyRequest *copy = arguments;
    require_key(reader, "field", NAME, &copy->field);
    if (!read_key(reader, "out", NAME, &copy->out))
        copy->out = copy->field;
    copy->taken = (Copy){.slice.stride = {1, 1, 1}};
    read_key(reader, "start", INDICES, copy->taken.slice.start);
    read_key(reader, "stride", STRIDES, copy->taken.slice.stride);
    copy->has_count = read_key(reader, "count", INDICES, copy->taken.slice.count);
    read_key(reader, "out_start", INDICES, copy->taken.out_start);
    copy->has_dtype = read_key(reader, "dtype", DTYPE, &copy->dtype);
    return reader_finish(reader);
}

/* An existing `out` keeps its type, unless the whole field is converted in place. */
static pencil_status find_target(Dispatcher *dispatcher, const CopyRequest *copy,
                                 const Field *field, Copy *taken, Product *product,
                                 pencil_description *target) {
    Field out = *field;
    bool exists = catalog_find(&dispatcher->fields, copy->out.text, &out);
    *target = describe(&out);
    if (!copy->has_dtype || dtype_equal(copy->dtype, out.settings.dtype))
        return PENCIL_OK;
    target->settings.dtype = copy->dtype;
    product->is_laid_out = true;
    product->writing = WRITE_AFRESH;
    pencil_description from = describe(field);
    TRY(copy_result(&from, target, taken, &product->description));
    if (!exists ||
        (out.id == field->id && volume(taken->slice.count) == volume(target->grid.gdims)))
        return PENCIL_OK;
    return FAIL_PARAM("dtype",
                      "dtype is %s, and the field \"%s\" that takes the box is %s; leave dtype "
                      "out, or give a new name for out",
                      dtype_name(copy->dtype).text, out.name.text,
                      dtype_name(out.settings.dtype).text);
}

/* The points of the field whose coordinates `out` takes. Along an axis where the box is put where
   it was, that is all of them. */
static Slice placed_points(const Field *field, const Copy *taken, const int64_t out_points[3]) {
    Slice slice = taken->slice;
    for (int dim = 0; dim < 3; dim++)
        if (taken->out_start[dim] == slice.start[dim] && slice.stride[dim] == 1 &&
            slice.count[dim] < out_points[dim]) {
            slice.start[dim] = 0;
            slice.count[dim] = field->grid.settings.gdims[dim];
        }
    return slice;
}

static pencil_status run_copy(Run *run, const void *arguments) {
    const CopyRequest *copy = arguments;
    Field field;
    TRY(catalog_get(&run->dispatcher->fields, "field", copy->field.text, &field));
    pencil_description from = describe(&field), target;
    Copy taken = copy->taken;
    for (int dim = 0; dim < 3 && !copy->has_count; dim++)
        taken.slice.count[dim] = ceil_div(max64(0, from.grid.gdims[dim] - taken.slice.start[dim]),
                                          taken.slice.stride[dim]);
    bool is_new = !catalog_find(&run->dispatcher->fields, copy->out.text, &(Field){0});
    Product product = {.name = copy->out, .grid = &field.grid, .inputs = &field, .input_count = 1};
    TRY(find_target(run->dispatcher, copy, &field, &taken, &product, &target));
    TRY(copy_result(&from, &target, &taken, &product.description));
    const Slice slice = taken.slice;
    Slice placed = placed_points(&field, &taken, target.grid.gdims);
    product.taken = &placed;
    product.is_patch = volume(slice.count) < volume(target.grid.gdims);
    Command command = {.kind = COMMAND_COPY, .inputs = {field.id}, .payload = PAYLOAD(taken)};
    CommandResult moved = {0};
    TRY(produce(run->dispatcher, &product, &command, &moved, NULL));
    run_report_movement(run, volume(slice.count) * dtype_bytes(target.settings.dtype),
                        moved.report.ms);
    if (is_new && slice_is_strided(&slice))
        run_warn(run,
                 "The new field \"%s\" has the size of \"%s\", and is zero around the points that "
                 "were taken; for a smaller one, create it first on a grid of %s.",
                 copy->out.text, field.name.text, phrase_triple(slice.count).text);
    return PENCIL_OK;
}

const Operation COPY = {
    .name = "copy", .argument_bytes = sizeof(CopyRequest), .decode = decode, .run = run_copy};
