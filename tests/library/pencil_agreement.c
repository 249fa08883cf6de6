/* Every collective function, with one rank that passes NULL or asks for something else. */
#include "pencil_tests.h"

#include <stdio.h>
#include <unistd.h>

#define REFUSED(call) EXPECT((call) == PENCIL_INVALID)
#define UNLESS_ODD(value) (odd ? NULL : (value))

static const pencil_field_settings REALS = {.dtype = {PENCIL_F64, 1}};
static bool odd;
static pencil_field *u, *v, *indices;

static void open_fields(void) {
    start((pencil_context_options){.check_every_call = true});
    odd = world_rank == 1;
    OK(pencil_field_create(grid, &REALS, &u));
    OK(pencil_field_create(grid, &REALS, &v));
    OK(pencil_field_create(grid, &(pencil_field_settings){.dtype = I32}, &indices));
    OK(pencil_fill(u, &(pencil_pattern){.kind = PENCIL_PATTERN_RANDOM}));
    OK(pencil_fill(v, &INDEX));
    OK(pencil_fill(indices, &INDEX));
}

/* No refused call has written anything, and the ranks are still in step. */
static void close_fields(void) {
    pencil_mismatches found;
    OK(pencil_verify(v, &INDEX, &found));
    EXPECT(found.count == 0);
    expect_indices(indices);
    pencil_field_destroy(u);
    pencil_field_destroy(v);
    pencil_field_destroy(indices);
    stop();
}

void a_null_on_one_rank_is_refused_on_all(void) {
    open_fields();
    const pencil_variable variable = {.name = "u", .field = u};
    const pencil_expression twice = {.text = "2 * u", .variables = &variable, .variable_count = 1};
    const pencil_reduction sum = {0}, all = {.keep = {true, true, false}};
    for (int first = 0; first < 2; first++) {
        pencil_field *from = first ? UNLESS_ODD(u) : u, *to = first ? v : UNLESS_ODD(v);
        REFUSED(pencil_transpose(from, to, PENCIL_TRANSPOSE_AUTO, PENCIL_BLOCKING));
        REFUSED(pencil_transpose_as(from, to, &REALS, PENCIL_TRANSPOSE_AUTO));
        REFUSED(pencil_copy(from, to, NULL, PENCIL_BLOCKING));
        REFUSED(pencil_copy_slice(from, to, NULL, NULL, PENCIL_BLOCKING));
        REFUSED(pencil_reduce_into(from, &all, to));
        REFUSED(pencil_fft(from, to,
                           &(pencil_fft_options){.kinds = {PENCIL_BASIS_DCT2}, .skip = {0, 1, 1}},
                           PENCIL_BLOCKING));
        REFUSED(pencil_poisson(from, to, NULL, NULL));
        REFUSED(pencil_resample(from, to, NULL));
    }
    REFUSED(pencil_sample(UNLESS_ODD(u), NULL, NULL, NULL, v));
    REFUSED(pencil_compute(&twice, UNLESS_ODD(v), PENCIL_BLOCKING));
    REFUSED(pencil_compute(UNLESS_ODD(&twice), v, PENCIL_BLOCKING));
    REFUSED(pencil_reduce_expression(UNLESS_ODD(context), &twice, &sum, NULL));
    REFUSED(pencil_reduce_expression(context, &twice, UNLESS_ODD(&sum), NULL));
    REFUSED(pencil_reduce_expression_into(&twice, &all, UNLESS_ODD(v)));
    pencil_histogram_result counted = {0};
    REFUSED(pencil_histogram(UNLESS_ODD(context), &twice, NULL, &counted));
    REFUSED(pencil_histogram(context, &twice, NULL, UNLESS_ODD(&counted)));
    REFUSED(pencil_fill(v, UNLESS_ODD(&INDEX)));
    REFUSED(pencil_verify(v, &INDEX, UNLESS_ODD(&(pencil_mismatches){0})));
    const pencil_file file = {.path = "never.npy"};
    REFUSED(pencil_load(v, UNLESS_ODD(&file), NULL, NULL));
    REFUSED(pencil_save(v, UNLESS_ODD(&file), NULL, NULL));
    void *data;
    REFUSED(pencil_malloc(context, 8, UNLESS_ODD(&data)));
    pencil_field *field;
    REFUSED(pencil_field_create(grid, &REALS, UNLESS_ODD(&field)));
    REFUSED(pencil_field_allocate(context, NULL, UNLESS_ODD(&field)));
    close_fields();
}

