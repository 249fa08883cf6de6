/* Line passes on pieces laid out at random, against the transforms' definitions in long double. */
#include "fixture.h"

#include "fourier.h"
#include "geometry/basis_kinds.h"

#include <complex.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

typedef long double complex Number;

enum { LONGEST = 20000, MOST_PIECES = 3, SHELLS = 40 };

static const pencil_basis_kind KINDS[] = {
    PENCIL_BASIS_FOURIER, PENCIL_BASIS_FOURIER, PENCIL_BASIS_HALVED, PENCIL_BASIS_HALVED,
    BASIS_HARTLEY,        PENCIL_BASIS_DCT1,    PENCIL_BASIS_DCT2,   PENCIL_BASIS_DCT3,
    PENCIL_BASIS_DCT4,    PENCIL_BASIS_DST1,    PENCIL_BASIS_DST2,   PENCIL_BASIS_DST3,
    PENCIL_BASIS_DST4};

static int points_of(const LineTransform *transform, bool is_output) {
    bool is_halved = transform->kind == PENCIL_BASIS_HALVED && is_output != transform->is_inverse;
    return (int)(is_halved ? transform->points / 2 + 1 : transform->points);
}

/* The sums in SciPy's manual. `roots` has exp(i pi j / half) for a whole turn. */
static Number term(pencil_basis_kind kind, bool is_inverse, int64_t n, int64_t k, int64_t j,
                   Number x, const Number *roots, int64_t half) {
    bool is_sine = kind >= PENCIL_BASIS_DST1;
    if (kind_is_periodic(kind)) {
        Number root = roots[2 * j * k % (2 * half)];
        if (kind == BASIS_HARTLEY)
            return x * (creall(root) + cimagl(root));
        if (kind == PENCIL_BASIS_HALVED && is_inverse)
            return j == 0 || 2 * j == n ? creall(x) * creall(root) : 2 * creall(x * root);
        return x * (is_inverse ? root : conjl(root));
    }
    int type = 1 + (int)(kind - (is_sine ? PENCIL_BASIS_DST1 : PENCIL_BASIS_DCT1));
    int64_t point = 2 * j + (type % 2 == 0 ? 1 : 2 * is_sine),
            mode = 2 * k + (type > 2 ? 1 : 2 * is_sine);
    Number root = roots[point * mode % (2 * half)];
    bool is_end = (kind == PENCIL_BASIS_DCT1 && (j == 0 || j == n - 1)) ||
                  (kind == PENCIL_BASIS_DCT3 && j == 0) ||
                  (kind == PENCIL_BASIS_DST3 && j == n - 1);
    return x * (is_end ? 1 : 2) * (is_sine ? cimagl(root) : creall(root));
}

/* Of a long line only every `every`th result, and the others are NaN. */
static void transform_line(const LineTransform *transform, Number *line, int every) {
    static Number result[LONGEST], roots[8 * LONGEST + 8];
    static int64_t rooted;
    if (!transform->kind)
        return;
    pencil_basis_kind kind =
        transform->is_inverse ? kind_inverse(transform->kind) : transform->kind;
    int64_t n = transform->points, half = kind_is_periodic(kind) ? n : 2 * kind_gain(kind, n);
    half = max64(half, 1);
    for (int64_t j = 0; rooted != half && j < 2 * half; j++)
        roots[j] = cexpl(I * M_PIl * j / half);
    rooted = half;
    for (int k = 0; k < points_of(transform, true); k++) {
        result[k] = k % every ? NAN : 0;
        for (int j = 0; k % every == 0 && j < points_of(transform, false); j++)
            result[k] += term(kind, transform->is_inverse, n, k, j, line[j], roots, half);
    }
    memcpy(line, result, points_of(transform, true) * sizeof *line);
}

/* Some passes leave the other two axes out, as a spectrum along one axis does. */
static double square_at(const LinePass *pass, int dim, int64_t index) {
    if (dim != pass->axis && (pass->first.points + dim) % 3 != 0)
        return 0;
    int64_t waves = index % 14 < 7 ? index % 14 : 14 - index % 14;
    return (double)(waves * waves) * (1.1 + dim);
}

static void table_entry(const void *user, int dim, int64_t index, void *entry) {
    const LinePass *pass = user;
    if (pass->step == MODES_DIVIDED)
        *(double *)entry = square_at(pass, dim, index);
    else if (pass->step == MODES_BINNED)
        *(ShellEntry *)entry =
            (ShellEntry){square_at(pass, dim, index), 1 + (index % 5 == 0), (int)(index % 3)};
    else
        *(Taps *)entry = spectral_taps(
            &(Resampling){.old_points = pass->first.points, .points = pass->second.points},
            pass->first.kind == PENCIL_BASIS_HALVED, index);
}

