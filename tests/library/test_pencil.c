/* What pencil.h offers beyond the service's operations. Needs four ranks. */
#include "pencil_tests.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const pencil_grid_settings UNEVEN = {.gdims = {37, 22, 19},
                                            .mem_order = {{0, 1, 2}, {1, 2, 0}, {2, 0, 1}}};

pencil_context *context;
pencil_grid *grid;

void start(pencil_context_options options) {
    OK(pencil_context_create(MPI_COMM_WORLD, &options, &context));
    OK(pencil_grid_create(context, &UNEVEN, &grid));
}

void stop(void) {
    pencil_grid_destroy(grid);
    pencil_context_destroy(context);
}

pencil_context_info described(void) {
    pencil_context_info info;
    OK(pencil_context_describe(context, &info));
    return info;
}

void expect_indices(const pencil_field *field) {
    pencil_field_settings settings;
    pencil_info info;
    void *data;
    OK(pencil_field_describe(field, &settings, &info, &data));
    char *host = malloc(info.bytes + 1);
    download(host, data, info.bytes);
    for (int64_t i = 0; i < info.count[0] * info.count[1] * info.count[2]; i++) {
        int64_t offset = 0, point[3];
        for (int64_t dim = 0, rest = i; dim < 3; rest /= info.count[dim++]) {
            point[dim] = info.start[dim] + rest % info.count[dim];
            offset += (rest % info.count[dim] + settings.halo[dim]) * info.stride[dim];
        }
        EXPECT(*(int32_t *)(host + offset) == point[0] + 37 * (point[1] + 22 * point[2]));
    }
    free(host);
}

#define REFUSED(call) EXPECT((call) == PENCIL_INVALID)
#define UNLESS_ODD(value) (odd ? NULL : (value))

static void one_ranks_mistake_leaves_nobody_waiting(void) {
    start((pencil_context_options){0});
    bool odd = world_rank == 1;
    const pencil_field_settings x = {.dtype = I32, .halo = {1, 1, 1 + odd}},
                                y = {.dtype = I32, .axis = 1 + odd};
    pencil_field *from, *to, *other;
    OK(pencil_field_create(grid, &x, &from));
    OK(pencil_field_create(grid, &y, &to));
    REFUSED(pencil_transpose(from, to, PENCIL_TRANSPOSE_AUTO, PENCIL_BLOCKING));
    REFUSED(pencil_transpose(from, from, odd ? PENCIL_TRANSPOSE_MPI_A2A : PENCIL_TRANSPOSE_MPI_P2P,
                             PENCIL_BLOCKING));
    REFUSED(pencil_transpose(from, UNLESS_ODD(from), PENCIL_TRANSPOSE_AUTO, PENCIL_BLOCKING));
    REFUSED(pencil_transpose_as(from, from, UNLESS_ODD(&x), PENCIL_TRANSPOSE_AUTO));
    REFUSED(pencil_transpose_as(from, from, &(pencil_field_settings){.dtype = I32, .halo = {-odd}},
                                PENCIL_TRANSPOSE_AUTO));
    EXPECT(strcmp(pencil_last_error()->param, "halo") == 0);
    REFUSED(pencil_update_halos(from, NULL, PENCIL_BLOCKING));
    REFUSED(
        pencil_update_halos(to, &(pencil_halo_options){.sides = {odd ? 9 : 0}}, PENCIL_BLOCKING));
    REFUSED(pencil_copy(from, from, &(pencil_copy_box){.count = {odd ? 99 : 1, 1, 1}},
                        PENCIL_BLOCKING));
    REFUSED(pencil_field_snapshot(from, UNLESS_ODD(&other)));
    REFUSED(pencil_reduce(from, UNLESS_ODD(&(pencil_reduction){0}), NULL));
    pencil_allreduce *plan;
    REFUSED(pencil_allreduce_create(context, I32, PENCIL_SUM, 1, UNLESS_ODD(&plan)));
    REFUSED(pencil_allreduce_create(context, I32, PENCIL_SUM, 1 + odd, &plan));
    pencil_tuning tuning = {.workload = pencil_default_workload()};
    tuning.workload.grid = UNEVEN;
    pencil_case timed;
    pencil_grid_settings best;
    REFUSED(pencil_benchmark(context, &tuning.workload, NULL, UNLESS_ODD(&timed)));
    REFUSED(pencil_autotune(context, &tuning, NULL, UNLESS_ODD(&best)));
    tuning.workload.trials += odd;
    REFUSED(pencil_benchmark(context, &tuning.workload, NULL, &timed));
    REFUSED(pencil_autotune(context, &tuning, NULL, &best));
    REFUSED(pencil_measure_links(context, &(pencil_link_options){odd, 1}, NULL, NULL, NULL));
    REFUSED(odd ? pencil_refuse(context, "no input file")
                : pencil_update_halos(to, NULL, PENCIL_BLOCKING));
    EXPECT(pencil_last_error()->rank == 1 &&
           strcmp(pencil_last_error()->message, "no input file") == 0);
    pencil_context *second;
    REFUSED(pencil_context_create(MPI_COMM_WORLD, NULL, UNLESS_ODD(&second)));
    pencil_field_destroy(from);
    pencil_field_destroy(to);
    stop();
}

