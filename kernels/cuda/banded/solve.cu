/* Banded solves. A thread takes a line, and holds one stretch of it in registers. A block is one
   warp, so that its share of shared memory fits any GPU.

   All that a warp needs for a stretch is copied to shared memory while it works on the one before.
   That includes the page, because even a load that hits in L1 waits for the misses ahead of it.
   Where the lines lie side by side, each thread copies its own cells. Where each line is
   contiguous, the warp copies along them, and shared memory turns them round. */
#include "arithmetic/banded/line.h"
#include "cuda/launch.cuh"

namespace {

template <int REACH, bool IS_PERIODIC, int LANES> struct Shape {
    static constexpr int lanes = LANES;
    static constexpr int resident_warps = REACH == 0 ? 12 : 8; /* more would spill registers */
    static constexpr __host__ __device__ SystemShape get() {
        return {REACH, IS_PERIODIC, LANES};
    }
};

/* Starts a copy to shared memory. */
template <typename Item> __device__ void fetch(Item *to, const void *from) {
#if __CUDA_ARCH__ >= 800
    unsigned shared = __cvta_generic_to_shared(to);
    if constexpr (sizeof(Item) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(from)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared), "l"(from),
                     "n"(sizeof(Item))
                     : "memory");
#else
    *to = *(const Item *)from;
#endif
}

/* Ends a group of copies. */
__device__ void end_fetches() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits for the oldest of so many groups. */
template <int GROUPS> __device__ void await_fetches() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(GROUPS - 1) : "memory");
#endif
    __syncwarp();
}

/* Of the lines of a warp. Where it is even, which is usual, arithmetic finds their starts more
   quickly than a list in shared memory. */
struct Spacing {
    bool is_even;
    int gap;

    static __device__ Spacing of(const char *start) {
        int64_t own = (int64_t)start, first = __shfl_sync(~0u, own, 0);
        int gap = (int)(__shfl_sync(~0u, own, 1) - first);
        return {__all_sync(~0u, own == first + (int64_t)gap * threadIdx.x) != 0, gap};
    }
};

