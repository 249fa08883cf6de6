/* The source that is generated for a GPU, which NVRTC compiles without one.
   `test_nvrtc ROUNDS` tries that many random evaluations. */
#include "cuda/expression/compiler.h"
#include "cuda/expression/source.h"
#include "cuda/passes/source.h"
#include "cuda/passes/strands.h"
#include "elements/dtype.h"
#include "expression/formula.h"
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rounds = 12;
static const GpuSize H100 = {132, 227 << 10};
static const GpuTraits H100_TRAITS = {227 << 10, 132, true};

typedef struct {
    pencil_scalar scalar;
    double number;
    Formula formula;
    Evaluation evaluation;
} Case;

/* A name is a number if it begins with k, and otherwise a field; one with m is a mask. */
static pencil_status find(void *user, const char *name, Variable *variable) {
    const Case *known = user;
    *variable =
        (Variable){.kind = name[0] == 'k' ? VARIABLE_NUMBER : VARIABLE_FIELD,
                   .number = known->number,
                   .description = {.grid.gdims = {1, 1, 1}, .settings.dtype = {known->scalar, 1}}};
    if (name[0] == 'm' && known->scalar == PENCIL_F64)
        variable->description.settings.dtype.scalar = PENCIL_U8;
    for (int i = 0; i < 6; i++)
        variable->boundary.rules[i / 2][i % 2] = (pencil_rule){PENCIL_BEYOND_WALL, known->number};
    return PENCIL_OK;
}

/* Leaves an evaluation that stores `text` on a cube. */
static void parse(Case *known, const char *text, int64_t points) {
    assert_ok(formula_compile(&(FormulaText){.text = text, .param = "expr", .label = "expr"}, 1,
                              false, &(Scope){.user = known, .find = find}, &known->formula));
    known->evaluation = (Evaluation){.program = &known->formula.program,
                                     .input_count = known->formula.input_count,
                                     .points = {points, points, points},
                                     .order = {0, 1, 2},
                                     .zones = {{.box.count = {points, points, points}}},
                                     .zone_count = 1,
                                     .sink.dtype = {PENCIL_F64, 2}};
    for (int i = 0; i < known->formula.input_count; i++)
        known->evaluation.readings[i].scalar =
            dtype_as_lanes((pencil_dtype){known->scalar, 1}).scalar;
}

static char *source_of(Case *known) {
    Walk walk = walk_choose(&known->evaluation, H100);
    char *source;
    assert_ok(kernel_source(&known->evaluation, &walk, &source));
    formula_free(&known->formula);
    return source;
}

static void assert_compiles(Case *known) {
    char *source = source_of(known), *image;
    int architecture = (int)PICK(((int[]){80, 90, 100}));
    assert_ok(compiler_run(source, architecture, &image));
    /* An NVRTC before 12.8 gives PTX for 100. */
    if (architecture < 100 || !strstr(image, ".entry "))
        assert_memory_equal(image, "\177ELF", 4);
    free(image);
    free(source);
}

TEST(numbers_sizes_and_names_stay_out_of_the_source) {
    Case first = {.scalar = PENCIL_F64, .number = 0.25},
         second = {.scalar = PENCIL_F64, .number = 7}, third = {.scalar = PENCIL_F64, .number = 7};
    parse(&first, "secret = velocity[1,0,0] / (2 * k) # remark\nsecret + k", 100);
    parse(&second, "u[1,0,0] / (2 * kappa) + kappa", 300);
    parse(&third, "u[1,0,0] / (3 + kappa) * kappa", 300);
    assert_true(first.formula.program.numbers[0] != second.formula.program.numbers[0]);
    char *sources[] = {source_of(&first), source_of(&second), source_of(&third)};
    assert_string_equal(sources[0], sources[1]);
    assert_string_not_equal(sources[1], sources[2]);
    for (int i = 0; i < 3; i++)
        free(sources[i]);
}

