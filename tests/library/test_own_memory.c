/* One pass from the program's own allocations. Needs four ranks. */
#include "own_memory.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OK(call)                                                                                   \
    ((call) == PENCIL_OK ? (void)0 : fail_all(__FILE__, __LINE__, pencil_last_error()->message))

enum { PEERS = 3, PENCIL_BYTES = 1 << 16, LARGE = 6 << 20, MOST_MAPPED = 128 };

/* Slabs, so that every rank reads, and so maps, all of its peers. */
static const pencil_grid_settings GRID = {
    .gdims = {37, 22, 19}, .pdims = {4, 1}, .mem_order = {{0, 1, 2}, {1, 2, 0}, {2, 0, 1}}};

typedef struct {
    pencil_context *context;
    pencil_grid *grid;
} Solver;

static Solver start(void) {
    Solver solver;
    OK(pencil_context_create(MPI_COMM_WORLD, NULL, &solver.context));
    watch_mappings(solver.context);
    OK(pencil_grid_create(solver.context, &GRID, &solver.grid));
    return solver;
}

static void stop(Solver solver) {
    pencil_grid_destroy(solver.grid);
    pencil_context_destroy(solver.context);
}

static void expect_passes(Solver solver, int count, const char *reason) {
    pencil_passes passes;
    OK(pencil_last_passes(solver.context, &passes));
    EXPECT(passes.count == count && strstr(passes.reason, reason));
}

/* A point's value differs in each call, so nothing that an earlier one left can pass. Writes the
   owned cells, or checks them and the periodic halos. */
static void visit(const pencil_field *field, int32_t call, bool writes) {
    static int32_t host[PENCIL_BYTES / 4];
    pencil_field_settings settings;
    pencil_info info;
    void *data;
    OK(pencil_field_describe(field, &settings, &info, &data));
    if (!writes)
        download(host, data, info.bytes);
    for (int64_t cell = 0; cell < info.size; cell++) {
        int64_t point[3], rest = cell;
        bool is_owned = true;
        for (int i = 0; i < 3; rest /= info.shape[info.order[i++]]) {
            int dim = info.order[i];
            int64_t at = rest % info.shape[dim] - settings.halo[dim];
            is_owned = is_owned && at >= 0 && at < info.count[dim];
            point[dim] = (info.start[dim] + at + GRID.gdims[dim]) % GRID.gdims[dim];
        }
        int32_t value = (int32_t)(point[0] + 37 * (point[1] + 22 * point[2])) + 100000 * call;
        if (writes)
            host[cell] = is_owned ? value : -1;
        else
            EXPECT(host[cell] == value);
    }
    if (writes)
        upload(data, host, info.bytes);
}

static pencil_field *wrap(Solver solver, char *data, int axis, int halo) {
    pencil_field *field;
    pencil_field_settings settings = {
        .dtype = {PENCIL_I32, 1}, .axis = axis, .halo = {halo, halo, halo}};
    OK(pencil_field_wrap(solver.grid, &settings, data, &field));
    return field;
}

static void transpose(Solver solver, char *input, char *output) {
    static int32_t calls;
    pencil_field *from = wrap(solver, input, 0, 0), *to = wrap(solver, output, 1 + calls % 2, 0);
    visit(from, ++calls, true);
    OK(pencil_transpose(from, to, PENCIL_TRANSPOSE_DIRECT, own_stream()));
    visit(to, calls, false);
    pencil_field_destroy(from);
    pencil_field_destroy(to);
}

static void a_pool_is_mapped_once(void) {
    Solver solver = start();
    char *pool = own_alloc(OWN_SHAREABLE, LARGE);
    int before = mappings_made;
    for (int64_t i = 0; i < 4; i++) {
        char *input = pool + (i + 1) * (1 << 20) + 4L * world_rank;
        transpose(solver, input, input - PENCIL_BYTES);
        expect_passes(solver, 1, "");
    }
    pencil_field *field = wrap(solver, pool + 12, 1, 2);
    visit(field, 7, true);
    OK(pencil_update_halos(field, &(pencil_halo_options){.periodic = {1, 1, 1}}, own_stream()));
    visit(field, 7, false);
    expect_passes(solver, 1, "");
    pencil_field_destroy(field);
    EXPECT(mappings_made == before + PEERS);
    OK(pencil_trim(solver.context));
    EXPECT(open_mappings == 0);
    transpose(solver, pool, pool + PENCIL_BYTES);
    stop(solver);
    EXPECT(open_mappings == 0);
    own_free(OWN_SHAREABLE, pool);
}