typedef struct {
    LinePass pass;
    Cells pieces[MOST_PIECES];
    LinePiece table[MOST_PIECES];
    Lines lines;
    LineRun run;
    Cells totals;
    double *expected_totals;
    int every;
} Case;

static Number read_cell(const char *cell, pencil_dtype dtype) {
    long double parts[2] = {0, 0};
    for (int lane = 0; lane < dtype.lanes; lane++)
        parts[lane] =
            dtype.scalar == PENCIL_F64 ? ((const double *)cell)[lane] : ((const float *)cell)[lane];
    return parts[0] + I * parts[1];
}

static void fill_with_noise(const Cells *cells) {
    for (int64_t n = 0, at[3]; n < volume(cells->box.count); n++) {
        nth_point(cells->box.count, n, at);
        for (int lane = 0; lane < cells->dtype.lanes; lane++) {
            double value = (double)random_between(-(1 << 30), 1 << 30) / (1 << 30) / 3;
            if (cells->dtype.scalar == PENCIL_F64)
                ((double *)mirrored(&input, cells, at))[lane] = value;
            else
                ((float *)mirrored(&input, cells, at))[lane] = (float)value;
        }
    }
}

static void place_pieces(Case *known, pencil_dtype dtype, Box box, const int order[3]) {
    int axis = known->pass.axis, count = 0;
    bool is_steady = known->pass.is_steady;
    for (int64_t first = 0, all = box.count[axis]; first < all; count++) {
        Box part = box;
        part.count[axis] =
            is_steady || count == MOST_PIECES - 1 ? all - first : random_between(1, all - first);
        Cells *piece = &known->pieces[count];
        *piece = place_cells(&input, dtype, part.count, order,
                             is_steady ? SPACING_DENSE : random_spacing());
        fill_with_noise(piece);
        known->table[count] =
            (LinePiece){.data = piece->data, .first = first, .count = part.count[axis]};
        memcpy(known->table[count].stride, piece->stride, sizeof piece->stride);
        first += part.count[axis];
    }
    known->lines = (Lines){axis, box, dtype, known->table, count};
    known->pass.from = known->pieces[0];
    known->pass.from.box = box;
}

static void choose_steps(LinePass *pass, int64_t points, ModeStep step) {
    pencil_basis_kind kind = PICK(KINDS);
    if (step == MODES_RESAMPLED)
        kind = one_in(3) ? PENCIL_BASIS_FOURIER : PENCIL_BASIS_HALVED;
    while (step == MODES_DIVIDED && (kind_inverse(kind) < kind || kind_gain(kind, 2) % 4 == 2) &&
           !kind_is_periodic(kind))
        kind = PICK(KINDS); /* as poisson's, which are of kinds 2 and 4 */
    if ((step == MODES_DIVIDED || step == MODES_BINNED) && one_in(6))
        kind = 0;
    if (step == MODES_BINNED && !kind_is_periodic(kind))
        kind = BASIS_HARTLEY;
    *pass = (LinePass){.axis = (int)random_between(0, 2),
                       .first = {kind, points + (kind == PENCIL_BASIS_DCT1),
                                 step == MODES_KEPT && one_in(2), false},
                       .step = step,
                       .scale = one_in(3) ? 1 : 0.75,
                       .entry = table_entry,
                       .user = pass,
                       .is_steady = one_in(3)};
    if (step == MODES_DIVIDED || step == MODES_RESAMPLED)
        pass->second = (LineTransform){
            kind,
            step == MODES_DIVIDED ? points : random_between(points / 2 + 1, points * 3 / 2 + 1),
            true, false};
    for (int dim = 0; dim < 3; dim++)
        pass->mixes[dim] = !one_in(3);
}

