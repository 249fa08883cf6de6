/* The Laplacian is a sum of three operators, each along one axis, and each axis has a transform
   that makes its operator diagonal. So a solve is a transform, a division and the inverse. A
   stretched axis has no such transform. It stays as points, and each line along it is a tridiagonal
   system. */
#include "operations/poisson.h"
#include "elements/dtype.h"
#include "geometry/basis_kinds.h"
#include "operations/transforms/modes.h"
#include "script/call.h"

#include <string.h>

enum { NO_AXIS = -1 };

typedef struct {
    pencil_poisson_options options;
    Modes modes;
    int line_axis; /* of the tridiagonal systems, or NO_AXIS */
    double mean[2];
} Poisson;

/* Elimination is also quicker than a cosine transform and its inverse. But along x, which is
   usually the fastest in memory, it would need the field turned round. */
static int choose_line_axis(const pencil_field *from, const pencil_poisson_options *options) {
    for (int dim = 0; dim < 3; dim++)
        if (options->faces[dim])
            return dim;
    for (int dim = 2; dim > 0 && options->laplacian == PENCIL_LAPLACIAN_FD2; dim--)
        if (options->walls[dim][0] != PENCIL_WALL_NONE &&
            from->basis[dim].kind == PENCIL_BASIS_POINTS)
            return dim;
    return NO_AXIS;
}

static double cell_width(const Poisson *poisson, int64_t cell) {
    int dim = poisson->line_axis;
    const double *faces = poisson->options.faces[dim];
    return faces ? faces[cell + 1] - faces[cell]
                 : poisson->options.lengths[dim] / (double)poisson->modes.points[dim];
}

/* Beyond a wall lies the cell's mirror image, with the same value or its negative. */
static double wall_conductance(const Poisson *poisson, int side, int64_t cell) {
    bool conducts = poisson->options.walls[poisson->line_axis][side] == PENCIL_WALL_DIRICHLET;
    return conducts ? 2 / cell_width(poisson, cell) : 0;
}

static void table_entry(const void *user, int dim, int64_t index, void *entry) {
    const Poisson *poisson = user;
    int64_t points = poisson->modes.points[dim];
    if (dim != poisson->line_axis) {
        double waves = kind_waves(poisson->modes.outline.basis[dim].kind, index, points);
        *(double *)entry = wavenumber_squared(poisson->options.laplacian, waves, points,
                                              poisson->options.lengths[dim]);
        return;
    }
    double width = cell_width(poisson, index);
    *(CellEntry *)entry =
        (CellEntry){width, index + 1 < points ? 2 / (width + cell_width(poisson, index + 1))
                                              : wall_conductance(poisson, 1, index)};
}

/* Lines have to be whole, and are solved fastest side by side. */
static void lay_out_lines(pencil_field *modes, int axis) {
    Distribution spread = field_spread(modes);
    if (spread.split[axis].parts == 1 && spread.order[0] != axis)
        return;
    pencil_description wanted = field_description(modes);
    wanted.settings.axis = axis;
    memcpy(wanted.grid.mem_order[axis], (int[3]){axis == 0, axis == 2 ? 1 : 2, axis},
           sizeof(int[3]));
    *modes = field_outline(modes->context, &wanted.grid, &wanted.settings);
    field_take_basis(modes, &wanted);
}

/* The mean comes from the mode 0, 0, 0, which one rank has. */
typedef struct {
    const pencil_field *modes;
    Totals sum;
    double amplitude;
} Mean;

static Box origin_of(const pencil_field *modes) {
    return box_intersect(modes->layout.owned, (Box){.count = {1, 1, 1}});
}

static pencil_status take_constant_mode(const void *state, Execution *run) {
    const Mean *mean = state;
    Cells mode = field_cells(mean->modes, origin_of(mean->modes)),
          sum = {.data = mean->sum.on_device->data, .box = mode.box, .dtype = {PENCIL_F64, 2}};
    return DEVICE_CALL(run->context, convert, run->stream, &mode, &sum);
}

static pencil_status hand_over_mean(const void *state, Execution *run) {
    const Mean *mean = state;
    for (int lane = 0; lane < 2; lane++)
        ((Poisson *)run->arguments)->mean[lane] =
            ((const double *)mean->sum.on_host->data)[lane] * mean->amplitude;
    return PENCIL_OK;
}

