/* Lines are solved where they lie. If their axis is cut, only the pieces' ends and starts travel.
   Those are small fields of their own, with each piece's numbers in the place of its cells. So one
   transpose gives each rank all the ends of some lines to join, and another brings the starts back.
 */
#include "lines.h"

#include "elements/dtype.h"
#include "fourier.h"
#include "script/fields.h"
#include "script/tables.h"

#include <string.h>

/* One phase of the solve. Each run gives the task its addresses. */
typedef struct {
    BandedTask task;
    LineSystem system;
    int dims[3]; /* the axes in the task's order */
    const pencil_field *from, *to, *ends, *starts;
    const Operand *marks; /* NULL where they last for one step */
} Phase;

static SystemShape shape_of(const LineSystem *system, pencil_dtype dtype) {
    return (SystemShape){system->band_count / 2, system->is_periodic,
                         system->bands ? 1 : dtype_as_lanes(dtype).lanes};
}

static int lines_to_a_cell(const LineSystem *system, pencil_dtype dtype) {
    return dtype_as_lanes(dtype).lanes / shape_of(system, dtype).lanes;
}

/* Whether less would travel for the ends and the starts than for the cells, there and back. */
static bool is_worth_staying(const LineSystem *system, const pencil_field *field) {
    pencil_dtype dtype = field->settings.dtype;
    SystemShape shape = shape_of(system, dtype);
    Split split = field_spread(field).split[system->axis];
    int64_t numbers = (int64_t)(banded_end_count(shape) + banded_start_count(shape)) *
                      lines_to_a_cell(system, dtype) * split.parts;
    return split.parts == 1 ||
           numbers * (int64_t)sizeof(double) <= split.points * dtype_bytes(dtype);
}

/* The field's axes from the fastest, but with that of the lines last. */
static void order_across(const pencil_field *field, int axis, int dims[3]) {
    const int *order = field->grid.mem_order[field->settings.axis];
    dims[0] = order[order[0] == axis];
    dims[1] = 3 - axis - dims[0];
    dims[2] = axis;
}

void lay_out_lines(const LineSystem *system, pencil_field *outline) {
    if (is_worth_staying(system, outline))
        return;
    pencil_description wanted = field_description(outline);
    wanted.settings.axis = system->axis;
    order_across(outline, system->axis, wanted.grid.mem_order[system->axis]);
    *outline = field_outline(outline->context, &wanted.grid, &wanted.settings);
    field_take_basis(outline, &wanted);
}

static LineArray lines_of(const Phase *phase, const pencil_field *field) {
    if (!field)
        return (LineArray){0};
    Cells cells = field_cells(field, field->layout.owned);
    LineArray lines = {.data = cells.data};
    for (int i = 0; i < 3; i++)
        lines.stride[i] = cells.stride[phase->dims[i]];
    return lines;
}

static pencil_status run_phase(const void *state, Execution *run) {
    const Phase *phase = state;
    BandedTask task = phase->task;
    task.from = lines_of(phase, phase->from);
    task.to = lines_of(phase, phase->to);
    task.ends = lines_of(phase, phase->ends);
    task.starts = lines_of(phase, phase->starts);
    task.marks = (double *)(phase->marks ? phase->marks->data
                                         : pool_workspace(&run->context->pool, WORKSPACE_WORK));
    if (phase->system.shift)
        task.system.shift = *phase->system.shift;
    if (phase->system.mean)
        task.system.mean = (double *)phase->system.mean->on_device->data;
    return run->context->device->fourier->solve_lines(run->stream, &task);
}

static void take_lines_of(Phase *phase, const pencil_field *field) {
    const Box *owned = &field->layout.owned;
    for (int i = 0; i < 3; i++)
        phase->task.count[i] = owned->count[phase->dims[i]];
    for (int i = 0; i < 2 && !phase->system.bands; i++)
        phase->task.system.squares[i] =
            phase->system.squares[phase->dims[i]] + owned->start[phase->dims[i]];
}

static pencil_status add_phase(Script *script, Phase phase, BandedPhase kind,
                               const pencil_field *ends, const pencil_field *starts) {
    phase.task.phase = kind;
    phase.ends = ends;
    phase.starts = starts;
    if (kind == BANDED_JOIN)
        take_lines_of(&phase, ends);
    Phase *kept;
    TRY(SCRIPT_KEEP(script, phase, &kept));
    TRY(script_work(script, run_phase, kept, ends, starts));
    script_use(script, phase.from);
    script_use(script, phase.to);
    return PENCIL_OK;
}