static void halos_are_timed_where_only_one_pencil_fits(void) {
    start((pencil_context_options){.memory_limit = 3L * 4 * 64 * 64 * 64 / world_size});
    pencil_workload workload = pencil_default_workload();
    workload.kind = PENCIL_WORKLOAD_HALO;
    workload.grid = (pencil_grid_settings){.gdims = {64, 64, 64}};
    workload.halo[1] = 1;
    pencil_case timed;
    OK(pencil_benchmark(context, &workload, NULL, &timed));
    EXPECT(timed.verified && timed.cycle_ms > 0 && timed.copy_ms == 0);
    stop();
}

static void a_snapshot_keeps_its_moment(void) {
    start((pencil_context_options){0});
    pencil_field *field, *snapshot;
    OK(pencil_field_create(grid, &(pencil_field_settings){.dtype = I32}, &field));
    OK(pencil_fill(field, &INDEX));
    int64_t one_field = described().memory_used;
    OK(pencil_field_snapshot(field, &snapshot));
    EXPECT(described().memory_used == one_field);
    OK(pencil_fill(field, &(pencil_pattern){.kind = PENCIL_PATTERN_CONSTANT, .value = {5}}));
    EXPECT(described().memory_used == 2 * one_field);
    expect_indices(snapshot);
    pencil_mismatches found;
    OK(pencil_verify(field, &INDEX, &found));
    EXPECT(found.count == 37 * 22 * 19 - 1 && found.rank == 0 && found.actual[0] == 5 &&
           found.expected[0] == 0);
    pencil_field_destroy(field);
    pencil_field_destroy(snapshot);
    EXPECT(described().memory_used == 0);
    stop();
}

static void one_ranks_failure_is_everyones(void) {
    start((pencil_context_options){.memory_limit = world_rank == 1 ? 1000 : 0});
    pencil_field *field = NULL;
    EXPECT(pencil_field_create(grid, &(pencil_field_settings){.dtype = I32}, &field) ==
           PENCIL_NO_MEMORY);
    const pencil_error *error = pencil_last_error();
    EXPECT(!field && error->rank == 1 && error->bytes_free == 1000 && error->bytes_needed > 1000 &&
           described().memory_used == 0);
    EXPECT(pencil_field_create(grid, &(pencil_field_settings){.dtype = I32, .halo = {-1}},
                               &field) == PENCIL_INVALID);
    EXPECT(strcmp(pencil_last_error()->param, "halo") == 0);
    EXPECT(pencil_fill(NULL, &INDEX) == PENCIL_INVALID &&
           strstr(pencil_last_error()->message, "field"));
    OK(pencil_barrier(context, NULL));
    stop();
}

