/* Transposes and halo updates on memory and streams that the caller chooses. */
#include "pencil_tests.h"

#include <stdio.h>
#include <stdlib.h>

/* Ranks differ in whether they work in place and can be mapped, and at times in their margins. */
static void transpose_mixed_memory(pencil_transpose_backend backend, int to_axis, bool offers,
                                   int own_margin) {
    enum { ROOM = 1 << 17 };
    void *lent, *own = device_alloc(4L * ROOM, false);
    OK(pencil_malloc(context, 4L * ROOM, &lent));
    char *memory = world_rank % 2 ? own : lent;
    pencil_field *from, *to;
    OK(pencil_field_wrap(grid,
                         &(pencil_field_settings){.dtype = I32,
                                                  .halo = {1, 0, 2 - own_margin},
                                                  .padding = {0, own_margin}},
                         memory, &from));
    OK(pencil_field_wrap(
        grid, &(pencil_field_settings){.dtype = I32, .axis = to_axis, .padding = {3 - own_margin}},
        memory + (world_rank % 3 == 2 ? ROOM : 8 * world_rank), &to));
    OK(pencil_offer_workspace(context, offers ? (char *)lent + 2L * ROOM : NULL, 2L * ROOM));
    OK(pencil_fill(from, &INDEX));
    OK(pencil_transpose(from, to, backend, own_stream()));
    expect_indices(to);
    pencil_field_destroy(from);
    pencil_field_destroy(to);
    OK(pencil_free(context, lent));
    device_free(own);
}

void wrapped_fields_transpose_in_any_memory(void) {
    const pencil_transpose_backend backends[] = {PENCIL_TRANSPOSE_AUTO, PENCIL_TRANSPOSE_MPI_P2P,
                                                 PENCIL_TRANSPOSE_MPI_A2A};
    for (int variant = 0; variant < 4; variant++) {
        setenv("PENCIL_NODE_ID", variant & 1 && world_rank >= 2 ? "1" : "0", true);
        start((pencil_context_options){.max_message_bytes = variant & 2 ? 1000 : 0});
        EXPECT(described().nodes == (variant & 1 && world_size > 2 ? 2 : 1));
        for (int i = 0; i < 36; i++) {
            snprintf(scene, sizeof scene, "in variant %d, case %d", variant, i);
            transpose_mixed_memory(backends[i % 3], i / 3 % 3, i / 9 % 2,
                                   i < 18 ? 0 : world_rank % 3);
        }
        stop();
    }
    unsetenv("PENCIL_NODE_ID");
}

void direct_needs_no_workspace_for_library_memory(void) {
    stay_on_one_node();
    start((pencil_context_options){0});
    char *memory, *own = device_alloc(1 << 17, true);
    OK(pencil_malloc(context, 1 << 18, (void **)&memory));
    pencil_field *mapped, *unmapped, *to;
    OK(pencil_field_wrap(grid, &(pencil_field_settings){.dtype = I32}, memory + 4L * world_rank,
                         &mapped));
    OK(pencil_field_wrap(grid, &(pencil_field_settings){.dtype = I32}, own, &unmapped));
    OK(pencil_field_wrap(grid, &(pencil_field_settings){.dtype = I32, .axis = 2},
                         memory + (1 << 17), &to));
    OK(pencil_fill(mapped, &INDEX));
    OK(pencil_transpose(mapped, to, PENCIL_TRANSPOSE_DIRECT, PENCIL_BLOCKING));
    expect_indices(to);
    EXPECT(described().memory_pooled == 0 && described().memory_used == 1 << 18);
    OK(pencil_copy(to, unmapped, NULL, own_stream()));
    OK(pencil_transpose(unmapped, to, PENCIL_TRANSPOSE_DIRECT, PENCIL_BLOCKING));
    expect_indices(to);
    EXPECT(described().memory_pooled > 0);
    OK(pencil_trim(context));
    EXPECT(described().memory_pooled == 0);
    pencil_field_destroy(mapped);
    pencil_field_destroy(unmapped);
    pencil_field_destroy(to);
    stop();
    device_free(own);
}