static void differ_in_options(void) {
    pencil_variable variables[] = {{.name = "u", .field = u}, {.name = "k", .number = odd}};
    const pencil_expression twice = {.text = "2 * u", .variables = variables, .variable_count = 1},
                            scaled = {.text = "k * u", .variables = variables, .variable_count = 2};
    const pencil_reduction other = {.op = odd ? PENCIL_MAX : PENCIL_SUM};
    REFUSED(pencil_reduce(u, &other, NULL));
    REFUSED(pencil_reduce(u, &(pencil_reduction){.keep = {odd}}, NULL));
    REFUSED(pencil_reduce_expression(context, &twice, &other, NULL));
    REFUSED(pencil_compute(&scaled, v, PENCIL_BLOCKING));
    REFUSED(pencil_histogram(
        context, &twice,
        &(pencil_histogram_options){.bins = {{.has_range = true, .range = {0, 1 + odd}}}},
        &(pencil_histogram_result){0}));
    REFUSED(pencil_fill(v, &(pencil_pattern){.kind = PENCIL_PATTERN_RANDOM, .seed = odd}));
    REFUSED(pencil_verify(v, &(pencil_pattern){.kind = odd}, &(pencil_mismatches){0}));
    REFUSED(pencil_copy(u, indices, &(pencil_copy_box){.count = {odd ? 99 : 37, 22, 19}},
                        PENCIL_BLOCKING));
    REFUSED(
        pencil_copy(u, indices, &(pencil_copy_box){.count = {37 - odd, 22, 19}}, PENCIL_BLOCKING));
    REFUSED(pencil_poisson(u, v, &(pencil_poisson_options){.lengths = {1 + odd}}, NULL));
    REFUSED(pencil_spectrum(u, &(pencil_spectrum_options){.shell_width = 1 + odd}, NULL));
    REFUSED(pencil_resample(u, v, &(pencil_resample_options){.method = odd}));
    REFUSED(pencil_sample(u, NULL,
                          &(pencil_sample_options){.points = (double[]){odd, 0, 0}, .count = 1},
                          NULL, NULL));
}

static void differ_in_fields(void) {
    pencil_field *field;
    REFUSED(pencil_reduce(odd ? u : v, &(pencil_reduction){0}, NULL));
    REFUSED(pencil_copy(odd ? u : v, v, NULL, PENCIL_BLOCKING));
    REFUSED(pencil_field_snapshot(odd ? u : v, &field));
    REFUSED(pencil_field_create(grid, &(pencil_field_settings){.dtype = {PENCIL_F32 + odd, 1}},
                                &field));
}

static void differ_in_files(void) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/pencil-agreement-%d.npy", odd);
    REFUSED(pencil_save(v, &(pencil_file){.path = path}, NULL, NULL));
    EXPECT(access(path, F_OK) != 0);
    REFUSED(pencil_load(v, &(pencil_file){.path = path}, NULL, NULL));
}

static void differ_in_functions(void) {
    REFUSED(odd ? pencil_barrier(context, NULL) : pencil_fill(v, &(pencil_pattern){.kind = 1}));
    REFUSED(odd ? pencil_trim(context) : pencil_malloc(context, 8, &(void *){NULL}));
    REFUSED(odd ? pencil_free(context, NULL)
                : pencil_reduce(u, &(pencil_reduction){.op = PENCIL_MAX}, NULL));
}

void ranks_that_ask_for_different_things_are_refused(void) {
    open_fields();
    differ_in_options();
    differ_in_fields();
    differ_in_files();
    differ_in_functions();
    /* Also once the operation has been prepared. */
    OK(pencil_reduce(u, &(pencil_reduction){.op = PENCIL_MAX}, NULL));
    OK(pencil_reduce(u, &(pencil_reduction){.op = PENCIL_SUM}, NULL));
    differ_in_options();
    close_fields();
}
