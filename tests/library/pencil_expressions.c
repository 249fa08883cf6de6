/* Expressions on the caller's own memory and stream, against the tests' own arithmetic. */
#include "pencil_tests.h"

#include <stdlib.h>
#include <string.h>

enum { NX = 37, NY = 22, NZ = 19, PLANE = NX * NY, POINTS = PLANE * NZ };

static const pencil_field_settings SETTINGS = {.dtype = {PENCIL_I32, 1}};

void expressions_run_on_a_stream_in_the_callers_memory(void) {
    start((pencil_context_options){0});
    void *data = device_alloc(POINTS * sizeof(int32_t), false);
    pencil_field *u;
    OK(pencil_field_wrap(grid, &SETTINGS, data, &u));
    double heights[NZ];
    for (int z = 0; z < NZ; z++)
        heights[z] = z;
    const pencil_rule periodic = {.kind = PENCIL_BEYOND_PERIODIC};
    const pencil_variable variables[] = {
        {.name = "u",
         .field = u,
         .boundary.rules = {[1] = {periodic, periodic}, [2] = {periodic, periodic}}},
        {.name = "h", .values = heights, .count = NZ, .axis = 2},
        {.name = "nx", .number = NX}};
    static const char *const TEXTS[] = {"index(x) + nx * (index(y) + 22 * h)", "u[0,3,-7] + 1",
                                        "u[0,-3,7] - 1"};
    for (int i = 0; i < 3; i++) {
        delay_stream();
        OK(pencil_compute(
            &(pencil_expression){.text = TEXTS[i], .variables = variables, .variable_count = 3}, u,
            own_stream()));
    }
    expect_indices(u);
    pencil_field_destroy(u);
    device_free(data);
    stop();
}

void expressions_give_profiles_and_histograms(void) {
    start((pencil_context_options){0});
    pencil_field *u, *profile;
    OK(pencil_field_create(grid, &SETTINGS, &u));
    OK(pencil_fill(u, &INDEX));
    pencil_variable variables[] = {{.name = "u", .field = u}, {.name = "profile"}};
    pencil_expression expression = {.text = "u + 0.5", .variables = variables, .variable_count = 2};
    pencil_description result;
    OK(pencil_compute_result(context, &expression, &result));
    EXPECT(result.settings.dtype.scalar == PENCIL_F64 && result.grid.gdims[1] == NY);

    const pencil_reduction planes = {.op = PENCIL_MEAN, .keep = {false, false, true}};
    double means[NZ], greatest, edges[NZ + 1], counts[NZ];
    OK(pencil_reduce_expression(context, &expression, &planes, means));
    for (int z = 0; z < NZ; z++)
        EXPECT(means[z] == PLANE * (z + 0.5));

    pencil_grid *line;
    OK(pencil_grid_create(context, &(pencil_grid_settings){.gdims = {1, 1, NZ}}, &line));
    OK(pencil_field_create(line, &result.settings, &profile));
    OK(pencil_reduce_expression_into(&expression, &planes, profile));
    variables[1].field = profile;
    expression.text = "u - profile";
    OK(pencil_reduce_expression(context, &expression, &(pencil_reduction){.op = PENCIL_ABSMAX},
                                &greatest));
    EXPECT(2 * greatest == PLANE);

    expression.text = "u";
    const pencil_histogram_options options = {
        .weights = "index(z)",
        .bins = {{.count = NZ, .has_range = true, .range = {PLANE, POINTS + PLANE}}}};
    pencil_histogram_result histogram = {.edges = {edges}, .counts = counts};
    OK(pencil_histogram(context, &expression, &options, &histogram));
    for (int z = 1; z < NZ; z++)
        EXPECT(edges[z - 1] == PLANE * z && counts[z - 1] == PLANE * z);
    EXPECT(counts[NZ - 1] == 0 && histogram.outside == PLANE && histogram.nan == 0);
    pencil_field_destroy(profile);
    pencil_grid_destroy(line);
    pencil_field_destroy(u);
    stop();
}

void one_ranks_bad_expression_is_refused_on_all(void) {
    start((pencil_context_options){0});
    pencil_field *u;
    OK(pencil_field_create(grid, &SETTINGS, &u));
    OK(pencil_fill(u, &INDEX));
    const pencil_variable variable = {.name = "u", .field = u};
    static const char *const CASES[][2] = {{"1 +\nuu", "line 1, column 4"},
                                           {"(1 +\nuu)", "line 2, column 1"},
                                           {"u[0,1,0]", "no rule"},
                                           {"u + 2", "different things"},
                                           {NULL, "NULL"}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        pencil_expression expression = {.text =
                                            world_rank == world_size - 1 ? CASES[i][0] : "u + 1",
                                        .variables = &variable,
                                        .variable_count = 1};
        EXPECT(pencil_compute(&expression, u, PENCIL_BLOCKING) == PENCIL_INVALID);
        EXPECT(strstr(pencil_last_error()->message, CASES[i][1]));
        EXPECT(pencil_reduce_expression(context, &expression, &(pencil_reduction){0}, NULL) ==
               PENCIL_INVALID);
        EXPECT(pencil_histogram(context, &expression, NULL, &(pencil_histogram_result){0}) ==
               PENCIL_INVALID);
    }
    expect_indices(u);
    pencil_field_destroy(u);
    stop();
}

void lists_slices_and_samples_reach_every_rank(void) {
    start((pencil_context_options){0});
    pencil_field *u, *row;
    OK(pencil_field_create(grid, &SETTINGS, &u));
    OK(pencil_fill(u, &INDEX));
    pencil_expression expression = {.variables = &(pencil_variable){.name = "u", .field = u},
                                    .variable_count = 1,
                                    .list = (const char *[]){"u", "where(index(y) == 1, -u, nan)"},
                                    .list_count = 2};
    double greatest[2][NZ];
    const pencil_reduction planes = {
        .op = PENCIL_MAX, .keep = {false, false, true}, .skip_nan = true};
    OK(pencil_reduce_expression(context, &expression, &planes, greatest));
    for (int z = 0; z < NZ; z++)
        EXPECT(greatest[0][z] == PLANE * (z + 1) - 1 && greatest[1][z] == -(PLANE * z + NX));

    expression = (pencil_expression){
        .text = "2 * u", .variables = expression.variables, .variable_count = 1};
    pencil_grid *line;
    OK(pencil_grid_create(context, &(pencil_grid_settings){.gdims = {1, 1, 3}}, &line));
    OK(pencil_field_create(line, &SETTINGS, &row));
    const pencil_slice slice = {.start = {5, NY - 1, 1}, .stride = {1, 1, 8}, .count = {1, 1, 3}};
    OK(pencil_compute_slice(&expression, &slice, row, PENCIL_BLOCKING));
    double values[2];
    const pencil_sample_options probes = {.points = (double[]){0, 0, 0, 0, 0, 1.5}, .count = 2};
    OK(pencil_sample(row, NULL, &probes, values, NULL));
    EXPECT(values[0] == 2 * (5 + NX * (NY - 1) + PLANE) && values[1] == values[0] + 2 * 12 * PLANE);
    pencil_field_destroy(row);
    pencil_grid_destroy(line);
    pencil_field_destroy(u);
    stop();
}
