/* A block's tile: who takes which line, where its tables are, and its load and store. A thread
   stays with one line throughout a phase. */
#ifndef PENCIL_CUDA_PASSES_TILE_CUH
#define PENCIL_CUDA_PASSES_TILE_CUH

#include "cuda/passes/butterflies.cuh"
#include "cuda/passes/task.h"

#define TILE_METHOD __device__ __forceinline__

/* The items `first`, `first + step` and so on of a line. */
struct Share {
    int line, first, step;
};

/* A line too long for shared memory has its tile in a workspace. Then each phase is a launch, and
   several blocks may take a slice each. */
template <typename Number, bool SHARED> struct Tile {
    using Real = Number;
    static constexpr bool IS_SHARED = SHARED;

    const TileShape shape;
    const BlockShape block;
    const TileTask &task;
    char *const memory;
    uint32_t number;

    TILE_METHOD Share share(unsigned lines, bool is_along) const {
        const unsigned thread = threadIdx.x, sharers = block.threads / lines;
        Share taken = {(int)(is_along ? thread / sharers : thread % lines),
                       (int)(is_along ? thread % sharers : thread / lines), (int)sharers};
        if (!IS_SHARED) {
            taken.first += blockIdx.y * sharers;
            taken.step *= gridDim.y;
        }
        return taken;
    }

    /* Of the tile's own lines, which are half as many if it is paired. */
    TILE_METHOD Share cell_share(bool is_along = !IS_SHARED) const {
        return share(shape.lines >> shape.is_paired, is_along);
    }

    TILE_METHOD Cell<Real> *line_cells(int line) const {
        Cell<Real> *cells = (Cell<Real> *)memory;
        return IS_SHARED ? cells + line * shape.pitch : cells + (int64_t)line * shape.pitch;
    }

    TILE_METHOD const char *global_table(TablePlace at) const {
        return task.tables + ((int64_t)at + blockIdx.y * block.strands.table_units) * TABLE_UNIT;
    }

    template <typename Entry> TILE_METHOD const Entry *table(TablePlace at) const {
        return (const Entry *)(IS_SHARED && block.table_units > 0
                                   ? memory + block.tables_start +
                                         (at - shape.tile_tables) * TABLE_UNIT
                                   : global_table(at));
    }

    /* A line of the field. One past the last stands for the last, so that it can be read. */
    struct Line {
        uint32_t inner, outer, lane;
        bool exists;
        Real *slots;
        int twin;
    };

    TILE_METHOD Line field_line(int line) const {
        const uint32_t index = number * shape.lines + line, outer = index / task.row,
                       inner = index - outer * task.row;
        const uint32_t last = task.row_lines - 1,
                       taken = outer < task.rows ? min(inner, last) : last;
        return {taken >> shape.lane_bits,
                min(outer, task.rows - 1),
                taken & shape.lane_bits,
                inner <= last && outer < task.rows,
                (Real *)line_cells(line >> shape.is_paired),
                line & shape.is_paired};
    }

    /* What this block takes of a stretch. Runs lie in the workspace, which is one stretch. */
    TILE_METHOD Stretch strand_of(Stretch stretch, const Port &port, bool is_run) const {
        const int count = block.strands.count, strand = blockIdx.y;
        if (count == 0)
            return stretch;
        const int first = is_run ? 0 : (stretch.first - strand + count - 1) / count;
        stretch.data +=
            (is_run ? strand * port.count : first * count + strand - stretch.first) * stretch.step;
        stretch.first = first;
        stretch.end = is_run ? port.count : (stretch.end - strand + count - 1) / count;
        stretch.step *= is_run ? 1 : count;
        return stretch;
    }

    TILE_METHOD Stretch target() const {
        return strand_of(task.to, shape.to, block.strands.writes_runs);
    }

    TILE_METHOD char *address(const Stretch &stretch, const Line &line) const {
        return stretch.data + line.inner * stretch.inner_stride +
               line.outer * stretch.outer_stride + line.lane * sizeof(Real);
    }

    TILE_METHOD int slot_of(const Port &port, int twin, int point) const {
        const int index = twin * port.count + point;
        return !port.slots ? port.first_slot + point * port.lanes
               : IS_SHARED ? table<uint16_t>(port.slots)[index]
                           : table<int>(port.slots)[index];
    }

    /* A line that does not exist has no weight. */
    TILE_METHOD LineEntry look_up_entry(int index) const {
        const Line line = field_line(index);
        const LineEntry *inner = (const LineEntry *)(task.tables +
                                                     (int64_t)shape.inner_entries * TABLE_UNIT),
                        *outer = (const LineEntry *)(task.tables +
                                                     (int64_t)shape.outer_entries * TABLE_UNIT);
        const LineEntry a = inner[task.first_inner + line.inner],
                        b = outer[task.first_outer + line.outer];
        return {a.square + b.square, line.exists ? a.weight * b.weight : 0,
                line.exists ? a.count * b.count : 0, a.spectrum + b.spectrum};
    }

    TILE_METHOD LineEntry line_entry(int line) const {
        return IS_SHARED ? ((const LineEntry *)(memory + block.entries_start))[line]
                         : look_up_entry(line);
    }

    /* False if the block has no tile in this turn. */
    TILE_METHOD bool take_turn(uint32_t turn) {
        if (shape.to.count > 0) { /* only shells have a table of several rows */
            number = blockIdx.x + turn * task.blocks[0];
            return number < task.tiles[0];
        }
        const uint32_t inner = blockIdx.x % task.blocks[0] + turn % task.row_turns * task.blocks[0],
                       outer = blockIdx.x / task.blocks[0] + turn / task.row_turns * task.blocks[1];
        number = inner + outer * task.tiles[0];
        return inner < task.tiles[0] && outer < task.tiles[1];
    }

    /* Straight into shared memory, so that the whole tile is on its way at once. Past L1, each
       cell that is not beside its neighbour's would be a request of its own. */
    template <typename Item> static TILE_METHOD void fetch(Item *to, const char *from) {
#if __CUDA_ARCH__ >= 800
        if constexpr (IS_SHARED) {
            asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %2;" ::"r"(
                             (unsigned)__cvta_generic_to_shared(to)),
                         "l"(from), "n"(sizeof(Item)));
            return;
        }
