/* Calls that repeat an earlier one, and so meet only their neighbours. Needs four ranks. */
#include "../clusters/stand_in_gpus.h"
#include "counted_collectives.h"
#include "support.h"

#include <pencil.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OK(call)                                                                                   \
    ((call) == PENCIL_OK ? (void)0 : fail_all(__FILE__, __LINE__, pencil_last_error()->message))

enum { ROOM = 1 << 16, REPEATS = 20, MANY = 11 };

/* Ranks 0 and 1 are a row, and exchange between Y and Z; ranks 0 and 2 between X and Y. */
static const pencil_grid_settings GRID = {
    .gdims = {17, 14, 11}, .pdims = {2, 2}, .mem_order = {{0, 1, 2}, {1, 2, 0}, {2, 0, 1}}};
static const pencil_halo_options PERIODIC = {.periodic = {true, true, true}};

static pencil_context *context;
static pencil_grid *grid;
static char *lent; /* MANY times ROOM */
static int last_salt;

static void start(int nodes, bool checks) {
    setenv("PENCIL_NODE_ID", nodes > 1 && world_rank >= 2 ? "1" : "0", true);
    setenv("PENCIL_MEASURE_LINKS", "off", true);
    OK(pencil_context_create(MPI_COMM_WORLD, &(pencil_context_options){.check_every_call = checks},
                             &context));
    OK(pencil_grid_create(context, &GRID, &grid));
    last_salt = 0;
    OK(pencil_malloc(context, (int64_t)MANY * ROOM, (void **)&lent));
}

/* NOLINTBEGIN(bugprone-reserved-identifier): LeakSanitizer's, where it is linked */
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);
/* NOLINTEND(bugprone-reserved-identifier) */

/* Ranks that part ways never free their communicators, which may hold messages and a vote. */
static void start_for_parting(int nodes) {
    if (__lsan_disable)
        __lsan_disable();
    start(nodes, false);
    if (__lsan_enable)
        __lsan_enable();
}

static void stop(void) {
    pencil_grid_destroy(grid);
    pencil_context_destroy(context);
}

static pencil_field *wrap(void *data, int axis, int halo, int padding) {
    pencil_field *field;
    pencil_field_settings settings = {.dtype = {PENCIL_F64, 1},
                                      .axis = axis,
                                      .halo = {halo, halo, halo},
                                      .padding = {padding, padding / 2, padding}};
    OK(pencil_field_wrap(grid, &settings, data, &field));
    return field;
}

/* Writes the owned cells, with values that differ by `salt`; or checks them and the periodic halos.
 */
static void visit(const pencil_field *field, int salt, bool writes) {
    static double host[ROOM / sizeof(double)];
    pencil_field_settings settings;
    pencil_info info;
    void *data;
    OK(pencil_field_describe(field, &settings, &info, &data));
    if (!writes)
        download(host, data, info.bytes);
    for (int64_t cell = 0; cell < info.size; cell++) {
        int64_t point[3], rest = cell;
        bool is_owned = true, is_padding = false;
        for (int i = 0; i < 3; rest /= info.shape[info.order[i++]]) {
            int dim = info.order[i];
            int64_t at = rest % info.shape[dim] - settings.halo[dim];
            is_owned &= at >= 0 && at < info.count[dim];
            is_padding |= at >= info.count[dim] + settings.halo[dim];
            point[dim] = (info.start[dim] + at + GRID.gdims[dim]) % GRID.gdims[dim];
        }
        double value = (double)(point[0] + 17 * (point[1] + 14 * point[2]) + 10000L * salt);
        if (writes)
            host[cell] = is_owned ? value : -1;
        else
            EXPECT(is_padding || host[cell] == value);
    }
    if (writes)
        upload(data, host, info.bytes);
}

/* Whatever succeeds must be right. */
static pencil_status transpose(void *input, void *output, int from_axis, int to_axis, int padding) {
    int salt = ++last_salt;
    pencil_field *from = wrap(input, from_axis, 0, padding), *to = wrap(output, to_axis, 0, 0);
    visit(from, salt, true);
    pencil_status status = pencil_transpose(from, to, PENCIL_TRANSPOSE_AUTO, own_stream());
    if (status == PENCIL_OK)
        visit(to, salt, false);
    pencil_field_destroy(from);
    pencil_field_destroy(to);
    return status;
}

