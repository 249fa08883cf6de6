/* The writer follows where each real number of a line is held, from the load to the store. Whenever
   a transform wants one elsewhere, or times a weight, it adds a Combination. */
#include "program.h"

#include "arithmetic/box_copy.h"
#include "base/failure.h"
#include "placed.h"
#include "tables.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { ABSENT = -1 }; /* the imaginary part of a real input */

typedef struct {
    const LinePass *pass;
    LineProgram *program;
    Placed first, second;
    int *held[2]; /* the slot of each value, and in a paired tile of its twin */
    int points, lanes;
} Writer;

/* A transform back along the same modes works where they lie. */
static int64_t lay_out(const LinePass *pass, Radices radices, Placed *first, Placed *second) {
    *first = *second = (Placed){0};
    if (!pass->first.kind)
        return ceil_div(pass->from.box.count[pass->axis] * pass->from.dtype.lanes, 2);
    if (!placed_lay_out(&pass->first, radices, 0, first) ||
        (pass->second.kind && !placed_lay_out(&pass->second, radices, 0, second)))
        return INT64_MAX;
    if (pass->second.kind && (pass->step == MODES_RESAMPLED || !second->is_backward))
        (void)placed_lay_out(&pass->second, radices, first->end, second);
    return max64(first->end, second->end);
}

int64_t line_program_cells(const LinePass *pass, Radices radices) {
    return lay_out(pass, radices, &(Placed){0}, &(Placed){0});
}

static int twins(const Writer *writer) {
    return 1 + writer->program->shape.is_paired;
}

/* Each value is held in the first slot that has it as it is, or else in any that has it. */
static void hold_spots(Writer *writer, const Placed *placed, End end) {
    writer->points = placed_points(placed, end);
    writer->lanes = placed_lanes(placed, end);
    for (int twin = 0; twin < twins(writer); twin++)
        for (int needs_one = 0; needs_one < 2; needs_one++)
            for (int i = placed_spot_count(placed, end) - 1; i >= 0; i--) {
                Spot spot = placed_spot(placed, end, i, twin);
                if (spot.value >= 0 && (spot.weight == 1 || !needs_one))
                    writer->held[twin][spot.value] = spot.slot;
            }
}

static Port write_port(const Writer *writer, int lanes) {
    LineProgram *program = writer->program;
    Port port = {.count = writer->points, .lanes = lanes, .first_slot = writer->held[0][0]};
    bool is_plain = twins(writer) == 1;
    for (int64_t point = 0; point < port.count && is_plain; point++)
        is_plain = writer->held[0][point * writer->lanes] == port.first_slot + point * lanes;
    if (is_plain)
        return port;
    port.slots = table_begin(program);
    for (int twin = 0; twin < twins(writer); twin++)
        for (int64_t point = 0; point < port.count; point++) {
            int slot = writer->held[twin][point * writer->lanes];
            if (program->is_staged)
                table_append(program, &(uint16_t){(uint16_t)slot}, sizeof(uint16_t));
            else
                table_append(program, &slot, sizeof slot);
        }
    port.slots = table_end(program, port.slots);
    return port;
}

static void write_load(Writer *writer) {
    const LinePass *pass = writer->pass;
    TileShape *shape = &writer->program->shape;
    int lanes = pass->from.dtype.lanes >> shape->lane_bits;
    writer->points = (int)pass->from.box.count[pass->axis];
    writer->lanes = lanes;
    if (pass->first.kind)
        hold_spots(writer, &writer->first, INPUT);
    for (int value = 0; !pass->first.kind && value < writer->points * lanes; value++)
        writer->held[0][value] = value;
    shape->from = write_port(writer, lanes);
    for (int twin = 0; twin < twins(writer) && lanes < writer->lanes; twin++)
        for (int64_t point = 0; point < writer->points; point++)
            writer->held[twin][2 * point + 1] = ABSENT;
}

/* Makes the slot what `taps` say of the values, unless it is that already. */
static void combine(const Writer *writer, Phase *phase, int twin, int slot, Taps taps) {
    int slots[4] = {slot};
    for (int tap = 0; tap < 2; tap++) {
        int from = taps.weight[tap] == 0 ? ABSENT : writer->held[twin][taps.index[tap]];
        slots[1 + tap] = from == ABSENT ? slot : from;
        taps.weight[tap] = from == ABSENT ? 0 : taps.weight[tap];
    }
    if (slots[1] == slot && taps.weight[0] == 1 && taps.weight[1] == 0)
        return;
    table_append(writer->program, slots, sizeof slots);
    for (int tap = 0; tap < 2; tap++)
        table_append_real(writer->program, taps.weight[tap]);
    phase->count++;
}