template <typename Real, typename Shape, bool IS_TURNED> struct Sweeper {
    /* Cells of 16 bytes are loaded straight into registers, which takes 1.7 passes instead of 2.5.
     */
    static constexpr bool IS_DIRECT = Shape::lanes * sizeof(Real) == 16 && !IS_TURNED;
    static constexpr int STAGES = IS_DIRECT ? 1 : 2;
    static constexpr int LENGTH = stretch_length(Shape::get());
    static constexpr int PAGE_PAIRS = page_numbers(Shape::get()) / 2;
    static constexpr int CARRIED = carried_count(Shape::get());
    static constexpr int LINES_TO_A_COPY = WARP_THREADS / LENGTH;

    struct alignas(Shape::lanes * sizeof(Real)) Element {
        Real lane[Shape::lanes];
    };

    /* Rows of cells have an odd length, so that no two lines meet in a bank. */
    struct Stage {
        double2 page[PAGE_PAIRS];
        double mark[CARRIED][WARP_THREADS];
        Element cells[IS_DIRECT ? 1 : WARP_THREADS][LENGTH + 1];
    };

    struct Shared {
        Stage stages[STAGES];
        const char *from[IS_TURNED ? WARP_THREADS : 1], *to[IS_TURNED ? WARP_THREADS : 1];
    };

    const BandedTask &task;
    Shared &shared;
    int me, warp_lines; /* a thread beyond those repeats the last line, but writes nothing */
    const char *from;
    char *to;
    Numbers marks;
    LineState line;
    Spacing from_spacing = {}, to_spacing = {};

    __device__ int64_t stretches() const {
        return stretch_count(Shape::get(), task.count[2]);
    }

    /* Calls move(line, address) for the cells of a turned stretch that this thread copies. */
    template <typename Move>
    __device__ void go_along(const char *const *starts, Spacing spacing, int64_t along, Move move) {
        if (spacing.is_even) {
            const char *address = starts[me / LENGTH] + along;
            FOR_EACH(i, LENGTH) {
                move(i * LINES_TO_A_COPY + me / LENGTH,
                     address + (int64_t)spacing.gap * (i * LINES_TO_A_COPY));
            }
            return;
        }
        FOR_EACH(i, LENGTH) {
            int other = i * LINES_TO_A_COPY + me / LENGTH;
            move(other, starts[other] + along);
        }
    }

    __device__ void fetch_cells(Stage &stage, int64_t first, int count) {
        int64_t step = task.from.stride[2];
        int cell = me % LENGTH;
        if (IS_TURNED && cell < count)
            go_along(shared.from, from_spacing, (first + cell) * step,
                     [&](int other, const char *at) { fetch(&stage.cells[other][cell], at); });
        const char *at = from + first * step;
        FOR_EACH(i, IS_TURNED || IS_DIRECT ? 0 : LENGTH) {
            if (i < count)
                fetch(&stage.cells[me][i], at);
            at += step;
        }
    }

    /* A stretch beyond the line's ends makes an empty group. */
    __device__ void fetch_stretch(int stretch, bool with_mark) {
        if (stretch >= 0 && stretch < stretches()) {
            Stage &stage = shared.stages[stretch % STAGES];
            fetch_cells(stage, (int64_t)stretch * LENGTH,
                        stretch_cells(Shape::get(), &task, stretch));
            const double2 *page =
                (const double2 *)task.system.pages + (int64_t)stretch * PAGE_PAIRS;
            FOR_EACH(i, (PAGE_PAIRS + WARP_THREADS - 1) / WARP_THREADS) {
                if (int pair = i * WARP_THREADS + me; pair < PAGE_PAIRS)
                    fetch(&stage.page[pair], page + pair);
            }
            FOR_EACH(i, CARRIED) {
                if (with_mark && stretch > 0)
                    fetch(&stage.mark[i][me], number_at(mark_of(Shape::get(), marks, stretch), i));
            }
        }
        end_fetches();
    }

    __device__ void load(const Stage &stage, int stretch, int count, Element (&held)[LENGTH]) {
        const char *at = from + (int64_t)stretch * LENGTH * task.from.stride[2];
        FOR_EACH(i, LENGTH) {
            held[i] = {};
            if (IS_DIRECT && i < count)
                held[i] = *(const Element *)at;
            at += task.from.stride[2];
        }
        await_fetches<STAGES>();
        FOR_EACH(i, IS_DIRECT ? 0 : LENGTH) {
            held[i] = stage.cells[me][i];
        }
    }

    static __device__ LineCell widened(Element element) {
        return {{element.lane[0], element.lane[Shape::lanes - 1]}, 0};
    }

    static __device__ Element rounded(const LineCell &cell) {
        Element element;
        FOR_EACH(lane, Shape::lanes) {
            element.lane[lane] = (Real)cell.lane[lane];
        }
        return element;
    }

    static __device__ const double *row(const Stage &stage, int cell) {
        return (const double *)stage.page + row_in_page(Shape::get(), cell);
    }

    __device__ __forceinline__ void climb(int stretch, int count, bool is_cut) {
        const Stage &stage = shared.stages[stretch % STAGES];
        Element held[LENGTH];
        load(stage, stretch, count, held);
        if (me < warp_lines)
            line_mark(Shape::get(), &line, marks, stretch);
        FOR_EACH(i, LENGTH) {
            LineCell cell = widened(held[i]);
            if (i < count)
                line_climb(Shape::get(), &task, is_cut, &line, row(stage, i), &cell);
        }
    }

    __device__ void store_turned(const Stage &stage, int64_t first, int count) {
        __syncwarp();
        int cell = me % LENGTH;
        if (cell < count)
            go_along(shared.to, to_spacing, (first + cell) * task.to.stride[2],
                     [&](int other, const char *at) {
                         __builtin_assume(__isGlobal(at));
                         if (other < warp_lines)
                             *(Element *)at = stage.cells[other][cell];
                     });
    }

    __device__ __forceinline__ void descend(int stretch, int count) {
        Stage &stage = shared.stages[stretch % STAGES];
        Element held[LENGTH];
        LineCell cells[LENGTH];
        load(stage, stretch, count, held);
        line_resume(Shape::get(), &task, &line, stretch, row(stage, 0),
                    {&stage.mark[0][me], WARP_THREADS});
        FOR_EACH(i, LENGTH) {
            cells[i] = widened(held[i]);
            if (i < count)
                line_eliminate(Shape::get(), &task, &line, row(stage, i), &cells[i]);
        }
        int64_t first = (int64_t)stretch * LENGTH;
        char *address = to + (first + LENGTH) * task.to.stride[2];
        FOR_EACH(back, LENGTH) {
            int i = LENGTH - 1 - back;
            address -= task.to.stride[2];
            if (i >= count)
                continue;
            line_substitute(Shape::get(), &line, row(stage, i), &cells[i]);
            if (IS_TURNED)
                stage.cells[me][i] = rounded(cells[i]);
            else if (me < warp_lines)
                *(Element *)address = rounded(cells[i]);
        }
        if (IS_TURNED)
            store_turned(stage, first, count);
    }

    /* Whole stretches have code of their own, without a branch from cell to cell. */
    __device__ void go_up() {
        FOR_EACH(ahead, STAGES - 1) {
            fetch_stretch(ahead, false);
        }
        for (int stretch = 0; stretch < stretches(); stretch++) {
            fetch_stretch(stretch + STAGES - 1, false);
            int count = stretch_cells(Shape::get(), &task, stretch);
            if (count < LENGTH)
                climb(stretch, count, true);
            else if (task.pieces > 1 && !is_ladder(Shape::get()))
                climb(stretch, LENGTH, true);
            else
                climb(stretch, LENGTH, false);
            __syncwarp();
        }
    }

    __device__ void go_down() {
        int last = (int)stretches() - 1;
        FOR_EACH(ahead, STAGES - 1) {
            fetch_stretch(last - ahead, true);
        }
        for (int stretch = last; stretch >= 0; stretch--) {
            fetch_stretch(stretch - (STAGES - 1), true);
            int count = stretch_cells(Shape::get(), &task, stretch);
            if (count < LENGTH)
                descend(stretch, count);
            else
                descend(stretch, LENGTH);
            __syncwarp();
        }
    }
};