static void run_allreduce(pencil_dtype dtype, pencil_reduce_op op, int count, void *values,
                          size_t bytes) {
    pencil_allreduce *plan;
    OK(pencil_allreduce_create(context, dtype, op, count, &plan));
    void *data = device_alloc(bytes, false);
    for (int use = 0; use < 2; use++) {
        upload(data, values, bytes);
        OK(pencil_allreduce_run(plan, data, own_stream()));
    }
    download(values, data, bytes);
    device_free(data);
    pencil_allreduce_destroy(plan);
}

static void allreduce_gives_every_rank_the_same_bits(void) {
    start((pencil_context_options){.max_message_bytes = 1000});
    enum { COUNT = 999 };
    float sums[COUNT], firsts[COUNT];
    for (int i = 0; i < COUNT; i++)
        sums[i] = 1.0F / (float)(1 + i + world_rank);
    run_allreduce((pencil_dtype){PENCIL_F32, 3}, PENCIL_SUM, COUNT / 3, sums, sizeof sums);
    memcpy(firsts, sums, sizeof sums);
    MPI_Bcast(firsts, COUNT, MPI_FLOAT, 0, MPI_COMM_WORLD);
    for (int i = 0; i < COUNT; i++) {
        double exact = 0;
        for (int rank = 0; rank < world_size; rank++)
            exact += 1.0 / (1 + i + rank);
        EXPECT(sums[i] == firsts[i] && fabs(sums[i] - exact) < 1e-6 * exact);
    }
    for (pencil_reduce_op op = PENCIL_MIN; op <= PENCIL_MAX; op++) {
        double extremes[] = {world_rank, world_rank == 0 ? NAN : 1,
                             world_rank == world_size - 1 ? NAN : 1};
        run_allreduce((pencil_dtype){PENCIL_F64, 1}, op, 3, extremes, sizeof extremes);
        EXPECT(extremes[0] == (op == PENCIL_MIN ? 0 : world_size - 1) && isnan(extremes[1]) &&
               isnan(extremes[2]));
    }
    uint64_t largest = world_rank == 1 ? UINT64_MAX : 7;
    run_allreduce((pencil_dtype){PENCIL_U64, 1}, PENCIL_MAX, 1, &largest, sizeof largest);
    int32_t product = 2;
    run_allreduce(I32, PENCIL_PROD, 1, &product, sizeof product);
    EXPECT(largest == UINT64_MAX && product == 1 << world_size);
    pencil_allreduce *plan;
    EXPECT(pencil_allreduce_create(context, (pencil_dtype){PENCIL_F16, 1}, PENCIL_SUM, 1, &plan) ==
           PENCIL_INVALID);
    stop();
}