/* CUDA packs small arrays into blocks with others, so both sizes are tried. */
static void freed_arrays_are_never_read_and_come_back(void) {
    Solver solver = start();
    char *output = own_alloc(OWN_SHAREABLE, LARGE), *input = own_alloc(OWN_SHAREABLE, LARGE);
    transpose(solver, input, output);
    int64_t free_at_first = free_device_bytes();
    int same_address = 0, other_address = 0;
    for (int turn = 0; turn < 200; turn++) {
        snprintf(scene, sizeof scene, "in turn %d", turn);
        size_t bytes = turn / 20 % 2 ? LARGE : PENCIL_BYTES;
        uintptr_t old_address = (uintptr_t)input;
        char *early = turn % 3 == 0 ? own_alloc(OWN_SHAREABLE, bytes) : NULL;
        own_free(OWN_SHAREABLE, input);
        input = early ? early : own_alloc(OWN_SHAREABLE, bytes);
        ++*((uintptr_t)input == old_address ? &same_address : &other_address);
        transpose(solver, input, output);
        expect_passes(solver, 1, "");
        EXPECT(open_mappings == PEERS);
    }
    int64_t lost = free_at_first - free_device_bytes();
    if (world_rank == 0)
        printf("%d times at the same address and %d at another; %lld bytes lost\n", same_address,
               other_address, (long long)lost);
    EXPECT(same_address > 0 && other_address > 0 && lost <= 0);
    own_free(OWN_SHAREABLE, input);
    OK(pencil_free(solver.context, NULL));
    EXPECT(open_mappings == 0);
    EXPECT(!on_gpu || free_device_bytes() >= free_at_first + LARGE);
    stop(solver);
    own_free(OWN_SHAREABLE, output);
}

/* As when MPI, or a second handle, maps the new array before the first has heard of the old. */
static void one_rank_may_reallocate_between_two_contexts(void) {
    Solver solvers[2] = {start(), start()};
    char *output = own_alloc(OWN_SHAREABLE, LARGE), *input = own_alloc(OWN_SHAREABLE, LARGE);
    for (int turn = 0; turn < 16; turn++) {
        if (turn % 2 && world_rank == turn / 4) {
            own_free(OWN_SHAREABLE, input);
            input = own_alloc(OWN_SHAREABLE, LARGE);
        }
        transpose(solvers[turn % 4 == 1 || turn % 4 == 2], input, output);
        expect_passes(solvers[turn % 4 == 1 || turn % 4 == 2], 1, "");
    }
    stop(solvers[0]);
    stop(solvers[1]);
    own_free(OWN_SHAREABLE, input);
    own_free(OWN_SHAREABLE, output);
}

static void ranks_may_differ_in_their_kind_of_memory(void) {
    static const char *const REASONS[] = {"", "managed", "stream-ordered", "host memory"};
    Solver solver = start();
    char *output = own_alloc(OWN_SHAREABLE, PENCIL_BYTES);
    for (OwnKind odd = OWN_MANAGED; odd < OWN_KINDS; odd++) {
        OwnKind kind = world_rank == (int)odd ? odd : OWN_SHAREABLE;
        char *input = own_alloc(kind, PENCIL_BYTES);
        transpose(solver, input, output);
        expect_passes(solver, 2, REASONS[on_gpu ? odd : OWN_PINNED]);
        own_free(kind, input);
    }
    stop(solver);
    own_free(OWN_SHAREABLE, output);
}

static void in_place_goes_through_the_callers_workspace(void) {
    Solver solver = start();
    char *data = own_alloc(OWN_SHAREABLE, PENCIL_BYTES), *work = own_alloc(OWN_SHAREABLE, LARGE);
    OK(pencil_offer_workspace(solver.context, work, LARGE));
    transpose(solver, data, data);
    expect_passes(solver, 2, "in place");
    pencil_context_info info;
    OK(pencil_context_describe(solver.context, &info));
    EXPECT(info.memory_pooled == 0 && open_mappings == PEERS);
    stop(solver);
    own_free(OWN_SHAREABLE, data);
    own_free(OWN_SHAREABLE, work);
}