static Taps resampled(const Writer *writer, Spot spot) {
    const LinePass *pass = writer->pass;
    Taps taps;
    pass->entry(pass->user, pass->axis, spot.value / writer->lanes, &taps);
    for (int tap = 0; tap < 2; tap++) {
        taps.index[tap] = taps.index[tap] * writer->lanes + spot.value % writer->lanes;
        taps.weight[tap] *= spot.weight;
    }
    return taps;
}

/* At the input this fills the slots. At the output it takes off the weights, which are signs. */
static void write_combinations(Writer *writer, const Placed *placed, End end, bool resamples) {
    Phase phase = {.kind = PHASE_COMBINE, .table = table_begin(writer->program)};
    for (int twin = 0; twin < (end == INPUT ? 1 + placed->has_twin : twins(writer)); twin++)
        for (int i = 0; i < placed_spot_count(placed, end); i++) {
            Spot spot = placed_spot(placed, end, i, twin);
            spot.weight = twin < twins(writer) ? spot.weight : 0;
            Taps taps = {.index = {spot.value}, .weight = {spot.weight}};
            if (resamples && spot.weight != 0)
                taps = resampled(writer, spot);
            if (end == INPUT || spot.weight < 0)
                combine(writer, &phase, twin, spot.slot, taps);
        }
    program_append(writer->program, phase);
}

/* The two taps of a halved mode are the same cell. */
static void write_fetching(const Writer *writer, const Placed *placed) {
    int modes = placed_points(placed, INPUT);
    Spot *fetched = malloc((size_t)modes * sizeof *fetched);
    for (int mode = 0; fetched && mode < modes; mode++) {
        Taps taps = resampled(writer, (Spot){.value = 2 * mode, .weight = 1});
        fetched[mode] =
            (Spot){writer->held[0][taps.index[0]], mode, taps.weight[0] + taps.weight[1]};
    }
    writer->program->lacks_memory |= !fetched;
    placed_write(writer->program, placed, fetched);
    free(fetched);
}

static void write_transform(Writer *writer, const Placed *placed, bool resamples) {
    if (!placed->kind)
        return;
    if (resamples && placed_can_fetch(placed)) {
        write_fetching(writer, placed);
    } else {
        write_combinations(writer, placed, INPUT, resamples);
        placed_write(writer->program, placed, NULL);
    }
    hold_spots(writer, placed, OUTPUT);
    write_combinations(writer, placed, OUTPUT, false);
}

/* A double is the first member of a ShellEntry. */
static ShellEntry entry_at(const LinePass *pass, int dim, int64_t index) {
    ShellEntry entry = {0};
    pass->entry(pass->user, dim, pass->from.box.start[dim] + index, &entry);
    return entry;
}

static TablePlace write_line_entries(const Writer *writer, int dim) {
    const LinePass *pass = writer->pass;
    TablePlace place = table_begin(writer->program);
    for (int64_t i = 0; i < pass->from.box.count[dim]; i++) {
        ShellEntry entry = entry_at(pass, dim, i);
        LineEntry line = {entry.square, entry.weight, entry.count,
                          (pass->from.box.start[dim] + i) * pass->spectrum_step[dim]};
        table_append(writer->program, &line, sizeof line);
    }
    return place;
}

static void write_division(const Writer *writer) {
    LineProgram *program = writer->program;
    program->shape.modes = write_port(writer, writer->lanes);
    program_append(
        program,
        (Phase){.kind = PHASE_DIVIDE, .count = writer->points, .table = table_begin(program)});
    for (int mode = 0; mode < writer->points; mode++) {
        double square = entry_at(writer->pass, program->axis, mode).square;
        table_append(program, &square, sizeof square);
    }
}

static int compare_squares(const void *first, const void *second) {
    const BinnedMode *a = first, *b = second;
    return a->square != b->square ? (a->square > b->square) - (a->square < b->square)
                                  : a->slot - b->slot;
}

/* Finding a shell costs more than reading a mode, so modes k and -k go together. Until they are
   written, `slot` and `image` count modes. Returns how many are left. */
