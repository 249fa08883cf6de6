/* The Laplacian is a sum of three operators, each along one axis, and each axis has a transform
   that makes its operator diagonal. So a solve is a transform, a division and the inverse. A
   stretched axis has no such transform. It stays as points, and each line along it is a tridiagonal
   system, which is solved wherever the transforms leave it. */
#include "operations/poisson.h"
#include "elements/dtype.h"
#include "geometry/basis_kinds.h"
#include "operations/banded/lines.h"
#include "operations/transforms/modes.h"
#include "script/call.h"
#include "script/tables.h"

#include <string.h>

enum { NO_AXIS = -1 };

typedef struct {
    pencil_poisson_options options;
    Modes modes;
    int line_axis; /* of the tridiagonal systems, or NO_AXIS */
    bool gives_mean;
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

static void square_entry(const void *user, int dim, int64_t index, void *entry) {
    const Poisson *poisson = user;
    int64_t points = poisson->modes.points[dim];
    double waves = kind_waves(poisson->modes.basis[dim].kind, index, points);
    *(double *)entry = wavenumber_squared(poisson->options.laplacian, waves, points,
                                          poisson->options.lengths[dim]);
}

static double cell_width(const Poisson *poisson, int64_t cell) {
    int dim = poisson->line_axis;
    const double *faces = poisson->options.faces[dim];
    return faces ? faces[cell + 1] - faces[cell]
                 : poisson->options.lengths[dim] / (double)poisson->modes.points[dim];
}

static pencil_status tabulate_lines(Script *script, const Poisson *poisson, const int64_t gdims[3],
                                    LineSystem *lines) {
    for (int dim = 0; dim < 3; dim++) {
        int64_t count = gdims[dim];
        double *entries;
        TRY(script_keep(script, NULL, count * (int64_t)sizeof *entries, NULL, &entries));
        for (int64_t i = 0; i < count; i++)
            if (dim == lines->axis)
                entries[i] = cell_width(poisson, i);
            else
                square_entry(poisson, dim, i, &entries[i]);
        if (dim == lines->axis)
            lines->widths = entries;
        else
            TRY(script_table(script, entries, count * (int64_t)sizeof *entries,
                             &lines->squares[dim]));
    }
    for (int side = 0; side < 2; side++)
        lines->is_held[side] = poisson->options.walls[lines->axis][side] == PENCIL_WALL_DIRICHLET;
    return PENCIL_OK;
}

/* A solver's shift changes with its time step, so the script takes it anew from each call. */
static pencil_status take_shift(const void *shift, Execution *run) {
    *(double *)shift = ((const Poisson *)run->arguments)->options.shift;
    return PENCIL_OK;
}

/* The mean comes from the mode 0, 0, 0, which one rank has. */
typedef struct {
    Totals sum;
    double amplitude;
    int lanes; /* a real field's has no imaginary part, whatever the transforms have rounded */
} Mean;

static pencil_status hand_over_mean(const void *state, Execution *run) {
    const Mean *mean = state;
    for (int lane = 0; lane < mean->lanes; lane++)
        ((Poisson *)run->arguments)->mean[lane] =
            ((const double *)mean->sum.on_host->data)[lane] * mean->amplitude;
    return PENCIL_OK;
}

static pencil_status keep_mean(Script *script, const Poisson *poisson, Mean **kept) {
    Mean mean = {{.scalar = PENCIL_F64, .op = PENCIL_SUM, .count = 2},
                 1,
                 dtype_as_lanes(script->inputs[0]->settings.dtype).lanes};
    for (int dim = 0; dim < 3; dim++)
        if (dim != poisson->line_axis)
            mean.amplitude *=
                sqrt(mode_weight(poisson->modes.basis[dim], 0, poisson->modes.points[dim]));
    TRY(totals_reserve(script, &mean.sum));
    TRY(SCRIPT_KEEP(script, mean, kept));
    return script_clear_totals(script, &(*kept)->sum);
}

/* The last transform, the division and the first inverse are one pass. `mean` may be NULL. */
static pencil_status write_division(Script *script, const Poisson *poisson, const Totals *mean,
                                    const double *shift) {
    const pencil_field *from = script->inputs[0];
    Passes passes = poisson->modes.passes;
    Pass *middle = passes_last(&passes, from->grid.mem_order[from->settings.axis][0]);
    middle->totals = mean;
    middle->shift = shift;
    middle->line.second = middle->line.first;
    middle->line.second.is_inverse = true;
    middle->line.step = MODES_DIVIDED;
    middle->line.scale = -1 / poisson->modes.gain;
    middle->line.entry = square_entry;
    middle->line.user = poisson;
    passes_add_inverses(&passes, passes.passes, passes.count - 1);
    return script_passes(script, &passes, from, 0, script->out);
}

static pencil_status write_elimination(Script *script, const Poisson *poisson, const Totals *mean,
                                       const double *shift) {
    const pencil_field *from = script->inputs[0], *modes;
    const Passes *there = &poisson->modes.passes;
    LineSystem lines = {.axis = poisson->line_axis,
                        .factor = -1 / poisson->modes.gain,
                        .shift = shift,
                        .mean = mean};
    pencil_field outline = passes_result(there, from);
    lay_out_lines(&lines, &outline);
    TRY(script_scratch(script, outline, &modes));
    TRY(script_passes(script, there, from, 0, modes));
    TRY(tabulate_lines(script, poisson, modes->grid.gdims, &lines));
    TRY(script_solve_lines(script, &lines, modes, modes));
    Passes back = {.mixes = {there->mixes[0], there->mixes[1], there->mixes[2]},
                   .spoils_input = true};
    passes_add_inverses(&back, there->passes, there->count);
    return script_passes(script, &back, modes, 0, script->out);
}

static pencil_status write_poisson(Script *script, void *arguments) {
    Poisson *poisson = arguments;
    const pencil_field *from = script->inputs[0];
    poisson->line_axis = choose_line_axis(from, &poisson->options);
    pencil_basis_kind kinds[3] = {0};
    for (int dim = 0; dim < 3; dim++)
        if (dim != poisson->line_axis)
            kinds[dim] = poisson_kind(poisson->options.walls[dim]);
    poisson->modes = modes_of(from, kinds);
    double *shift;
    TRY(script_keep(script, NULL, sizeof *shift, NULL, &shift));
    TRY(script_work(script, take_shift, shift, NULL, NULL));
    Mean *mean = NULL;
    if (poisson->gives_mean)
        TRY(keep_mean(script, poisson, &mean));
    TRY((poisson->line_axis == NO_AXIS ? write_division : write_elimination)(
        script, poisson, mean ? &mean->sum : NULL, shift));
    if (!mean)
        return PENCIL_OK;
    TRY(script_combine_totals(script, &mean->sum));
    return script_work(script, hand_over_mean, mean, NULL, NULL);
}

pencil_status pencil_poisson_on_stream(const pencil_field *from, pencil_field *to,
                                       const pencil_poisson_options *options, double mean[2],
                                       pencil_stream stream) {
    REQUIRE_EITHER(from, to);
    Team *team = &from->context->team;
    Poisson poisson = {0};
    if (options)
        poisson.options = *options;
    const pencil_poisson_options *asked = &poisson.options;
    pencil_description input = field_description(from), result;
    TRY(team_object(team, poisson_result(&input, &poisson.options, &result)));
    TRY(team_object(team, field_check_result(from, to, &result)));
    poisson.gives_mean = mean && poisson_removes_mean(asked);
    uint64_t settings = FINGERPRINT(FINGERPRINT(asked->laplacian, asked->lengths), asked->walls);
    settings = FINGERPRINT(settings, poisson.gives_mean);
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
                        .values = FINGERPRINT(0, asked->shift),
                        .write = write_poisson,
                        .arguments = &poisson,
                        .stream = stream}));
    if (mean)
        memcpy(mean, poisson.mean, sizeof poisson.mean);
    return PENCIL_OK;
}

pencil_status pencil_poisson(const pencil_field *from, pencil_field *to,
                             const pencil_poisson_options *options, double mean[2]) {
    REQUIRE_EITHER(from, to);
    return pencil_poisson_on_stream(from, to, options, mean ? mean : (double[2]){0},
                                    PENCIL_BLOCKING);
}