#endif
        *to = *(const Item *)from;
    }

    TILE_METHOD void fetch_tables() const {
        for (int i = threadIdx.x; i < block.table_units; i += block.threads)
            fetch((Cell<double> *)(memory + block.tables_start) + i,
                  global_table(shape.tile_tables + i));
    }

    static TILE_METHOD void await_fetches() {
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    }

    /* Calls move(slot, address) for this thread's points of a stretch. */
    template <typename Move>
    TILE_METHOD void visit(const Port &port, const Stretch &stretch, int first, int end,
                           const Share &at, const Line &line, Move move) const {
        char *place = address(stretch, line) + at.first * stretch.step;
        const int64_t step = at.step * stretch.step;
        constexpr int BATCH = 4;
        int point = first + at.first;
#pragma unroll 1
        for (; point + (BATCH - 1) * at.step < end; point += BATCH * at.step) {
            int slots[BATCH];
            UNROLLED for (int i = 0; i < BATCH; i++) slots[i] =
                slot_of(port, line.twin, point + i * at.step);
            UNROLLED for (int i = 0; i < BATCH; i++, place += step)
                move(line.slots + slots[i], place);
        }
#pragma unroll 1
        for (; point < end; point += at.step, place += step)
            move(line.slots + slot_of(port, line.twin, point), place);
    }

    TILE_METHOD void load() const {
        const Share at = share(shape.lines, task.reads_along);
        const Line line = field_line(at.line);
        const bool is_whole = shape.from.lanes == 2 && !task.is_misaligned;
#pragma unroll 1
        for (int i = 0; i < task.stretches; i++) {
            const Stretch from = strand_of(task.from[i], shape.from, block.strands.reads_runs);
            if (is_whole)
                visit(shape.from, from, from.first, from.end, at, line,
                      [](Real *slot, char *place) { fetch((Cell<Real> *)slot, place); });
#pragma unroll 1
            for (int lane = 0; !is_whole && lane < shape.from.lanes; lane++)
                visit(shape.from, from, from.first, from.end, at, line,
                      [=](Real *slot, char *place) {
                          fetch(slot + lane, place + lane * sizeof(Real));
                      });
        }
        if (IS_SHARED && shape.inner_entries && (int)threadIdx.x < shape.lines)
            ((LineEntry *)(memory + block.entries_start))[threadIdx.x] = look_up_entry(threadIdx.x);
        await_fetches();
    }

    TILE_METHOD void store_cell(char *place, Cell<Real> cell) const {
        cell = {cell.re * (Real)task.scale, cell.im * (Real)task.scale};
        if (task.is_misaligned) {
            ((volatile Real *)place)[0] = cell.re;
            ((volatile Real *)place)[1] = cell.im;
        } else {
            *(Cell<Real> *)place = cell;
        }
    }

    TILE_METHOD void store() const {
        const Share at = share(shape.lines, task.writes_along);
        const Line line = field_line(at.line);
        if (line.exists && shape.to.lanes == 2)
            visit(shape.to, target(), 0, shape.to.count, at, line,
                  [&](Real *slot, char *place) { store_cell(place, *(Cell<Real> *)slot); });
        else if (line.exists)
            visit(shape.to, target(), 0, shape.to.count, at, line,
                  [&](Real *slot, char *place) { *(Real *)place = *slot * (Real)task.scale; });
    }
};

