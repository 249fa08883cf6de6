/* Cosine transforms on a GPU: which passes a shape takes, and where their arrays lie. Dimensions
   of the usual lengths take a tiled pass each. The others go through cuFFT, where one pass serves
   all three for the usual kinds, at the cost of a real FFT and two copies. */
#include "cosine_pass.cuh"
#include "cosine_tiles.cuh"
#include "cufft.cuh"
#include "entries.cuh"
#include "items.cuh"

#include <stdlib.h>

namespace {

constexpr int64_t WORK_ALIGNMENT = 256;

/* The work area holds the line from 0 on, its modes, and then what cuFFT needs. */
struct PlannedPass {
    CosinePass pass;
    cufftHandle handle;
    int64_t modes_start, cufft_start, cufft_bytes;
};

struct CosinePlan {
    TiledPass tiled[3];
    PlannedPass passes[3];
    int tiled_count, count;
};

CosineAxis left_alone(int64_t points) {
    return {PENCIL_BASIS_POINTS, points, points, false, false};
}

/* Leading dimensions of one point would leave a warp nothing to read side by side. */
FftShape without_leading_points(FftShape shape) {
    while (shape.count[0] == 1 && !shape.cosines[0]) {
        for (int dim = 0; dim < 2; dim++) {
            shape.count[dim] = shape.count[dim + 1];
            shape.cosines[dim] = shape.cosines[dim + 1];
        }
        shape.count[2] = 1;
        shape.cosines[2] = PENCIL_BASIS_POINTS;
    }
    return shape;
}

/* Mirrored lines stay apart, since together they would need up to eight times the room. */
bool goes_with_first(const FftShape &shape, int dim) {
    CosineAxis first = cosine_axis(&shape, 0), other = cosine_axis(&shape, dim);
    return first.kind && other.kind && first.length == first.points &&
           other.length == other.points && first.is_backward == other.is_backward;
}

/* The pass along the dimensions that are `taken`, without its line and modes. */
CosinePass outline_pass(const FftShape &shape, const bool taken[3]) {
    CosinePass pass = {};
    pass.is_across = !taken[0];
    bool swaps = pass.is_across ? taken[1] : taken[2] && !taken[1];
    const int64_t row = shape.lanes * shape.count[0];
    const int64_t stride[3] = {shape.lanes, row, row * shape.count[1]};
    for (int i = 0; i < 3; i++) {
        int dim = i > 0 && swaps ? 3 - i : i;
        pass.axes[i] = taken[dim] ? cosine_axis(&shape, dim) : left_alone(shape.count[dim]);
        pass.field.stride[i] = stride[dim];
        pass.rank += taken[dim];
        pass.is_backward |= pass.axes[i].is_backward;
    }
    pass.field.lane_stride = 1;
    pass.lane_bits = shape.lanes - 1;
    if (pass.is_across) { /* the two parts of a complex number are just two lines */
        pass.axes[0] = left_alone(row);
        pass.field.stride[0] = 1;
        pass.lane_bits = 0;
    }
    return pass;
}

/* Along dimension 0 the FFT works in place, on padded rows. */
CufftLayout lay_out_along(PlannedPass &planned, int64_t real_bytes) {
    CosinePass &pass = planned.pass;
    int64_t row = 2 * (pass.axes[0].length / 2 + 1), plane = row * pass.axes[1].length;
    int64_t all = plane * pass.axes[2].length;
    pass.line = {{1, row, plane}, all};
    pass.modes = {{2, row, plane}, all};
    planned.cufft_start = round_up((all << pass.lane_bits) * real_bytes, WORK_ALIGNMENT);
    CufftLayout layout = {};
    layout.is_padded = true;
    layout.batch = 1 << pass.lane_bits;
    for (int dim = 2; dim >= 0; dim--)
        if (dim >= pass.rank)
            layout.batch *= pass.axes[dim].length;
        else if (dim == 0 || pass.axes[dim].length > 1)
            layout.sizes[layout.rank++] = pass.axes[dim].length;
    return layout;
}

CufftLayout lay_out_across(PlannedPass &planned, int64_t real_bytes) {
    CosinePass &pass = planned.pass;
    int64_t row = pass.axes[0].length, lines = row * pass.axes[1].length,
            length = pass.axes[2].length;
    pass.line = {{1, row, lines}, 0};
    pass.modes = {{2, 2 * row, 2 * lines}, 0};
    planned.modes_start = round_up(lines * length * real_bytes, WORK_ALIGNMENT);
    planned.cufft_start =
        planned.modes_start + round_up(2 * lines * (length / 2 + 1) * real_bytes, WORK_ALIGNMENT);
    return {1, {length}, lines, true, false};
}

pencil_status add_pass(FftPlan *plan, const FftShape &shape, const bool taken[3]) {
    CosinePlan *cosines = (CosinePlan *)plan->handle;
    PlannedPass &planned = cosines->passes[cosines->count];
    planned.pass = outline_pass(shape, taken);
    int64_t real_bytes = shape.is_double ? 8 : 4;
    CufftLayout layout = planned.pass.is_across ? lay_out_across(planned, real_bytes)
                                                : lay_out_along(planned, real_bytes);
    TRY(cufft_plan(layout, cufft_type(shape.is_double, true, planned.pass.is_backward),
                   &planned.handle, &planned.cufft_bytes));
    cosines->count++;
    plan->work_bytes = max64(plan->work_bytes, planned.cufft_start + planned.cufft_bytes);
    return PENCIL_OK;
}

/* Takes the dimensions that it has planned out of `shape`. */
pencil_status add_tiled_passes(FftPlan *plan, FftShape &shape) {
    CosinePlan *cosines = (CosinePlan *)plan->handle;
    for (int dim = 0; dim < 3; dim++) {
        TiledPass &pass = cosines->tiled[cosines->tiled_count];
        bool fits = false;
        if (shape.cosines[dim])
            TRY(plan_tiled_pass(shape, dim, &pass, &fits));
        if (!fits)
            continue;
        cosines->tiled_count++;
        plan->work_bytes = max64(plan->work_bytes, pass.work_bytes);
        shape.cosines[dim] = PENCIL_BASIS_POINTS;
    }
    return PENCIL_OK;
}

pencil_status add_passes(FftPlan *plan) {
    FftShape shape = without_leading_points(plan->shape);
    TRY(add_tiled_passes(plan, shape));
    const bool together[3] = {true, goes_with_first(shape, 1), goes_with_first(shape, 2)};
    if (shape.cosines[0])
        TRY(add_pass(plan, shape, together));
    for (int dim = 1; dim < 3; dim++) {
        const bool alone[3] = {false, dim == 1, dim == 2};
        if (shape.cosines[dim] && !together[dim])
            TRY(add_pass(plan, shape, alone));
    }
    return PENCIL_OK;
}

template <typename Real, int RANK>
pencil_status run_pass(Stream stream, const PlannedPass &planned, const FftArrays &arrays) {
    using Work = CosineWork<Real, RANK>;
    const CosinePass &pass = planned.pass;
    int64_t reals[3], turns[3];
    for (int dim = 0; dim < 3; dim++) {
        int64_t length = pass.axes[dim].length, shift = dim == 0 ? pass.lane_bits : 0;
        reals[dim] = length << shift;
        turns[dim] = (Work::transforms(dim) ? length / 2 + 1 : length) << shift;
    }
    Real *from = (Real *)arrays.from, *to = (Real *)arrays.to;
    Real *line = (Real *)arrays.work, *modes = (Real *)(arrays.work + planned.modes_start);
    char *work = planned.cufft_bytes > 0 ? arrays.work + planned.cufft_start : NULL;
    const char *name = "a cosine kernel";
    if (pass.is_backward) {
        TRY(launch_items(name, stream, turns,
                         Turning<Real, RANK, true>{{pass, from, modes, arrays.scale}}));
        TRY(cufft_run(planned.handle, stream, modes, line, work, true));
        return launch_items(name, stream, reals, Placing<Real, RANK, true>{{pass, line, to, 1}});
    }
    TRY(launch_items(name, stream, reals, Placing<Real, RANK, false>{{pass, from, line, 1}}));
    TRY(cufft_run(planned.handle, stream, line, modes, work, false));
    return launch_items(name, stream, turns,
                        Turning<Real, RANK, false>{{pass, modes, to, arrays.scale}});
}

template <typename Real>
pencil_status run_passes(Stream stream, const CosinePlan &cosines, FftArrays arrays) {
    decltype(&run_pass<Real, 0>) runners[] = {run_pass<Real, 0>, run_pass<Real, 1>,
                                              run_pass<Real, 2>, run_pass<Real, 3>};
    for (int i = 0; i < cosines.tiled_count; i++) {
        TRY(run_tiled_pass(stream, cosines.tiled[i], sizeof(Real) == 8, arrays));
        arrays.from = arrays.to;
        arrays.scale = 1;
    }
    for (int i = 0; i < cosines.count; i++) {
        const CosinePass &pass = cosines.passes[i].pass;
        TRY(runners[pass.is_across ? 0 : pass.rank](stream, cosines.passes[i], arrays));
        arrays.from = arrays.to;
        arrays.scale = 1;
    }
    return PENCIL_OK;
}

} // namespace

void destroy_cuda_cosines(FftPlan *plan) {
    CosinePlan *cosines = (CosinePlan *)plan->handle;
    for (int i = 0; i < cosines->count; i++)
        cufft_destroy(cosines->passes[i].handle);
    free(cosines);
}

pencil_status plan_cuda_cosines(FftPlan *plan) {
    plan->handle = calloc(1, sizeof(CosinePlan));
    if (!plan->handle)
        return FAIL_NO_MEMORY("an FFT plan", sizeof(CosinePlan), -1);
    pencil_status status = add_passes(plan);
    if (status != PENCIL_OK)
        destroy_cuda_cosines(plan);
    return status;
}

pencil_status run_cuda_cosines(Stream stream, const FftPlan *plan, const FftArrays *arrays) {
    const CosinePlan &cosines = *(const CosinePlan *)plan->handle;
    return plan->shape.is_double ? run_passes<double>(stream, cosines, *arrays)
                                 : run_passes<float>(stream, cosines, *arrays);
}