static pencil_status tabulate(Script *script, Phase *phase) {
    const LineSystem *system = &phase->system;
    BandedSystem *made = &phase->task.system;
    Distribution spread = field_spread(phase->from);
    int parts[3];
    distribution_parts(&spread, script->context->team.rank, parts);
    const Split *split = &spread.split[system->axis];
    int part = parts[system->axis];
    int64_t bytes = banded_lay_out_tables(made->shape, split, part, NULL, NULL);
    /* Every rank factorises the whole line on the host, which for a long one outweighs the field.
     */
    Split whole = {.points = split->points, .shared = split->points, .parts = 1};
    TRY(pool_check_room(&script->context->pool, BUFFER_PINNED,
                        bytes + banded_lay_out_tables(made->shape, &whole, 0, NULL, NULL),
                        "the factors of the lines"));
    double *entries, *on_device;
    BandedTables tables;
    TRY(script_keep(script, NULL, bytes, NULL, &entries));
    banded_lay_out_tables(made->shape, split, part, entries, &tables);
    if (system->bands)
        TRY(factors_tabulate(made->shape, system->bands, split, part, &tables));
    else
        ladder_tabulate(system->widths, split, part, &tables);
    TRY(script_table(script, entries, bytes, &on_device));
    banded_lay_out_tables(made->shape, split, part, on_device, &tables);
    made->pages = tables.pages;
    made->pieces = tables.pieces;
    made->turn = tables.turn;
    return PENCIL_OK;
}

/* Two scratch fields with `count` numbers for each piece: cut like the cells, and whole. */
static pencil_status add_numbers(Script *script, const Phase *phase, int count,
                                 const pencil_field **cut, const pencil_field **whole) {
    const pencil_field *from = phase->from;
    int axis = phase->system.axis;
    pencil_grid_settings grid = from->grid;
    grid.gdims[axis] = grid.gdims_dist[axis] = (int64_t)count * phase->task.pieces;
    for (int pencil = 0; pencil < 3; pencil++)
        memcpy(grid.mem_order[pencil], phase->dims, sizeof phase->dims);
    pencil_field_settings settings = {
        .dtype = {PENCIL_F64, lines_to_a_cell(&phase->system, from->settings.dtype)},
        .axis = from->settings.axis};
    TRY(script_scratch(script, field_outline(script->context, &grid, &settings), cut));
    settings.axis = axis;
    return script_scratch(script, field_outline(script->context, &grid, &settings), whole);
}

static pencil_status solve_pieces(Script *script, Phase phase) {
    SystemShape shape = phase.task.system.shape;
    const pencil_field *ends, *all_ends, *starts, *all_starts;
    TRY(script_room(script, WORKSPACE_ROOM, banded_mark_bytes(script->context->device, &phase.task),
                    &phase.marks));
    TRY(add_numbers(script, &phase, banded_end_count(shape), &ends, &all_ends));
    TRY(add_numbers(script, &phase, banded_start_count(shape), &starts, &all_starts));
    TRY(add_phase(script, phase, BANDED_UP, ends, NULL));
    TRY(script_redistribute(script, ends, all_ends));
    TRY(add_phase(script, phase, BANDED_JOIN, all_ends, all_starts));
    TRY(script_redistribute(script, all_starts, starts));
    return add_phase(script, phase, BANDED_DOWN, NULL, starts);
}

/* Each rank has the same points of both fields, which are the same cells or apart. */
static pencil_status solve_in_pencils(Script *script, const LineSystem *system,
                                      const pencil_field *from, const pencil_field *to) {
    Phase phase = {.task = {.system = {.shape = shape_of(system, from->settings.dtype),
                                       .factor = system->factor,
                                       .is_held = {system->is_held[0], system->is_held[1]}},
                            .pieces = field_spread(from).split[system->axis].parts,
                            .dtype = dtype_as_lanes(from->settings.dtype)},
                   .system = *system,
                   .from = from,
                   .to = to};
    order_across(from, system->axis, phase.dims);
    take_lines_of(&phase, from);
    TRY(tabulate(script, &phase));
    if (phase.task.pieces > 1)
        return solve_pieces(script, phase);
    need_at_least(&script->needs, WORKSPACE_WORK,
                  banded_mark_bytes(script->context->device, &phase.task));
    return add_phase(script, phase, BANDED_WHOLE, NULL, NULL);
}

pencil_status script_solve_lines(Script *script, const LineSystem *system, const pencil_field *from,
                                 const pencil_field *to) {
    if (is_worth_staying(system, to)) {
        if (script_is_same(script, from, to) ||
            (script_is_apart(script, from, to) && fields_congruent(from, to)))
            return solve_in_pencils(script, system, from, to);
        TRY(script_redistribute(script, from, to));
        return solve_in_pencils(script, system, to, to);
    }
    pencil_field_settings bare = {.dtype = to->settings.dtype, .axis = to->settings.axis};
    pencil_field outline = field_outline(script->context, &to->grid, &bare);
    lay_out_lines(system, &outline);
    const pencil_field *whole;
    TRY(script_scratch(script, outline, &whole));
    TRY(script_redistribute(script, from, whole));
    TRY(solve_in_pencils(script, system, whole, whole));
    return script_redistribute(script, whole, to);
}