static void update_halos(pencil_field *const fields[], int count, pencil_halo_options options) {
    int salt = last_salt + 1;
    for (int i = 0; i < count; i++)
        visit(fields[i], salt + i, true);
    OK(pencil_update_halos_many(fields, count, &options, own_stream()));
    for (int i = 0; i < count; i++)
        visit(fields[i], salt + i, false);
    last_salt += count;
}

static pencil_status update_along_x(void) {
    pencil_field *field = wrap(lent, 0, 1, 0);
    pencil_halo_options options = {
        .periodic = {true}, .sides = {PENCIL_SIDES_BOTH, PENCIL_SIDES_NONE, PENCIL_SIDES_NONE}};
    pencil_status status = pencil_update_halos(field, &options, own_stream());
    pencil_field_destroy(field);
    return status;
}

static int most_on_any_rank(int mine) {
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return mine;
}

/* From turn to turn, each rank changes its kind of memory, its padding and its workspace by itself.
 */
static void take_a_turn(int turn) {
    snprintf(scene, sizeof scene, "in turn %d", turn);
    int choice = turn == 0 ? 0 : turn * (world_rank + 1) + world_rank;
    char *own = device_alloc(2L * ROOM, choice % 5 == 4), *memory = choice % 2 ? own : lent;
    OK(pencil_offer_workspace(context, choice % 4 == 1 ? lent + 2L * ROOM : NULL, 4L * ROOM));
    for (int axis = 0; axis < 2; axis++)
        OK(transpose(memory, choice % 3 == 2 ? memory : memory + ROOM, axis, axis + 1, choice % 7));
    pencil_field *fields[2] = {wrap(memory, 1, 1, choice % 3), wrap(lent + ROOM, 1, 1, choice % 3)};
    update_halos(fields, 1, PERIODIC);
    update_halos(fields, 2, PERIODIC);
    OK(update_along_x());
    pencil_field_destroy(fields[0]);
    pencil_field_destroy(fields[1]);
    finish_all_streams();
    device_free(own);
}

static int collectives_in_repeats(int nodes, bool checks) {
    start(nodes, checks);
    take_a_turn(0);
    int before = collectives_made;
    for (int turn = 1; turn <= REPEATS; turn++)
        take_a_turn(turn);
    int made = most_on_any_rank(collectives_made - before);
    OK(pencil_trim(context));
    stop();
    return made;
}

static void repeats_make_no_collective_whatever_the_memory(void) {
    EXPECT(collectives_in_repeats(2, false) == 0);
    EXPECT(collectives_in_repeats(1, false) == 0);
    EXPECT(collectives_in_repeats(2, true) >= 2 * 5 * REPEATS);
}

static void transforms_and_expressions_repeat_on_created_fields(void) {
    start(2, false);
    pencil_field *u, *modes, *twice;
    pencil_description description;
    OK(pencil_field_create(grid, &(pencil_field_settings){.dtype = {PENCIL_F64, 1}}, &u));
    OK(pencil_field_create(grid, &(pencil_field_settings){.dtype = {PENCIL_F64, 1}}, &twice));
    OK(pencil_fft_result(u, NULL, &description));
    OK(pencil_field_allocate(context, &description, &modes));
    pencil_variable names[] = {{.name = "v", .field = twice}, {.name = "step"}};
    int before = 0;
    for (int turn = 0; turn <= REPEATS; turn++) {
        before = turn == 1 ? collectives_made : before;
        visit(u, turn, true);
        OK(pencil_fft(u, modes, NULL, own_stream()));
        OK(pencil_fft(modes, twice, &(pencil_fft_options){.inverse = true}, own_stream()));
        names[1].number = 10000 * turn;
        OK(pencil_compute(&(pencil_expression){.text = "floor(v + 0.5) + step",
                                               .variables = names,
                                               .variable_count = 2},
                          u, own_stream()));
        visit(u, 2 * turn, false);
    }
    EXPECT(most_on_any_rank(collectives_made - before) <= 1);
    pencil_field_destroy(u);
    pencil_field_destroy(modes);
    pencil_field_destroy(twice);
    stop();
}

