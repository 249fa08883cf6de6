/* The Laplacian is a sum of three operators, each along one axis, and each axis has a transform
   that makes its operator diagonal. So a solve is a transform, a division and the inverse. A
   stretched axis has no such transform. It stays as points, and each line along it is a tridiagonal
   system. */
#include "operations/poisson.h"
#include "elements/dtype.h"
#include "geometry/basis_kinds.h"
#include "operations/transforms/modes.h"

#include <string.h>

enum { NO_AXIS = -1 };

typedef struct {
    pencil_poisson_options options;
    Analysis analysis;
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
                 : poisson->options.lengths[dim] / (double)poisson->analysis.points[dim];
}

/* Beyond a wall lies the cell's mirror image, with the same value or its negative. */
static double wall_conductance(const Poisson *poisson, int side, int64_t cell) {
    bool conducts = poisson->options.walls[poisson->line_axis][side] == PENCIL_WALL_DIRICHLET;
    return conducts ? 2 / cell_width(poisson, cell) : 0;
}

static void table_entry(const void *user, int dim, int64_t index, void *entry) {
    const Poisson *poisson = user;
    int64_t points = poisson->analysis.points[dim];
    if (dim != poisson->line_axis) {
        double waves = kind_waves(poisson->analysis.modes.basis[dim].kind, index, points);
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

/* The mode 0, 0, 0, on the rank that has it. */
static Cells origin_of(const pencil_field *modes) {
    return field_cells(modes, box_intersect(modes->layout.owned, (Box){.count = {1, 1, 1}}));
}

/* From the constant mode, which one rank has in device memory. */
static pencil_status read_mean(Poisson *poisson, Cells constant) {
    const Analysis *analysis = &poisson->analysis;
    pencil_context *context = analysis->modes.context;
    union {
        float narrow[2];
        double wide[2];
    } sum = {.wide = {0, 0}};
    int64_t bytes = volume(constant.box.count) * dtype_bytes(constant.dtype);
    TRY(complete(context, DEVICE_CALL(context, copy_bytes, context->queue.stream, &sum,
                                      constant.data, bytes)));
    double amplitude = 1;
    for (int dim = 0; dim < 3; dim++)
        if (dim != poisson->line_axis)
            amplitude *= sqrt(mode_weight(analysis->modes.basis[dim], 0, analysis->points[dim]));
    for (int lane = 0; lane < 2; lane++)
        poisson->mean[lane] =
            (constant.dtype.scalar == PENCIL_F32 ? sum.narrow[lane] : sum.wide[lane]) * amplitude;
    return sum_over_ranks(context, poisson->mean, 2);
}

static pencil_status visit(Poisson *poisson, ModeTask task) {
    Analysis *analysis = &poisson->analysis;
    return analysis_count(analysis,
                          field_visit_modes(&analysis->modes, task, table_entry, poisson));
}

static pencil_status divide(Poisson *poisson, double scale) {
    if (poisson_removes_mean(&poisson->options))
        TRY(read_mean(poisson, origin_of(&poisson->analysis.modes)));
    return visit(poisson, (ModeTask){.op = MODES_DIVIDE, .factor = -scale});
}

static pencil_status eliminate(Poisson *poisson, double scale) {
    ModeTask task = {.op = MODES_SOLVE,
                     .factor = scale,
                     .axis = poisson->line_axis,
                     .solve.low_wall = wall_conductance(poisson, 0, 0)};
    if (!poisson_removes_mean(&poisson->options))
        return visit(poisson, task);
    Pool *pool = &poisson->analysis.modes.context->pool;
    Buffer *room;
    TRY(pool_acquire_workspace(pool, BUFFER_DEVICE, sizeof poisson->mean, &room));
    Cells mean = {.data = room->allocation.data,
                  .box = origin_of(&poisson->analysis.modes).box,
                  .dtype = {PENCIL_F64, 2}};
    task.solve.mean = volume(mean.box.count) > 0 ? (double *)mean.data : NULL;
    pencil_status status = visit(poisson, task);
    if (status == PENCIL_OK)
        status = read_mean(poisson, mean);
    pool_release(pool, room);
    return status;
}

static pencil_status solve(Poisson *poisson, const pencil_field *from, pencil_field *to) {
    Analysis *analysis = &poisson->analysis;
    if (poisson->line_axis != NO_AXIS)
        lay_out_lines(&analysis->modes, poisson->line_axis);
    TRY(field_make_writable(to));
    TRY(analysis_forward(analysis, from, 0));
    /* The solve also scales the transform there and back. */
    Fft scaled = analysis->fft;
    scaled.norm = PENCIL_NORM_FORWARD;
    double scale = fft_scale(&scaled, from->grid.gdims);
    TRY(poisson->line_axis == NO_AXIS ? divide(poisson, scale) : eliminate(poisson, scale));
    return analysis_back(analysis, to);
}

static uint64_t options_fingerprint(const pencil_poisson_options *options, const int64_t gdims[3]) {
    uint64_t hash = fingerprint(options->laplacian, options->lengths, sizeof options->lengths);
    hash = fingerprint(hash, options->walls, sizeof options->walls);
    for (int dim = 0; dim < 3; dim++)
        if (options->faces[dim])
            hash = fingerprint(hash + dim, options->faces[dim], (gdims[dim] + 1) * sizeof(double));
    return hash;
}

pencil_status pencil_poisson(const pencil_field *from, pencil_field *to,
                             const pencil_poisson_options *options, double mean[2]) {
    REQUIRE(from);
    Team *team = &from->context->team;
    Poisson poisson = {0};
    if (options)
        poisson.options = *options;
    pencil_description input = field_description(from), result;
    TRY(team_object(team, poisson_result(&input, &poisson.options, &result)));
    TRY(team_object(team, field_check_result(from, to, &result)));
    poisson.line_axis = choose_line_axis(from, &poisson.options);
    pencil_basis_kind kinds[3] = {0};
    for (int dim = 0; dim < 3; dim++)
        if (dim != poisson.line_axis)
            kinds[dim] = poisson_kind(poisson.options.walls[dim]);
    TRY(analysis_open(&poisson.analysis, from, kinds,
                      options_fingerprint(&poisson.options, from->grid.gdims)));
    TRY(analysis_close(&poisson.analysis, solve(&poisson, from, to)));
    field_take_basis(to, &result);
    if (mean)
        memcpy(mean, poisson.mean, sizeof poisson.mean);
    return PENCIL_OK;
}