static void lay_out(Case *known, int64_t lines) {
    LinePass *pass = &known->pass;
    const LineTransform *first = &pass->first, *last = pass->second.kind ? &pass->second : first;
    pencil_dtype from = {one_in(2) ? PENCIL_F64 : PENCIL_F32, (int)random_between(1, 2)};
    if ((first->kind == PENCIL_BASIS_HALVED && !first->is_inverse) || first->kind == BASIS_HARTLEY)
        from.lanes = 1;
    pencil_dtype to = from;
    if (last->kind == PENCIL_BASIS_FOURIER || last->kind == PENCIL_BASIS_HALVED)
        to.lanes = last->kind == PENCIL_BASIS_HALVED && last->is_inverse ? 1 : 2;
    Box box = {0};
    for (int dim = 0; dim < 3; dim++) {
        box.count[dim] = dim == pass->axis ? points_of(first, false) : random_between(1, lines);
        box.start[dim] = dim == pass->axis || one_in(2) ? 0 : random_between(0, 3);
    }
    const int *order = PICK(ORDERS);
    place_pieces(known, from, box, order);
    box.count[pass->axis] = points_of(last, true);
    pass->to = place_cells(&output, to, box.count, one_in(3) ? PICK(ORDERS) : order,
                           pass->is_steady ? SPACING_DENSE : random_spacing());
    pass->to.box = box;
    pass->spectra = 1;
    for (int dim = 0; dim < 3 && pass->step == MODES_BINNED; dim++) {
        pass->shells = SHELLS;
        pass->spectrum_step[dim] = dim != pass->axis && one_in(3) ? pass->spectra : 0;
        pass->spectra *= pass->spectrum_step[dim] ? box.start[dim] + box.count[dim] : 1;
    }
    int64_t totals = 2 + pass->shells * (pass->spectra + 1);
    known->totals = place_cells(&output, (pencil_dtype){PENCIL_F64, 1}, (int64_t[3]){totals, 1, 1},
                                ORDERS[0], SPACING_DENSE);
    known->expected_totals =
        memset(mirrored(&output, &known->totals, (int64_t[3]){0}), 0, totals * sizeof(double));
}

static void step_on_modes(const Case *known, const int64_t at[3], Number *line) {
    static Number old[LONGEST];
    const LinePass *pass = &known->pass;
    int count = points_of(&pass->first, true);
    memcpy(old, line, count * sizeof *line);
    for (int k = 0; pass->step == MODES_RESAMPLED && k < points_of(&pass->second, false); k++) {
        Taps taps;
        table_entry(pass, pass->axis, k, &taps);
        line[k] = taps.weight[0] * old[taps.index[0]] + taps.weight[1] * old[taps.index[1]];
    }
    for (int k = 0; (pass->step == MODES_DIVIDED || pass->step == MODES_BINNED) && k < count; k++) {
        ShellEntry all = {0, pass->scale, 1};
        int64_t spectrum = 0, indices = 0;
        for (int dim = 0; dim < 3; dim++) {
            int64_t index = dim == pass->axis ? k : pass->from.box.start[dim] + at[dim];
            ShellEntry entry = {0};
            table_entry(pass, dim, index, &entry);
            all = (ShellEntry){all.square + entry.square, all.weight * entry.weight,
                               all.count * entry.count};
            spectrum += index * pass->spectrum_step[dim];
            indices += index;
        }
        double *totals = known->expected_totals, divisor = all.square + known->run.shift;
        if (pass->step == MODES_BINNED) {
            totals[spectrum * SHELLS + lrint(sqrt(all.square))] +=
                all.weight * (double)creall(line[k] * conjl(line[k]));
            totals[pass->spectra * SHELLS + lrint(sqrt(all.square))] += all.count;
        } else if (indices == 0) {
            memcpy(totals, &(double complex){(double complex)line[k]}, sizeof(double complex));
        }
        line[k] = divisor == 0 ? 0 : line[k] / divisor;
    }
}

/* Adds the squares of the errors and of the results. The mirror takes what was found. */
static void compare_line(const Case *known, const char *found, int64_t at[3],
                         long double squares[2]) {
    static Number line[LONGEST];
    const LinePass *pass = &known->pass;
    for (int i = 0; i < known->lines.piece_count; i++)
        for (at[pass->axis] = 0; at[pass->axis] < known->table[i].count; at[pass->axis]++)
            line[known->table[i].first + at[pass->axis]] =
                read_cell(mirrored(&input, &known->pieces[i], at), pass->from.dtype);
    transform_line(&pass->first, line, known->every);
    step_on_modes(known, at, line);
    transform_line(&pass->second, line, 1);
    for (int k = 0; pass->step != MODES_BINNED && k < pass->to.box.count[pass->axis]; k++) {
        at[pass->axis] = k;
        char *cell = mirrored(&output, &pass->to, at);
        memcpy(cell, found + (cell - output.mirror), dtype_bytes(pass->to.dtype));
        if (k % known->every == 0) {
            squares[0] += powl(cabsl(read_cell(cell, pass->to.dtype) - pass->scale * line[k]), 2);
            squares[1] += powl(cabsl(pass->scale * line[k]), 2);
        }
    }
}