static void mpi_datatypes_describe_the_elements(void) {
    const int scalar_bytes[] = {1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 8, 16},
              lanes[] = {1, 2, 3, 4, 8, 16};
    MPI_Datatype packed, padded;
    for (pencil_scalar scalar = PENCIL_I8; scalar <= PENCIL_C128; scalar++)
        for (int i = 0; i < (scalar < PENCIL_C64 ? 6 : 1); i++) {
            OK(pencil_mpi_datatype((pencil_dtype){scalar, lanes[i]}, true, &padded));
            int size;
            MPI_Aint start, extent;
            MPI_Type_size(padded, &size);
            MPI_Type_get_extent(padded, &start, &extent);
            EXPECT(size == scalar_bytes[scalar] * lanes[i] &&
                   extent == size + (lanes[i] == 3 ? scalar_bytes[scalar] : 0));
            MPI_Type_free(&padded);
        }
    OK(pencil_mpi_datatype((pencil_dtype){PENCIL_I16, 3}, false, &packed));
    OK(pencil_mpi_datatype((pencil_dtype){PENCIL_I16, 3}, true, &padded));
    int16_t sent[6] = {1, 2, 3, 4, 5, 6}, received[8] = {0};
    MPI_Sendrecv(sent, 2, packed, 0, 0, received, 2, padded, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    EXPECT(memcmp(received, (int16_t[]){1, 2, 3, 0, 4, 5, 6, 0}, sizeof received) == 0);
    MPI_Type_free(&packed);
    MPI_Type_free(&padded);
    EXPECT(pencil_mpi_datatype((pencil_dtype){PENCIL_C64, 2}, false, &packed) == PENCIL_INVALID);
}

static bool last_rank_cancels(void *user, int64_t done, int64_t total) {
    (void)user, (void)total;
    return world_rank < world_size - 1 || done < 2;
}

static void any_rank_can_cancel_a_benchmark(void) {
    stay_on_one_node();
    start((pencil_context_options){0});
    pencil_workload workload = pencil_default_workload();
    workload.grid = UNEVEN;
    pencil_case timed;
    EXPECT(pencil_benchmark(context, &workload,
                            &(pencil_observer){.on_progress = last_rank_cancels},
                            &timed) == PENCIL_CANCELLED);
    EXPECT(described().memory_used == 0);
    workload.trials = workload.warmup = 1;
    OK(pencil_benchmark(context, &workload, NULL, &timed));
    EXPECT(timed.verified && timed.step_count == 4 && strcmp(timed.backend, "direct") == 0);
    stop();
}

static void every_rank_learns_of_all_links(void) {
    start((pencil_context_options){0});
    pencil_link links[world_size * PENCIL_MAX_LINKS_PER_RANK];
    int count, into_this = 0;
    OK(pencil_measure_links(context, &(pencil_link_options){.trials = 1}, NULL, links, &count));
    for (int i = 0; i < count; i++) {
        EXPECT(links[i].gb_per_s > 0 && (links[i].from == links[i].to) == !links[i].backend[0]);
        into_this += links[i].to == world_rank;
    }
    /* With several GPUs: its own, one from its node, and one from the other. */
    EXPECT(into_this == (several_gpus ? 3 : world_size) && count == world_size * into_this);
    stop();
}

int main(int argc, char **argv) {
    const Test tests[] = {
        TEST(wrapped_fields_transpose_in_any_memory),
        TEST(every_rank_learns_of_all_links),
        TEST(direct_needs_no_workspace_for_library_memory),
        TEST(ranks_may_differ_in_padding),
        TEST(peers_wait_for_work_on_the_default_stream),
        TEST(two_offered_pencils_are_enough_in_place),
        TEST(one_ranks_mistake_leaves_nobody_waiting),
        TEST(a_null_on_one_rank_is_refused_on_all),
        TEST(ranks_that_ask_for_different_things_are_refused),
        TEST(halos_are_timed_where_only_one_pencil_fits),
        TEST(wrapped_fields_transform_on_a_stream),
        TEST(created_fields_give_spectra_and_potentials),
        TEST(wrapped_fields_take_cosines_and_walls),
        TEST(a_stretched_channel_is_solved_and_has_a_spectrum_in_each_plane),
        TEST(a_solver_repeats_poisson_on_its_stream_with_any_shift),
        TEST(little_of_a_channel_leaves_its_slab),
        TEST(wrapped_fields_are_solved_along_each_axis),
        TEST(wrapped_fields_are_resampled),
        TEST(one_ranks_bad_transform_is_refused_on_all),
        TEST(expressions_run_on_a_stream_in_the_callers_memory),
        TEST(expressions_give_profiles_and_histograms),
        TEST(lists_slices_and_samples_reach_every_rank),
        TEST(one_ranks_bad_expression_is_refused_on_all),
        TEST(files_of_every_format_load_into_wrapped_fields),
        TEST(a_step_of_a_series_loads_unless_it_is_rewritten),
        TEST(a_files_failure_is_the_same_on_all_ranks),
        TEST(ranks_write_through_descriptors_that_cannot_read),
        TEST(a_file_written_during_a_save_stays),
        TEST(a_snapshot_keeps_its_moment),
        TEST(one_ranks_failure_is_everyones),
        TEST(any_ranks_may_ask_for_the_values_of_a_reduction),
        TEST(allreduce_gives_every_rank_the_same_bits),
        TEST(mpi_datatypes_describe_the_elements),
        TEST(any_rank_can_cancel_a_benchmark),
    };
    return run_tests(argc, argv, tests, sizeof tests / sizeof *tests);
}