/* Makes the engine's own workspace, so that a test can count or fail other mappings alone. */
static void map_workspace(Solver solver, char *data) {
    transpose(solver, data, data);
    transpose(solver, data, data);
}

static void a_failed_mapping_costs_a_pass_and_is_not_tried_again(void) {
    Solver solver = start();
    char *input = own_alloc(OWN_SHAREABLE, LARGE), *output = own_alloc(OWN_SHAREABLE, LARGE);
    map_workspace(solver, output);
    mappings_fail = world_rank == 2;
    transpose(solver, input, output);
    mappings_fail = false;
    int before = mappings_made;
    transpose(solver, input, output);
    expect_passes(solver, 2, "failed to map");
    EXPECT(mappings_made == before && open_mappings == (world_rank == 2 ? 1 : 2) * PEERS);
    transpose(solver, output, input);
    expect_passes(solver, 1, "");
    stop(solver);
    own_free(OWN_SHAREABLE, input);
    own_free(OWN_SHAREABLE, output);
}

static void the_table_is_bounded(void) {
    Solver solver = start();
    char *inputs[MOST_MAPPED + 1], *output = own_alloc(OWN_SHAREABLE, PENCIL_BYTES);
    map_workspace(solver, output);
    for (int i = 0; i <= MOST_MAPPED; i++) {
        transpose(solver, inputs[i] = own_alloc(OWN_SHAREABLE, PENCIL_BYTES), output);
        expect_passes(solver, i < MOST_MAPPED ? 1 : 2, i < MOST_MAPPED ? "" : "too many");
    }
    EXPECT(open_mappings == (1 + MOST_MAPPED) * PEERS);
    own_free(OWN_SHAREABLE, inputs[5]);
    transpose(solver, inputs[MOST_MAPPED], output);
    expect_passes(solver, 1, "");
    transpose(solver, inputs[6], output);
    stop(solver);
    for (int i = 0; i <= MOST_MAPPED; i++)
        own_free(OWN_SHAREABLE, i == 5 ? output : inputs[i]);
}

static void one_rank_can_switch_it_off(void) {
    if (world_rank == 3)
        setenv("PENCIL_CALLER_MAPPING", "off", true);
    Solver solver = start();
    unsetenv("PENCIL_CALLER_MAPPING");
    char *data = own_alloc(OWN_SHAREABLE, LARGE);
    transpose(solver, data, data + PENCIL_BYTES);
    expect_passes(solver, 2, "PENCIL_CALLER_MAPPING");
    stop(solver);
    own_free(OWN_SHAREABLE, data);
}

static bool note_passes(void *user, int64_t done, int64_t total) {
    (void)total;
    const Solver *solver = user;
    pencil_passes passes;
    OK(pencil_last_passes(solver->context, &passes));
    if (done >= 1 && done <= PENCIL_CYCLE_STEPS)
        scene[done - 1] = (char)('0' + passes.count);
    return true;
}

static void timing_takes_the_passes_that_the_program_will(void) {
    Solver solver = start();
    pencil_workload workload = pencil_default_workload();
    workload.grid = GRID;
    workload.callers_memory = workload.transposes[2].in_place = true;
    workload.warmup = 0;
    workload.trials = 1;
    pencil_case timed;
    memset(scene, 0, sizeof scene);
    OK(pencil_benchmark(solver.context, &workload,
                        &(pencil_observer){.user = &solver, .on_progress = note_passes}, &timed));
    EXPECT(timed.verified && strcmp(scene, "1121") == 0);
    stop(solver);
}

int main(int argc, char **argv) {
    const Test tests[] = {
        TEST(a_pool_is_mapped_once),
        TEST(ranks_may_differ_in_their_kind_of_memory),
        TEST(in_place_goes_through_the_callers_workspace),
        TEST(a_failed_mapping_costs_a_pass_and_is_not_tried_again),
        TEST(the_table_is_bounded),
        TEST(one_rank_can_switch_it_off),
        TEST(timing_takes_the_passes_that_the_program_will),
        TEST(one_rank_may_reallocate_between_two_contexts),
        TEST(freed_arrays_are_never_read_and_come_back),
    };
    return run_tests(argc, argv, tests, sizeof tests / sizeof *tests);
}
