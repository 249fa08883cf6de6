#include "placed.h"

#include "tables.h"

bool placed_lay_out(const LineTransform *transform, Radices radices, int64_t start,
                    Placed *placed) {
    enum { ALIGNED_CELLS = 8 }; /* for FFTW's vector instructions */
    *placed = (Placed){.kind = transform->kind,
                       .is_real = transform->kind != PENCIL_BASIS_FOURIER,
                       .is_backward = transform->is_inverse,
                       .length = transform->points,
                       .is_staged = radices != 0,
                       .point_start = start,
                       .mode_start = start};
    if (kind_is_cosine(placed->kind)) {
        placed->cosine = cosine_axis(transform);
        placed->is_backward = placed->cosine.is_backward;
        placed->length = placed->cosine.length;
    }
    if (!placed->is_staged) {
        int64_t cells = placed->is_real ? placed->length / 2 + 1 : placed->length;
        placed->mode_start += round_up(cells, ALIGNED_CELLS);
        placed->end = placed->mode_start + round_up(cells, ALIGNED_CELLS);
        return true;
    }
    placed->has_twin = placed->is_real && placed->length % 2 == 1;
    bool is_halved = placed->is_real && !placed->has_twin;
    if (!stages_choose(placed->length >> is_halved, radices, &placed->stages))
        return false;
    placed->stages.start = (int)start;
    placed->end = start + stages_cells(&placed->stages) + placed->is_real;
    return true;
}

static bool has_modes(const Placed *placed, End end) {
    return (end == INPUT) == placed->is_backward;
}

static int mode_count(const Placed *placed) {
    return (int)(placed->is_real ? placed->length / 2 + 1 : placed->length);
}

int placed_lanes(const Placed *placed, End end) {
    return !placed->is_real || (placed->kind == PENCIL_BASIS_HALVED && has_modes(placed, end)) ? 2
                                                                                               : 1;
}

int placed_points(const Placed *placed, End end) {
    if (kind_is_cosine(placed->kind))
        return (int)placed->cosine.points;
    return has_modes(placed, end) ? mode_count(placed) : (int)placed->length;
}

int placed_spot_count(const Placed *placed, End end) {
    return has_modes(placed, end) || !placed->is_real ? 2 * mode_count(placed)
                                                      : (int)placed->length;
}

static int point_slot(const Placed *placed, int real, bool is_twin) {
    if (!placed->is_staged)
        return 2 * (int)placed->point_start + real;
    return placed->has_twin ? 2 * stages_point_cell(&placed->stages, real) + is_twin
                            : 2 * stages_point_cell(&placed->stages, real / 2) + real % 2;
}

/* Real lines have one mode more than their stages have cells. It lies behind those. */
static int mode_cell(const Placed *placed, int mode) {
    if (!placed->is_staged)
        return (int)placed->mode_start + mode;
    return mode < placed->stages.points ? stages_mode_cell(&placed->stages, mode)
                                        : (int)placed->end - 1;
}

/* A cell holds a turn's first and second, or for all but Hartley's its second and first. In that
   order they are a multiple of the Fourier mode: see turn_factor(). */
Spot placed_spot(const Placed *placed, End end, int index, bool is_twin) {
    bool is_cosine = kind_is_cosine(placed->kind);
    if (!has_modes(placed, end)) {
        Placement at =
            is_cosine ? cosine_place(&placed->cosine, index) : (Placement){index, index, 1};
        return (Spot){point_slot(placed, (int)at.slot, is_twin), (int)at.point, at.weight};
    }
    int mode = index / 2, part = index % 2;
    Spot spot = {2 * mode_cell(placed, is_twin ? placed->stages.points - mode : mode) + part, index,
                 1};
    if (is_cosine) {
        Turn turn = cosine_turn(&placed->cosine, mode);
        spot.value = (int)turn.index[placed->kind == BASIS_HARTLEY ? part : 1 - part];
        spot.weight = spot.value >= 0;
    } else if (placed->is_real && !placed->is_staged && end == INPUT && part == 1) {
        spot.weight = mode > 0 && 2 * (int64_t)mode < placed->length;
    }
    return spot;
}