/* Where a thread's results go: back into the tile, or with STORES straight into the field. */
template <typename AnyTile, bool STORES> struct Results {
    using Real = typename AnyTile::Real;
    const AnyTile &tile;
    const Share at;
    char *lines[2] = {}; /* NULL for one that does not exist */

    TILE_METHOD Results(const AnyTile &tile)
        : tile(tile), at(STORES ? tile.cell_share(tile.task.writes_along) : tile.cell_share()) {
        UNROLLED for (int twin = 0; twin < 2; twin++) {
            if (!STORES || twin > tile.shape.is_paired)
                continue;
            const auto line = tile.field_line((at.line << tile.shape.is_paired) + twin);
            lines[twin] = line.exists ? tile.address(tile.target(), line) : nullptr;
        }
    }

    TILE_METHOD void put(int cell, Cell<Real> value) const {
        if (!STORES) {
            tile.line_cells(at.line)[cell] = value;
            return;
        }
        const uint32_t outlets = tile.template table<uint32_t>(tile.block.outlets)[cell];
        UNROLLED for (int part = 0; part < 2; part++) {
            const uint32_t outlet = part ? outlets >> 16 : outlets & 0xffff,
                           point = outlet & NO_OUTLET;
            char *line = tile.shape.is_paired && outlet & OUTLET_TWIN ? lines[1] : lines[0];
            if (!line || point == NO_OUTLET || (part == 1 && tile.shape.to.lanes == 2))
                continue;
            char *place = line + point * tile.target().step;
            if (tile.shape.to.lanes == 2)
                tile.store_cell(place, value);
            else
                *(Real *)place = (part ? value.im : value.re) * (Real)tile.task.scale;
        }
    }
};

/* `phases` takes the loaded tile, and ends each phase with a barrier. Only shells take turns. */
template <typename Real, typename Phases>
TILE_FUNCTION void run_tiles(const TileShape &shape, const BlockShape &block, const TileTask &task,
                             Phases phases) {
    extern __shared__ double2 tile_memory[];
    Tile<Real, true> tile = {shape, block, task, (char *)tile_memory, 0};
    tile.fetch_tables();
    if (shape.from.slots) {
        tile.await_fetches();
        __syncthreads();
    }
#pragma unroll 1
    for (uint32_t turn = 0; turn < (shape.to.count > 0 ? 1 : task.turns); turn++) {
        if (!tile.take_turn(turn))
            continue;
        tile.load();
        __syncthreads();
        phases(tile);
    }
}

#endif