/* Slabs of z, with z slowest, are dense boxes on all ranks but the one that pads. */
void ranks_may_differ_in_padding(void) {
    stay_on_one_node();
    start((pencil_context_options){0});
    pencil_grid_settings settings = {
        .gdims = {37, 22, 19}, .pdims = {world_size, 1}, .mem_order = {{1, 2, 0}}};
    pencil_grid *slabs;
    pencil_field *from, *to;
    OK(pencil_grid_create(context, &settings, &slabs));
    OK(pencil_field_create(
        slabs, &(pencil_field_settings){.dtype = I32, .padding = {0, world_rank == 1}}, &from));
    OK(pencil_field_create(slabs, &(pencil_field_settings){.dtype = I32, .axis = 1}, &to));
    OK(pencil_fill(from, &INDEX));
    for (int staged = 0; staged < 2; staged++) {
        OK(pencil_fill(to, &(pencil_pattern){.kind = PENCIL_PATTERN_CONSTANT}));
        OK(pencil_transpose(from, to, staged ? PENCIL_TRANSPOSE_MPI_P2P : PENCIL_TRANSPOSE_DIRECT,
                            PENCIL_BLOCKING));
        expect_indices(to);
    }
    pencil_field_destroy(from);
    pencil_field_destroy(to);
    pencil_grid_destroy(slabs);
    stop();
}

void two_offered_pencils_are_enough_in_place(void) {
    stay_on_one_node();
    setenv("PENCIL_MPI_STAGING", on_gpu ? "on" : "off", true);
    start((pencil_context_options){0});
    const int64_t pencil_bytes = 4L * 64 * 64 * 64 / world_size;
    pencil_grid *cube;
    OK(pencil_grid_create(
        context, &(pencil_grid_settings){.gdims = {64, 64, 64}, .pdims = {world_size, 1}}, &cube));
    void *work, *data = device_alloc(2 * pencil_bytes, false);
    OK(pencil_malloc(context, 2 * pencil_bytes, &work));
    OK(pencil_offer_workspace(context, work, 2 * pencil_bytes));
    pencil_field *x, *y, *haloed;
    OK(pencil_field_wrap(cube, &(pencil_field_settings){.dtype = I32}, data, &x));
    OK(pencil_field_wrap(cube, &(pencil_field_settings){.dtype = I32, .axis = 1}, data, &y));
    OK(pencil_field_wrap(cube, &(pencil_field_settings){.dtype = I32, .halo = {1, 1, 1}}, data,
                         &haloed));
    /* Staging adds pinned memory, so a GPU checks `direct` alone. */
    const pencil_transpose_backend backends[] = {PENCIL_TRANSPOSE_DIRECT, PENCIL_TRANSPOSE_MPI_P2P,
                                                 PENCIL_TRANSPOSE_MPI_P2P_PL,
                                                 PENCIL_TRANSPOSE_MPI_A2A};
    for (int i = 0; i < (on_gpu ? 1 : 4); i++) {
        pencil_mismatches found;
        OK(pencil_fill(x, &INDEX));
        OK(pencil_transpose(x, y, backends[i], PENCIL_BLOCKING));
        OK(pencil_verify(y, &INDEX, &found));
        EXPECT(found.count == 0 && described().memory_pooled == 0);
    }
    OK(pencil_offer_workspace(context, work, pencil_bytes / 4));
    OK(pencil_update_halos(haloed, NULL, PENCIL_BLOCKING));
    EXPECT(described().memory_pooled == 0);
    pencil_field_destroy(x);
    pencil_field_destroy(y);
    pencil_field_destroy(haloed);
    pencil_grid_destroy(cube);
    stop();
    device_free(data);
    unsetenv("PENCIL_MPI_STAGING");
}

void peers_wait_for_work_on_the_default_stream(void) {
    stay_on_one_node();
    start((pencil_context_options){0});
    pencil_field *filled, *from, *to;
    OK(pencil_field_create(grid, &(pencil_field_settings){.dtype = I32}, &filled));
    OK(pencil_field_create(grid, &(pencil_field_settings){.dtype = I32}, &from));
    OK(pencil_field_create(grid, &(pencil_field_settings){.dtype = I32, .axis = 2}, &to));
    OK(pencil_fill(filled, &INDEX));
    pencil_info info;
    void *indices, *data;
    OK(pencil_field_describe(filled, NULL, &info, &indices));
    OK(pencil_field_describe(from, NULL, NULL, &data));
    void *const streams[2] = {NULL, ordinary_stream()};
    for (int turn = 0; turn < 12; turn++) {
        snprintf(scene, sizeof scene, "in turn %d", turn);
        OK(pencil_fill(from, &(pencil_pattern){.kind = PENCIL_PATTERN_CONSTANT}));
        copy_late(data, indices, info.bytes, streams[turn / 2 % 2]);
        OK(pencil_transpose(from, to, turn < 8 ? PENCIL_TRANSPOSE_DIRECT : PENCIL_TRANSPOSE_MPI_P2P,
                            streams[turn % 2]));
        finish_all_streams();
        expect_indices(to);
    }
    pencil_field_destroy(filled);
    pencil_field_destroy(from);
    pencil_field_destroy(to);
    stop();
}