static int fold_modes(const Writer *writer, BinnedMode *modes) {
    for (int i = 0; i < writer->points; i++) {
        ShellEntry entry = entry_at(writer->pass, writer->program->axis, i);
        modes[i] = (BinnedMode){entry.square, entry.weight, i, -1, entry.count, 0};
    }
    qsort(modes, (size_t)writer->points, sizeof *modes, compare_squares);
    int count = 0, up_to = 0;
    for (int i = 0; i < writer->points; i++) {
        BinnedMode mode = modes[i], *last = &modes[count > 0 ? count - 1 : 0];
        up_to += mode.count;
        if (count > 0 && last->image < 0 && last->square == mode.square &&
            last->weight == mode.weight) {
            last->image = mode.slot;
            last->count += mode.count;
        } else {
            modes[count++] = mode;
        }
        modes[count - 1].up_to = up_to;
    }
    return count;
}

static void write_bins(const Writer *writer) {
    LineProgram *program = writer->program;
    BinnedMode *modes = malloc((size_t)writer->points * sizeof *modes);
    program->lacks_memory |= !modes;
    int count = modes ? fold_modes(writer, modes) : 0;
    program->shape.modes = (Port){.count = writer->points, .lanes = writer->lanes};
    program_append(program,
                   (Phase){.kind = PHASE_BIN, .count = count, .table = table_begin(program)});
    for (int twin = 0; twin < twins(writer); twin++)
        for (int i = 0; i < count; i++) {
            BinnedMode mode = modes[i];
            mode.slot = writer->held[twin][(int64_t)mode.slot * writer->lanes];
            if (mode.image >= 0)
                mode.image = writer->held[twin][(int64_t)mode.image * writer->lanes];
            table_append(program, &mode, sizeof mode);
        }
    free(modes);
}

static void write_phases(Writer *writer) {
    LineProgram *program = writer->program;
    ModeStep step = writer->pass->step;
    bool has_entries = step == MODES_DIVIDED || step == MODES_BINNED;
    if (has_entries) {
        program->shape.inner_entries = write_line_entries(writer, program->inner);
        program->shape.outer_entries = write_line_entries(writer, program->outer);
    }
    program->shape.tile_tables = table_begin(program);
    write_load(writer);
    write_transform(writer, &writer->first, false);
    if (has_entries)
        (step == MODES_DIVIDED ? write_division : write_bins)(writer);
    write_transform(writer, &writer->second, step == MODES_RESAMPLED);
    if (step != MODES_BINNED)
        program->shape.to = write_port(writer, writer->lanes);
}

/* A tile's lines are neighbours in memory on whichever side the axis is not the fastest. */
static void orient(const LinePass *pass, LineProgram *program) {
    int from[3], to[3], axis = pass->axis;
    axes_by_stride(pass->from.box.count, pass->from.stride, from);
    axes_by_stride(pass->to.box.count, pass->to.stride, to);
    program->axis = axis;
    program->reads_along = from[0] == axis;
    program->writes_along = to[0] == axis || pass->step == MODES_BINNED;
    program->inner = !program->reads_along ? from[0] : !program->writes_along ? to[0] : from[1];
    program->outer = 3 - axis - program->inner;
}

pencil_status line_program_write(const LinePass *pass, Radices radices, LineProgram *program) {
    Writer writer = {.pass = pass, .program = program};
    *program = (LineProgram){.is_staged = radices != 0};
    int64_t cells = lay_out(pass, radices, &writer.first, &writer.second);
    if (cells > INT_MAX / 2)
        return FAIL_PARAM("gdims", "a line of %lld points is too long to be transformed",
                          (long long)pass->from.box.count[pass->axis]);
    orient(pass, program);
    program->shape =
        (TileShape){.is_double = pass->from.dtype.scalar == PENCIL_F64,
                    .is_paired = pass->mixes[program->inner] && writer.first.has_twin &&
                                 (!pass->second.kind || writer.second.has_twin),
                    .lane_bits = kind_is_cosine(pass->first.kind) && pass->from.dtype.lanes == 2,
                    .pitch = (int)cells};
    int64_t values = 2 * max64(pass->from.box.count[pass->axis], pass->to.box.count[pass->axis]);
    writer.held[0] = calloc((size_t)(twins(&writer) * values), sizeof(int));
    if (writer.held[0]) {
        writer.held[1] = writer.held[0] + values;
        write_phases(&writer);
    }
    program->lacks_memory |= !writer.held[0];
    free(writer.held[0]);
    return program->lacks_memory ? FAIL_NO_MEMORY("an FFT's plan", line_plan_bytes(pass), -1)
                                 : PENCIL_OK;
}