/* From a Fourier mode of the real line to what its cell holds, or backwards. */
static Factor turn_factor(const Placed *placed, int mode) {
    if (!kind_is_cosine(placed->kind))
        return 1;
    Turn turn = cosine_turn(&placed->cosine, mode);
    Factor factor = turn.weight[0] * factor_of_turns(turn.angle / 2.0L) *
                    (placed->kind == BASIS_HARTLEY ? 1 : I);
    return placed->is_backward ? conjl(factor) : 2 * factor;
}

bool placed_can_fetch(const Placed *placed) {
    return placed->is_staged && placed->kind == PENCIL_BASIS_HALVED && !placed->has_twin;
}

static TablePlace write_twist_turns(LineProgram *program, const Placed *placed, const Spot *fetched,
                                    int count) {
    TablePlace table = table_begin(program);
    for (int i = 0; i < 2; i++)
        for (int mode = 0; mode < count; mode++) {
            int which = i == 0 || placed->has_twin ? mode : placed->stages.points - mode;
            table_append_factor(program,
                                fetched ? fetched[which].weight
                                        : turn_factor(placed, which) / (2 - placed->is_backward));
        }
    return table;
}

static void write_twists(LineProgram *program, const Placed *placed, const Spot *fetched) {
    int cells = placed->stages.points;
    Phase phase = {.kind = PHASE_TWIST,
                   .count = cells / 2 + 1,
                   .table = table_begin(program),
                   .is_backward = placed->is_backward,
                   .is_real = placed->has_twin};
    for (int mode = 0; mode < phase.count; mode++) {
        Twist twist;
        for (int i = 0, which = mode; i < 2; i++, which = cells - mode) {
            twist.to[i] = (uint16_t)mode_cell(placed, which);
            twist.from[i] = fetched ? (uint16_t)(fetched[which].slot / 2)
                                    : twist.to[mode > 0 || placed->is_backward ? i : 0];
        }
        table_append(program, &twist, sizeof twist);
    }
    phase.roots = table_begin(program);
    for (int mode = 0; mode < phase.count && !placed->has_twin; mode++) {
        Factor root = -I * factor_of_turns((long double)mode / placed->length);
        table_append_factor(program, placed->is_backward ? conjl(root) : root);
    }
    if (fetched || kind_is_cosine(placed->kind))
        phase.turns = write_twist_turns(program, placed, fetched, phase.count);
    program_append(program, phase);
}

static void write_turns(LineProgram *program, const Placed *placed, const Spot *fetched) {
    if (placed->is_staged && placed->is_real)
        write_twists(program, placed, fetched);
    if (placed->is_staged || !kind_is_cosine(placed->kind))
        return;
    program_append(program, (Phase){.kind = PHASE_MULTIPLY,
                                    .count = mode_count(placed),
                                    .table = table_begin(program),
                                    .start = (int)placed->mode_start});
    for (int mode = 0; mode < mode_count(placed); mode++)
        table_append_factor(program, turn_factor(placed, mode));
}

void placed_write(LineProgram *program, const Placed *placed, const Spot *fetched) {
    bool is_backward = placed->is_backward;
    if (is_backward)
        write_turns(program, placed, fetched);
    if (placed->is_staged)
        stages_write(program, &placed->stages, is_backward);
    else
        program_append(
            program, (Phase){.kind = PHASE_LIBRARY,
                             .count = (int)placed->length,
                             .start = (int)(is_backward ? placed->mode_start : placed->point_start),
                             .to = (int)(is_backward ? placed->point_start : placed->mode_start),
                             .is_backward = is_backward,
                             .is_real = placed->is_real});
    if (!is_backward)
        write_turns(program, placed, fetched);
}