static char *run_case(Case *known) {
    LinePlan *plan = NULL;
    Allocation work;
    assert_ok(device->fourier->plan_passes(device, &known->pass, 1, &plan));
    assert_ok(device->ops->allocate(device, ALLOCATE_DEVICE, plan->work_bytes + 1, &work));
    assert_ok(device->ops->set_bytes(device, stream, work.data, 0xff, plan->work_bytes));
    Cells to = known->pass.to;
    to.data = known->pass.step == MODES_BINNED ? NULL : to.data;
    known->run =
        (LineRun){&known->lines, &to, work.data, one_in(2) ? 0 : 0.5, (double *)known->totals.data};
    upload_arenas();
    assert_ok(device->fourier->run_pass(stream, plan, &known->run));
    char *found = malloc(output.used);
    assert_ok(device->ops->copy_bytes(device, stream, found, output.allocation.data, output.used));
    assert_ok(device->ops->synchronize(device, stream));
    device->fourier->destroy_pass(plan);
    device->ops->release(device, &work);
    return found;
}

static void check_pass(int64_t points, int64_t lines, ModeStep step, bool is_large) {
    Case known = {.every = step == MODES_KEPT ? 1 + (int)(points / 100) : 1};
    const LinePass *pass = &known.pass;
    clear_arenas();
    choose_steps(&known.pass, points, step);
    known.pass.is_large = is_large;
    lay_out(&known, lines);
    char *found = run_case(&known);
    int64_t count[3], at[3];
    memcpy(count, pass->to.box.count, sizeof count);
    count[pass->axis] = 1;
    long double squares[2] = {0, 0};
    for (int64_t n = 0; n < volume(count); n++) {
        nth_point(count, n, at);
        compare_line(&known, found, at, squares);
    }
    double *totals = known.expected_totals;
    double epsilon = pass->from.dtype.scalar == PENCIL_F64 ? DBL_EPSILON : FLT_EPSILON,
           largest = (double)points;
    for (int64_t i = 0; i < known.totals.box.count[0]; i++)
        largest = fmax(largest, i < pass->shells * pass->spectra ? totals[i] : 0);
    for (int64_t i = 0; i < known.totals.box.count[0]; i++) {
        double total = ((const double *)(found + ((char *)totals - output.mirror)))[i];
        bool is_count = pass->shells > 0 && i >= pass->shells * pass->spectra;
        if (!(fabs(total - totals[i]) <= (is_count ? 0 : 64 * epsilon * largest)))
            fail_msg("total %d of kind %d on %d points is %g, not %g", (int)i, pass->first.kind,
                     (int)points, total, totals[i]);
        totals[i] = total;
    }
    if (!(sqrtl(squares[0]) <= 8 * epsilon * sqrtl(squares[1] + 0.01)))
        fail_msg("kind %d, inverse %d, step %d, on %d points: an error of %Lg epsilons",
                 pass->first.kind, pass->first.is_inverse, step, (int)points,
                 sqrtl(squares[0] / squares[1]) / epsilon);
    free(found);
    assert_as_mirrored(&output, "a line pass", &pass->to);
}

static ModeStep random_step(void) {
    return one_in(2) ? MODES_KEPT : (ModeStep)random_between(MODES_DIVIDED, MODES_BINNED);
}

TEST(passes_of_short_lines) {
    for (int round = 0; round < 600; round++)
        check_pass(random_between(1, 40), one_in(20) ? 20 : 5, random_step(), false);
}

/* These have every radix. On a GPU each is compiled, since the built kernel lacks some. */
TEST(passes_with_kernels_of_their_own) {
    static const int POINTS[] = {9,   26,  45,  62,  77,  96,  100, 113,
                                 120, 135, 174, 224, 256, 285, 391, 480};
    for (int round = 0; round < LENGTH(POINTS); round++)
        check_pass(POINTS[round], 3, random_step(), true);
}

TEST(passes_of_lines_too_long_for_a_tile) {
    static const int POINTS[] = {2048, 3125, 7919, 16384, 16807, 19997};
    for (int round = 0; round < 18; round++)
        check_pass(POINTS[round % LENGTH(POINTS)], 2, MODES_KEPT, false);
}

int run_pass_tests(void) {
    const struct CMUnitTest passes[] = {
        SEEDED_TEST(passes_of_short_lines),
        SEEDED_TEST(passes_with_kernels_of_their_own),
        SEEDED_TEST(passes_of_lines_too_long_for_a_tile),
    };
    return cmocka_run_group_tests(passes, NULL, NULL);
}
