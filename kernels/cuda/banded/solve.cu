/* Banded solves. A thread takes a line, and holds one stretch of it in registers. Where the lines
   lie side by side, a warp's loads coalesce as they are. Where each is contiguous, the warp loads
   its stretches along them, and turns them in shared memory. */
#include "arithmetic/banded/line.h"
#include "cuda/launch.cuh"

namespace {

constexpr unsigned WHOLE_WARP = ~0U;

/* A warp's tile has a row for each line, of odd length so that no two meet in a bank. */
constexpr int TILE_ROW = STRETCH_CELLS + 1, LINES_TO_A_LOAD = WARP_THREADS / STRETCH_CELLS;

template <int REACH, bool IS_PERIODIC, int LANES> struct Shape {
    static constexpr int lanes = LANES;
    static __device__ SystemShape get() {
        return {REACH, IS_PERIODIC, LANES};
    }
};

/* A thread's stretch, as it lies in memory. */
template <typename Real, int LANES, bool IS_TURNED> struct Stretch {
    struct alignas(LANES * sizeof(Real)) Element {
        Real lane[LANES];
    };
    Element elements[STRETCH_CELLS];

    /* Calls visit(element, address) for those that this thread moves. A thread past the last line
       has a negative offset. */
    template <typename Visit>
    __device__ void for_each_address(const LineArray &array, int64_t offset, int64_t first,
                                     int cells, Visit visit) {
        int me = threadIdx.x % WARP_THREADS;
        FOR_EACH(i, STRETCH_CELLS) {
            int cell = IS_TURNED ? me % STRETCH_CELLS : i;
            int64_t line = IS_TURNED ? __shfl_sync(WHOLE_WARP, offset,
                                                   i * LINES_TO_A_LOAD + me / STRETCH_CELLS)
                                     : offset;
            if (cell < cells && line >= 0)
                visit(elements[i],
                      (Element *)(array.data + line + (first + cell) * array.stride[2]));
        }
    }

    /* From the elements that each thread has loaded to those of its own line, or back. */
    __device__ void turn(bool to_own) {
        if constexpr (IS_TURNED) {
            __shared__ Real tiles[BLOCK_THREADS * TILE_ROW];
            int me = threadIdx.x % WARP_THREADS;
            Real *own = tiles + threadIdx.x * TILE_ROW;
            Real *moved = own + (me / STRETCH_CELLS - me) * TILE_ROW + me % STRETCH_CELLS;
            FOR_EACH(lane, LANES) {
                FOR_EACH(i, STRETCH_CELLS) {
                    (to_own ? moved[i * LINES_TO_A_LOAD * TILE_ROW] : own[i]) =
                        elements[i].lane[lane];
                }
                __syncwarp();
                FOR_EACH(i, STRETCH_CELLS) {
                    elements[i].lane[lane] =
                        to_own ? own[i] : moved[i * LINES_TO_A_LOAD * TILE_ROW];
                }
                __syncwarp();
            }
        }
    }

    __device__ void load(const LineArray &array, int64_t offset, int64_t first, int cells) {
        FOR_EACH(i, STRETCH_CELLS) {
            elements[i] = {};
        }
        for_each_address(array, offset, first, cells,
                         [](Element &element, const Element *address) { element = *address; });
        turn(true);
    }

    __device__ void store(const LineArray &array, int64_t offset, int64_t first, int cells) {
        turn(false);
        for_each_address(array, offset, first, cells,
                         [](const Element &element, Element *address) { *address = element; });
    }

    __device__ LineCell get(int i) const {
        return {{elements[i].lane[0], elements[i].lane[LANES - 1]}, 0};
    }

    __device__ void put(int i, const LineCell &cell) {
        FOR_EACH(lane, LANES) {
            elements[i].lane[lane] = (Real)cell.lane[lane];
        }
    }
};

template <typename Real, typename Shape, bool IS_TURNED> struct Sweeper {
    const BandedTask &task;
    bool has_line; /* otherwise the thread only helps its warp to load and store */
    int64_t from, to;
    Numbers marks;
    LineState line;

    __device__ void go_up(int64_t stretch, int count) {
        Stretch<Real, Shape::lanes, IS_TURNED> held;
        int64_t first = stretch * STRETCH_CELLS;
        held.load(task.from, from, first, count);
        if (has_line)
            line_mark(Shape::get(), &line, marks, stretch);
        FOR_EACH(i, STRETCH_CELLS) {
            LineCell cell = held.get(i);
            if (i < count)
                line_climb(Shape::get(), &task, &line, first + i, &cell);
        }
    }

    __device__ void go_down(int64_t stretch, int count) {
        Stretch<Real, Shape::lanes, IS_TURNED> held;
        LineCell cells[STRETCH_CELLS];
        int64_t first = stretch * STRETCH_CELLS;
        held.load(task.from, from, first, count);
        line_resume(Shape::get(), &task, &line, marks, stretch);
        FOR_EACH(i, STRETCH_CELLS) {
            cells[i] = held.get(i);
            if (i < count)
                line_eliminate(Shape::get(), &task, &line, first + i, &cells[i]);
        }
        FOR_EACH(back, STRETCH_CELLS) {
            int i = STRETCH_CELLS - 1 - back;
            if (i < count)
                line_substitute(Shape::get(), &task, &line, first + i, &cells[i]);
            held.put(i, cells[i]);
        }
        held.store(task.to, to, first, count);
    }
};

#ifndef SWEEP_BLOCKS
#define SWEEP_BLOCKS 2
#endif

template <typename Real, typename Shape, bool IS_TURNED>
__global__ void __launch_bounds__(BLOCK_THREADS, SWEEP_BLOCKS)
    sweep_kernel(const __grid_constant__ BandedTask task) {
    const SystemShape shape = Shape::get();
    int64_t lines = line_count(&task), number = (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (number - (IS_TURNED ? threadIdx.x % WARP_THREADS : 0) >= lines)
        return;
    bool has_line = !IS_TURNED || number < lines;
    number = has_line ? number : lines - 1;
    LinePlace place = line_place(&task, number);
    Sweeper<Real, Shape, IS_TURNED> sweeper = {
        task,
        has_line,
        has_line ? line_offset(&task.from, place, sizeof(Real)) : -1,
        has_line ? line_offset(&task.to, place, sizeof(Real)) : -1,
        {task.marks + number, lines},
        line_open(shape, &task, place)};
    int stretches = (int)stretch_count(task.count[2]);
    if (task.phase == BANDED_DOWN) {
        line_take_starts(shape, &sweeper.line, line_numbers(&task.starts, place));
    } else {
        for (int stretch = 0; stretch < stretches; stretch++)
            sweeper.go_up(stretch, stretch_cells(&task, stretch));
        if (task.phase == BANDED_UP) {
            if (has_line)
                line_give_ends(shape, &sweeper.line, line_numbers(&task.ends, place));
            return;
        }
        if (has_line)
            line_turn(shape, &task, &sweeper.line);
    }
    for (int stretch = stretches - 1; stretch >= 0; stretch--)
        sweeper.go_down(stretch, stretch_cells(&task, stretch));
}

template <typename Shape>
__global__ void __launch_bounds__(BLOCK_THREADS)
    join_kernel(const __grid_constant__ BandedTask task) {
    int64_t number = (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (number >= line_count(&task))
        return;
    LinePlace place = line_place(&task, number);
    line_join(Shape::get(), &task.system, line_square(Shape::get(), &task.system, place),
              task.pieces, line_numbers(&task.ends, place), line_numbers(&task.starts, place));
}

template <typename Real, typename Shape> auto sweep_kernel_for(const BandedTask &task) {
    return task.from.stride[2] < task.from.stride[0] ? sweep_kernel<Real, Shape, true>
                                                     : sweep_kernel<Real, Shape, false>;
}

template <typename Shape> pencil_status solve(Stream stream, const BandedTask &task) {
    auto kernel = task.phase == BANDED_JOIN         ? join_kernel<Shape>
                  : task.dtype.scalar == PENCIL_F64 ? sweep_kernel_for<double, Shape>(task)
                                                    : sweep_kernel_for<float, Shape>(task);
    return launch(kernel, "the banded solve", stream, {ceil_div(line_count(&task), BLOCK_THREADS)},
                  task);
}

} // namespace

pencil_status cuda_solve_lines(Stream stream, const BandedTask *task) {
#define SOLVE(reach, is_periodic, lanes)                                                           \
    if (line_count(task) > 0 && shape_is(task->system.shape, reach, is_periodic, lanes))           \
        return solve<Shape<reach, is_periodic, lanes>>(stream, *task);
    FOR_EACH_SYSTEM_SHAPE(SOLVE)
    return PENCIL_OK;
}