TEST(every_step_compiles_in_both_precisions) {
    for (int i = 0; i < 2; i++) {
        Case known = {.scalar = i ? PENCIL_F64 : PENCIL_F32};
        char text[640];
        snprintf(
            text, sizeof text, "%s%s", i ? "k = k + (m & m[1,0,0] | m)\n" : "",
            "a = u[1,0,-2] % u + k * index(x) - mode(y) * 0.5 * k2; b = minimum(a, u) / "
            "maximum(-a, u)\n"
            "c = where((a < b) & (a <= u) | (a == u) & (b != 0), floor(a) ** b, sqrt(abs(b)) + "
            "u[0,1,0])\n"
            "c = arcsin(ceil(c)) + arccos(round(a)) * arctan(b) + abs(arctan(arcsin(1j * a)))\n"
            "tan(c + 1j * log10(a)) + sin(1j * b) + exp(c) * log(a + 1j * arctan2(a, c))");
        parse(&known, text, 100);
        bool is_used[OP_TANH + 1] = {0};
        for (int step = 0; step < known.formula.program.step_count; step++)
            is_used[known.formula.program.steps[step].op] = true;
        for (int op = 0; op <= OP_TANH; op++)
            if (!is_used[op] && (i || (op != OP_BITS_AND && op != OP_BITS_OR))) /* u8 means f64 */
                fail_msg("no step is of kind %d", op);
        assert_compiles(&known);
    }
}

static void random_sink(SinkKind kind, Evaluation *evaluation) {
    Sink *sink = &evaluation->sink;
    *sink = (Sink){.kind = kind,
                   .dtype = {(pencil_scalar)random_between(PENCIL_I8, PENCIL_F64), 2},
                   .op = (pencil_reduce_op)random_between(PENCIL_SUM, PENCIL_NORM2),
                   .dimensions = (int)random_between(1, evaluation->program->result_count),
                   .bins = {{.count = PICK(((int[]){10, 20000, 1 << 20}))}, {.count = 1}}};
    evaluation->is_sliced = kind == SINK_STORE && one_in(2);
    for (int64_t dim = 0, kept = kind == SINK_STORE ? 0 : random_between(0, 6); dim < 3; dim++)
        sink->keep[dim] = kept >> dim & 1;
}

TEST(random_evaluations_compile) {
    static const char *const TEXTS[] = {"k", "u", "u[-1,2,0] * v[0,0,1600] + 1j * k",
                                        "u[3,-3,3] / v + mode(z)", "(1j * u * index(y))[0,-1,0]"};
    for (int round = 0; round < rounds; round++) {
        Case known = {.scalar = (pencil_scalar)random_between(PENCIL_I8, PENCIL_C128)};
        Evaluation *evaluation = &known.evaluation;
        parse(&known, PICK(TEXTS), PICK(((int64_t[]){1, 2, 100, INT32_MAX})));
        memcpy(evaluation->order, PICK(ORDERS), sizeof evaluation->order);
        for (int i = 0; i < 12; i++)
            evaluation->readings[i / 6].folds[i % 3][i % 2] =
                (pencil_beyond)random_between(PENCIL_BEYOND_UNSET, PENCIL_BEYOND_EDGE);
        random_sink((SinkKind)(round % 3), evaluation);
        assert_compiles(&known);
    }
}

/* In any memory order and whichever axes are kept. */
TEST(partial_totals_take_a_tenth_of_an_f32_pencil_at_most) {
    Case known = {.scalar = PENCIL_F32};
    for (int round = 0; round < 20000; round++) {
        parse(&known, one_in(2) ? "u" : "u[1,0,0]", 1);
        Evaluation *evaluation = &known.evaluation;
        memcpy(evaluation->order, PICK(ORDERS), sizeof evaluation->order);
        random_sink(SINK_REDUCE, evaluation);
        Box *box = &evaluation->zones[0].box;
        for (int dim = 0; dim < 3; dim++)
            box->count[dim] = random_between(1, INT64_C(1) << random_between(0, 12));
        Walk walk = walk_choose(evaluation, H100);
        Bricks zone = walk_bricks(evaluation, &walk, box);
        if (zone.slices > 1 && 8 * zone.slices * zone.totals > 4 * volume(box->count) / 10)
            fail_msg("%d x %d x %d has %d slices of %d totals", (int)box->count[0],
                     (int)box->count[1], (int)box->count[2], (int)zone.slices, (int)zone.totals);
        formula_free(&known.formula);
    }
}

static void square_entry(const void *user, int dim, int64_t index, void *entry) {
    (void)user;
    *(double *)entry = (double)(dim + index);
}