static pencil_status keep_mean(Script *script, const Poisson *poisson, const pencil_field *modes,
                               Mean **kept) {
    Mean mean = {modes, {.scalar = PENCIL_F64, .op = PENCIL_SUM, .count = 2}, 1};
    for (int dim = 0; dim < 3; dim++)
        if (dim != poisson->line_axis)
            mean.amplitude *= sqrt(mode_weight(modes->basis[dim], 0, poisson->modes.points[dim]));
    TRY(totals_reserve(script, &mean.sum));
    TRY(SCRIPT_KEEP(script, mean, kept));
    return script_clear_totals(script, &(*kept)->sum);
}

/* The solve also scales the transform there and back. `mean` may be NULL. */
static pencil_status write_solve(Script *script, const Poisson *poisson, const pencil_field *modes,
                                 const Mean *mean) {
    Fft scaled = poisson->modes.fft;
    scaled.norm = PENCIL_NORM_FORWARD;
    double scale = fft_scale(&scaled, script->inputs[0]->grid.gdims);
    Visit visit = {.task = {.op = MODES_DIVIDE, .factor = -scale}, .field = modes};
    if (poisson->line_axis != NO_AXIS) {
        visit.task = (ModeTask){.op = MODES_SOLVE,
                                .factor = scale,
                                .axis = poisson->line_axis,
                                .solve.low_wall = wall_conductance(poisson, 0, 0)};
        visit.totals = mean && volume(origin_of(modes).count) > 0 ? &mean->sum : NULL;
    } else if (mean) {
        TRY(script_work(script, take_constant_mode, mean, modes, NULL));
    }
    return script_visit_modes(script, visit, table_entry, poisson);
}

static pencil_status write_poisson(Script *script, void *arguments) {
    Poisson *poisson = arguments;
    const pencil_field *from = script->inputs[0], *modes;
    poisson->line_axis = choose_line_axis(from, &poisson->options);
    pencil_basis_kind kinds[3] = {0};
    for (int dim = 0; dim < 3; dim++)
        if (dim != poisson->line_axis)
            kinds[dim] = poisson_kind(poisson->options.walls[dim]);
    poisson->modes = modes_of(from, kinds);
    if (poisson->line_axis != NO_AXIS)
        lay_out_lines(&poisson->modes.outline, poisson->line_axis);
    TRY(script_to_modes(script, &poisson->modes, from, 0, &modes));
    Mean *mean = NULL;
    if (poisson_removes_mean(&poisson->options))
        TRY(keep_mean(script, poisson, modes, &mean));
    TRY(write_solve(script, poisson, modes, mean));
    TRY(script_from_modes(script, &poisson->modes, modes, script->out));
    if (!mean)
        return PENCIL_OK;
    TRY(script_combine_totals(script, &mean->sum));
    return script_work(script, hand_over_mean, mean, NULL, NULL);
}

pencil_status pencil_poisson(const pencil_field *from, pencil_field *to,
                             const pencil_poisson_options *options, double mean[2]) {
    REQUIRE_EITHER(from, to);
    Team *team = &from->context->team;
    Poisson poisson = {0};
    if (options)
        poisson.options = *options;
    const pencil_poisson_options *asked = &poisson.options;
    pencil_description input = field_description(from), result;
    TRY(team_object(team, poisson_result(&input, &poisson.options, &result)));
    TRY(team_object(team, field_check_result(from, to, &result)));
    uint64_t settings = FINGERPRINT(FINGERPRINT(asked->laplacian, asked->lengths), asked->walls);
    for (int dim = 0; dim < 3; dim++)
        settings =
            fingerprint(settings, asked->faces[dim],
                        asked->faces[dim] ? (from->grid.gdims[dim] + 1) * sizeof(double) : 0);
    TRY(perform(&(Call){.name = "poisson",
                        .context = from->context,
                        .inputs = {from},
                        .out = to,
                        .result = &result,
                        .settings = settings,
                        .write = write_poisson,
                        .arguments = &poisson,
                        .stream = PENCIL_BLOCKING}));
    if (mean)
        memcpy(mean, poisson.mean, sizeof poisson.mean);
    return PENCIL_OK;
}
