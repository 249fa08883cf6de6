#include "dtype.h"
#include "spectral/modes.h"

#include <string.h>

static pencil_status read_mean(const Analysis *analysis, double mean[2]) {
    const pencil_field *modes = &analysis->modes;
    pencil_context *context = modes->context;
    Cells origin =
        field_cells(modes, box_intersect(modes->layout.owned, (Box){.count = {1, 1, 1}}));
    union {
        float narrow[2];
        double wide[2];
    } sum = {.wide = {0, 0}};
    TRY(complete(context, DEVICE_CALL(context, copy_bytes, context->queue.stream, &sum, origin.data,
                                      volume(origin.box.count) * dtype_bytes(origin.dtype))));
    for (int lane = 0; lane < 2; lane++)
        mean[lane] = (origin.dtype.scalar == PENCIL_F32 ? sum.narrow[lane] : sum.wide[lane]) *
                     analysis->amplitude;
    return sum_over_ranks(context, mean, 2);
}

static pencil_status solve(Analysis *analysis, const pencil_field *from, pencil_field *to,
                           double mean[2]) {
    TRY(field_make_writable(to));
    TRY(analysis_forward(analysis, from, 0));
    TRY(read_mean(analysis, mean));
    /* The division also scales the transform there and back. */
    ModeTask task = {.op = MODES_DIVIDE, .factor = -1};
    for (int dim = 0; dim < 3; dim++)
        task.factor /= analysis->fft.axes[dim] ? (double)analysis->points[dim] : 1;
    TRY(analysis_visit(analysis, &analysis->modes, task));
    return analysis_back(analysis, to);
}

pencil_status pencil_poisson(const pencil_field *from, pencil_field *to,
                             const pencil_poisson_options *options, double mean[2]) {
    REQUIRE(from);
    Team *team = &from->context->team;
    pencil_poisson_options resolved = options ? *options : (pencil_poisson_options){0};
    pencil_description input = field_description(from), result;
    TRY(team_object(team, poisson_result(&input, &resolved, &result)));
    TRY(team_object(team, field_check_result(from, to, &result)));
    Analysis analysis = {.lengths = resolved.lengths, .laplacian = resolved.laplacian};
    double removed[2];
    TRY(analysis_open(&analysis, from));
    TRY(analysis_close(&analysis, solve(&analysis, from, to, removed)));
    field_take_basis(to, &result);
    if (mean)
        memcpy(mean, removed, sizeof removed);
    return PENCIL_OK;
}