template <typename Real, typename Shape, bool IS_TURNED>
__global__ void __launch_bounds__(WARP_THREADS, Shape::resident_warps)
    sweep_kernel(const __grid_constant__ BandedTask task) {
    using Warp = Sweeper<Real, Shape, IS_TURNED>;
    __shared__ typename Warp::Shared shared;
    const SystemShape shape = Shape::get();
    int me = threadIdx.x;
    int64_t lines = line_count(&task);
    int64_t first = (int64_t)blockIdx.x * WARP_THREADS;
    int warp_lines = (int)min(lines - first, (int64_t)WARP_THREADS);
    int64_t number = first + min(me, warp_lines - 1);
    LinePlace place = line_place(&task, number);
    Warp sweeper = {task,
                    shared,
                    me,
                    warp_lines,
                    task.from.data + line_offset(&task.from, place, sizeof(Real)),
                    task.to.data + line_offset(&task.to, place, sizeof(Real)),
                    {task.marks + number, lines},
                    line_open(shape, &task, place)};
    if (IS_TURNED) {
        shared.from[me] = sweeper.from;
        shared.to[me] = sweeper.to;
        sweeper.from_spacing = Spacing::of(sweeper.from);
        sweeper.to_spacing = Spacing::of(sweeper.to);
        __syncwarp();
    }
    if (task.phase != BANDED_DOWN)
        sweeper.go_up();
    if (task.phase == BANDED_DOWN)
        line_take_starts(shape, &sweeper.line, line_numbers(&task.starts, place));
    else if (task.phase == BANDED_WHOLE)
        line_turn(shape, &task, &sweeper.line);
    else if (me < warp_lines)
        line_give_ends(shape, &sweeper.line, line_numbers(&task.ends, place));
    if (task.phase != BANDED_UP)
        sweeper.go_down();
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
    int64_t lines = line_count(&task);
    if (task.phase == BANDED_JOIN)
        return launch(join_kernel<Shape>, "join_kernel", stream, {ceil_div(lines, BLOCK_THREADS)},
                      task);
    auto kernel = task.dtype.scalar == PENCIL_F64 ? sweep_kernel_for<double, Shape>(task)
                                                  : sweep_kernel_for<float, Shape>(task);
    void *arguments[] = {const_cast<BandedTask *>(&task)};
    return cuda_status(cudaLaunchKernel((const void *)kernel,
                                        (unsigned)ceil_div(lines, WARP_THREADS), WARP_THREADS,
                                        arguments, 0, (cudaStream_t)stream),
                       "sweep_kernel");
}

} // namespace

pencil_status cuda_solve_lines(Stream stream, const BandedTask *task) {
#define SOLVE(reach, is_periodic, lanes)                                                           \
    if (line_count(task) > 0 && shape_is(task->system.shape, reach, is_periodic, lanes))           \
        return solve<Shape<reach, is_periodic, lanes>>(stream, *task);
    FOR_EACH_SYSTEM_SHAPE(SOLVE)
    return PENCIL_OK;
}