/* The second node makes its calls only once the first has finished its own. */
static void a_repeat_waits_only_for_its_neighbours(void) {
    start(2, false);
    for (int turn = 0; turn < 3; turn++) {
        if (turn > 0 && world_rank >= 2)
            MPI_Recv(NULL, 0, MPI_BYTE, world_rank - 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        OK(update_along_x());
        OK(transpose(lent, lent + ROOM, 1, 2, 0));
        if (turn > 0 && world_rank < 2)
            MPI_Send(NULL, 0, MPI_BYTE, world_rank + 2, 0, MPI_COMM_WORLD);
    }
    OK(pencil_barrier(context, NULL));
    stop();
}

static void a_padded_last_rank_takes_one_pass(void) {
    for (int checks = 0; checks < 2; checks++) {
        start(1, checks);
        for (int padding = 0; padding < 3; padding++) {
            pencil_passes passes;
            OK(transpose(lent, lent + ROOM, 1, 0, world_rank == 3 ? padding : 0));
            OK(pencil_last_passes(context, &passes));
            EXPECT(passes.count == 1);
        }
        stop();
    }
}

static void several_fields_get_their_halos_in_one_call(void) {
    for (int nodes = 1; nodes <= 2; nodes++) {
        start(nodes, false);
        char *own = device_alloc(ROOM, false);
        pencil_field *fields[MANY], *other = wrap(own, 2, 1, 0);
        for (int i = 0; i < MANY; i++)
            fields[i] =
                wrap(i == 9 ? own : lent + (int64_t)(i * 7 % MANY) * ROOM, 2, 2, world_rank);
        for (int turn = 0; turn < 12; turn++) {
            pencil_halo_options options = PERIODIC;
            options.backend = turn % 2 ? PENCIL_HALO_MPI : PENCIL_HALO_AUTO;
            options.force_exchange = turn % 4 == 3;
            update_halos(fields + turn / 6, turn % 3 == 0 ? MANY - 1 : 3, options);
        }
        pencil_field *const refused[][2] = {
            {fields[0], fields[0]}, {fields[0], other}, {fields[0], NULL}};
        for (int i = 0; i < 3; i++)
            EXPECT(pencil_update_halos_many(refused[i], 2, NULL, own_stream()) == PENCIL_INVALID);
        update_halos(fields, 3, PERIODIC);
        for (int i = 0; i < MANY; i++)
            pencil_field_destroy(fields[i]);
        pencil_field_destroy(other);
        stop();
        device_free(own);
    }
}

typedef enum { OTHER_CALL, CIRCLE, REFUSAL, NEW_CALL, OTHER_LOCAL_CALL, PARTINGS } Parting;

static pencil_status part_ways(Parting parting) {
    bool is_odd = world_rank == 1;
    switch (parting) {
    case OTHER_CALL:
        return transpose(lent, lent + ROOM, is_odd, 1 + is_odd, 0);
    case CIRCLE: /* 0 waits for 2, which waits for 3, which waits for 1, which waits for 0 */
        is_odd = world_rank == 1 || world_rank == 2;
        return transpose(lent, lent + ROOM, is_odd, 1 + is_odd, 0);
    case REFUSAL:
        return is_odd ? pencil_refuse(context, "no more") : transpose(lent, lent + ROOM, 0, 1, 0);
    case NEW_CALL:
        return transpose(lent, lent + ROOM, 0, 1 + is_odd, 0);
    default:
        return is_odd ? update_along_x() : transpose(lent, lent + ROOM, 0, 0, 0);
    }
}

static void agree_on_calls(void) {
    last_salt = most_on_any_rank(last_salt);
    for (int axis = 0; axis < 2; axis++)
        OK(transpose(lent, lent + ROOM, axis, axis + 1, 0));
    OK(transpose(lent, lent + ROOM, 0, 0, 0));
    OK(update_along_x());
}

static void ranks_that_part_ways_get_an_error(void) {
    for (int variant = 0; variant < 2 * PARTINGS; variant++) {
        snprintf(scene, sizeof scene, "in variant %d", variant);
        start_for_parting(1 + variant / PARTINGS);
        agree_on_calls();
        part_ways(variant % PARTINGS);
        for (int axis = 0; axis < 2 && variant % 3 > 0; axis++)
            transpose(lent, lent + ROOM, axis, axis + 1, 0);
        EXPECT(pencil_barrier(context, NULL) == PENCIL_INVALID);
        EXPECT(strstr(pencil_last_error()->message, "parted ways"));
        EXPECT(variant % PARTINGS != REFUSAL || world_rank != 1 ||
               strstr(pencil_last_error()->message, "no more"));
        EXPECT(update_along_x() == PENCIL_INVALID);
        stop();
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void checked_calls_fail_at_once_and_do_no_harm(void) {
    if (world_rank == 3)
        setenv("PENCIL_CHECK_CALLS", "on", true);
    start(2, false);
    unsetenv("PENCIL_CHECK_CALLS");
    for (Parting parting = 0; parting < PARTINGS; parting++) {
        agree_on_calls();
        EXPECT(part_ways(parting) == PENCIL_INVALID);
    }
    agree_on_calls();
    stop();
}

static void a_rank_that_never_comes_is_given_up(void) {
    setenv("PENCIL_WAIT_TIMEOUT", "2", true);
    start_for_parting(2);
    unsetenv("PENCIL_WAIT_TIMEOUT");
    agree_on_calls();
    if (world_rank != 2)
        EXPECT(transpose(lent, lent + ROOM, 0, 1, 0) ==
               (world_rank == 0 ? PENCIL_INVALID : PENCIL_OK));
    EXPECT(world_rank != 0 || strstr(pencil_last_error()->message, "PENCIL_WAIT_TIMEOUT"));
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(pencil_barrier(context, NULL) == PENCIL_INVALID);
    stop();
}

static void more_calls_than_are_kept_stay_in_step(void) {
    start(2, false);
    for (int turn = 0; turn < 3 * 50; turn++) {
        pencil_halo_options options = PERIODIC;
        options.backend = (pencil_halo_backend)(turn % 50 / 25);
        pencil_field *field = wrap(lent, 0, 1, 0);
        for (int dim = 0, rest = turn % 25; dim < 3; dim++, rest /= 3)
            options.sides[dim] = (pencil_sides)(rest % 3);
        OK(pencil_update_halos(field, &options, own_stream()));
        pencil_field_destroy(field);
        OK(transpose(lent, lent + ROOM, turn % 2, 2, world_rank == 2 ? turn % 9 : 0));
    }
    stop();
}

/* Only stand-ins can lose their flags. */
static void every_kind_of_fence_keeps_the_order(void) {
    static const char *const FENCES[] = {"flags", "events", "host", ""};
    for (int i = 0; i < (several_gpus && !on_gpu ? 4 : 3); i++) {
        setenv("PENCIL_FENCES", FENCES[i], true);
        if (i == 3)
            setenv("STAND_IN_PEERS", "deaf", true);
        start(1, false);
        for (int turn = 0; turn < 4; turn++)
            take_a_turn(turn);
        stop();
    }
    unsetenv("PENCIL_FENCES");
    unsetenv("STAND_IN_PEERS");
}

/* No vote tells the others, whose messages are lost when they abort their own communicators. */
static void a_failure_of_nccl_is_no_success_elsewhere(void) {
    if (!several_gpus || on_gpu)
        return;
    start_for_parting(2);
    agree_on_calls();
    if (world_rank == 2)
        setenv("STAND_IN_NCCL", "cannot send", true);
    pencil_status status = transpose(lent, lent + ROOM, 0, 1, 0);
    unsetenv("STAND_IN_NCCL");
    EXPECT(world_rank % 2 == 1 || status == PENCIL_NCCL_ERROR);
    EXPECT(pencil_barrier(context, NULL) == PENCIL_NCCL_ERROR);
    stop();
}

/* Rank 0 has left the library when its partner lets it down. A GPU's partner is held up for as long
   as rank 0 waits. A stand-in has no stream to wait for, so there the time is let pass. */
static void lose_queued_messages(const char *timeout, const char *fault, const char *cause) {
    setenv("PENCIL_WAIT_TIMEOUT", timeout, true);
    start_for_parting(2);
    unsetenv("PENCIL_WAIT_TIMEOUT");
    agree_on_calls();
    pencil_field *from = wrap(lent, 0, 0, 0), *to = wrap(lent + ROOM, 1, 0, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0)
        setenv("STAND_IN_NCCL", fault, true);
    if (world_rank == 2)
        hold_stream();
    pencil_status status = pencil_transpose(from, to, PENCIL_TRANSPOSE_AUTO, own_stream());
    EXPECT(world_rank != 0 || status == PENCIL_OK || strstr(pencil_last_error()->message, cause));
    if (world_rank == 0 && on_gpu)
        finish_all_streams();
    else if (world_rank == 0)
        sleep(3);
    MPI_Barrier(MPI_COMM_WORLD);
    release_stream();
    EXPECT(pencil_barrier(context, NULL) != PENCIL_OK);
    EXPECT(world_rank != 0 || strstr(pencil_last_error()->message, cause));
    pencil_field_destroy(from);
    pencil_field_destroy(to);
    stop();
    unsetenv("STAND_IN_NCCL");
}

static void queued_messages_that_never_come_end_in_an_error(void) {
    if (several_gpus)
        lose_queued_messages(on_gpu ? "8" : "2", "never finishes", "PENCIL_WAIT_TIMEOUT");
    if (several_gpus && !on_gpu)
        lose_queued_messages("3600", "never finishes, and fails later", "error in NCCL");
}

/* Unlike messages, it is queued on the caller's own stream. */
static void a_queued_sum_that_never_comes_ends_in_an_error(void) {
    if (!several_gpus || on_gpu)
        return;
    setenv("PENCIL_WAIT_TIMEOUT", "2", true);
    start_for_parting(2);
    unsetenv("PENCIL_WAIT_TIMEOUT");
    pencil_allreduce *plan;
    OK(pencil_allreduce_create(context, (pencil_dtype){PENCIL_F64, 1}, PENCIL_SUM, 1, &plan));
    static StandInStream stream;
    if (world_rank == 0)
        setenv("STAND_IN_NCCL", "never finishes", true);
    OK(pencil_allreduce_run(plan, lent, &stream));
    EXPECT(stream.is_held == (world_rank == 0));
    for (int waited_ms = 0; stream.is_held && waited_ms < 20000; waited_ms++)
        usleep(1000);
    EXPECT(!stream.is_held);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(pencil_barrier(context, NULL) != PENCIL_OK);
    EXPECT(world_rank != 0 || strstr(pencil_last_error()->message, "PENCIL_WAIT_TIMEOUT"));
    pencil_allreduce_destroy(plan);
    stop();
    unsetenv("STAND_IN_NCCL");
}

int main(int argc, char **argv) {
    const Test tests[] = {
        TEST(repeats_make_no_collective_whatever_the_memory),
        TEST(transforms_and_expressions_repeat_on_created_fields),
        TEST(a_repeat_waits_only_for_its_neighbours),
        TEST(a_padded_last_rank_takes_one_pass),
        TEST(several_fields_get_their_halos_in_one_call),
        TEST(ranks_that_part_ways_get_an_error),
        TEST(checked_calls_fail_at_once_and_do_no_harm),
        TEST(a_rank_that_never_comes_is_given_up),
        TEST(more_calls_than_are_kept_stay_in_step),
        TEST(every_kind_of_fence_keeps_the_order),
        TEST(a_failure_of_nccl_is_no_success_elsewhere),
        TEST(queued_messages_that_never_come_end_in_an_error),
        TEST(a_queued_sum_that_never_comes_ends_in_an_error),
    };
    return run_tests(argc, argv, tests, sizeof tests / sizeof *tests);
}