static void compile_and_free(Tiling *tiling, int architecture) {
    char *source, *image;
    assert_int_equal(tiling->kind, TILES_COMPILED);
    assert_ok(tiling_source(tiling, &source));
    assert_ok(compiler_run(source, architecture, &image));
    free(tiling->program.tables);
    free(source);
    free(image);
}

/* Between them they have every phase, both precisions, and a store from a stage and from a twist.
 */
TEST(line_passes_compile) {
    const LineTransform there = {PENCIL_BASIS_FOURIER, 480, false, false},
                        back = {PENCIL_BASIS_FOURIER, 480, true, false};
    const LinePass passes[] = {
        {.first = there, .second = back, .step = MODES_DIVIDED, .from.dtype = {PENCIL_F64, 2}},
        {.first = {.kind = PENCIL_BASIS_DST2, .points = 37},
         .mixes = {true},
         .from.dtype = {PENCIL_F32, 1}},
        {.step = MODES_DIVIDED, .from.dtype = {PENCIL_F32, 1}},
        {.step = MODES_BINNED, .shells = 9, .spectra = 1, .from.dtype = {PENCIL_F64, 2}}};
    for (int i = 0; i < LENGTH(passes); i++) {
        LinePass pass = passes[i];
        pass.axis = 1;
        pass.entry = square_entry;
        pass.is_large = true;
        pass.from = pass.to =
            (Cells){.box.count = {64, pass.first.kind ? pass.first.points : 50, 64},
                    .stride = {1, 2, 3},
                    .dtype = pass.from.dtype};
        Tiling tiling;
        assert_ok(tiling_choose(&pass, (Strands){0}, H100_TRAITS, &tiling));
        compile_and_free(&tiling, (int[]){100, 75, 90}[i % 3]);
    }
}

TEST(a_division_of_long_lines_compiles_as_three_passes_on_strands) {
    const Cells cells = {
        .box.count = {64, 20000, 1}, .stride = {8, 512, 512}, .dtype = {PENCIL_F32, 2}};
    const LinePass pass = {.axis = 1,
                           .step = MODES_DIVIDED,
                           .first = {PENCIL_BASIS_FOURIER, 20000, false, false},
                           .second = {PENCIL_BASIS_FOURIER, 20000, true, false},
                           .entry = square_entry,
                           .from = cells,
                           .to = cells,
                           .is_large = true};
    StrandPasses passes;
    Tiling tilings[MOST_STRAND_PASSES];
    assert_ok(strands_choose(&pass, H100_TRAITS, &passes, tilings));
    assert_int_equal(passes.count, 3);
    for (int i = 0; i < passes.count; i++) {
        assert_int_equal(tilings[i].block.strands.count * tilings[i].program.shape.to.count, 20000);
        compile_and_free(&tilings[i], 90);
    }
}

TEST(a_gpu_that_is_newer_than_nvrtc_gets_ptx) {
    const char *source = "extern \"C\" __global__ void evaluate() {}";
    char *image;
    assert_int_equal(compiler_run(source, 990, &image), PENCIL_OK);
    assert_non_null(strstr(image, ".entry evaluate"));
    free(image);
    assert_int_equal(compiler_run(source, 80, &image), PENCIL_OK);
    assert_memory_equal(image, "\177ELF", 4);
    free(image);
}

TEST(a_gpu_that_is_too_old_is_refused_by_name) {
    char *image;
    assert_int_equal(compiler_run("", 11, &image), PENCIL_CUDA_ERROR);
    assert_non_null(strstr(pencil_last_error()->message, "sm_11"));
    free(image);
}

int main(int argc, char **argv) {
    if (argc > 1)
        rounds = (int)strtol(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(numbers_sizes_and_names_stay_out_of_the_source),
        SEEDED_TEST(every_step_compiles_in_both_precisions),
        SEEDED_TEST(random_evaluations_compile),
        SEEDED_TEST(partial_totals_take_a_tenth_of_an_f32_pencil_at_most),
        SEEDED_TEST(line_passes_compile),
        SEEDED_TEST(a_division_of_long_lines_compiles_as_three_passes_on_strands),
        SEEDED_TEST(a_gpu_that_is_newer_than_nvrtc_gets_ptx),
        SEEDED_TEST(a_gpu_that_is_too_old_is_refused_by_name)};
    return cmocka_run_group_tests(tests, NULL, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
