/* Grid descriptors and their geometry. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

/* Each message starts on a 256-byte boundary, which is 64 of the smallest elements. */
enum { ALIGNMENT_ELEMENTS = 64 };

static const pencil_dtype ANY_TYPE = {PENCIL_U8, 1};

static cudecompResult_t read_memory_orders(const cudecompGridDescConfig_t *config,
                                           int orders[3][3]) {
    int unset = 0;
    for (int i = 0; i < 9; i++)
        unset += config->transpose_mem_order[i / 3][i % 3] < 0;
    for (int axis = 0; axis < 3; axis++) {
        const int32_t *given = config->transpose_mem_order[axis];
        if (unset < 9 && (unset > 0 || given[0] == given[1]))
            return INVALID("transpose_mem_order must be all negative, or a permutation of 0, 1, 2 "
                           "for each pencil");
        int first = is_true(&config->transpose_axis_contiguous[axis]) ? axis : 0;
        for (int i = 0; i < 3; i++)
            orders[axis][i] = unset == 9 ? (first + i) % 3 : given[i];
    }
    return CUDECOMP_RESULT_SUCCESS;
}

static cudecompResult_t read_rank_order(cudecompRankOrder_t given, pencil_rank_order *order) {
    if ((unsigned)given > CUDECOMP_RANK_ORDER_COL_MAJOR)
        return INVALID("%d is not a cudecompRankOrder_t", (int)given);
    const char *by_columns = getenv("CUDECOMP_USE_COL_MAJOR_RANK_ORDER");
    if (given == CUDECOMP_RANK_ORDER_DEFAULT && by_columns && strcmp(by_columns, "1") == 0)
        given = CUDECOMP_RANK_ORDER_COL_MAJOR;
    *order = given == CUDECOMP_RANK_ORDER_COL_MAJOR ? PENCIL_RANKS_BY_COL : PENCIL_RANKS_BY_ROW;
    return CUDECOMP_RESULT_SUCCESS;
}

static cudecompResult_t read_config(cudecompHandle_t handle, const cudecompGridDescConfig_t *config,
                                    const cudecompGridDescAutotuneOptions_t *options,
                                    pencil_grid_settings *settings, pencil_tuning *tuning,
                                    bool *tunes, Override *override) {
    NEED(config);
    *settings = (pencil_grid_settings){.pdims = {config->pdims[0], config->pdims[1]}};
    widen_triple(config->gdims, settings->gdims);
    widen_triple(config->gdims_dist, settings->gdims_dist);
    CHECK(read_memory_orders(config, settings->mem_order));
    CHECK(read_rank_order(config->rank_order, &settings->rank_order));
    CHECK(read_backends(handle, config, options, settings, override));
    if ((config->pdims[0] == 0) != (config->pdims[1] == 0))
        return INVALID("pdims must be both set, or both 0 to have them tuned");
    if (config->pdims[0] == 0 && !options)
        return INVALID("pdims is 0, 0, which asks for tuning, but no options were given");
    return options ? read_tuning(options, *override == OVERRIDE_DIRECT, settings, tuning, tunes)
                   : CUDECOMP_RESULT_SUCCESS;
}

static void measure_pencils(cudecompGridDesc_t grid_desc, int ranks) {
    for (int axis = 0; axis < 3; axis++)
        for (int rank = 0; rank < ranks; rank++) {
            pencil_info info = {0};
            pencil_grid_pencil(grid_desc->grid,
                               &(pencil_field_settings){.dtype = ANY_TYPE, .axis = axis}, rank,
                               &info);
            for (int dim = 0; dim < 3; dim++)
                if (info.count[dim] > grid_desc->widest[axis][dim])
                    grid_desc->widest[axis][dim] = info.count[dim];
        }
}

cudecompResult_t cudecompGridDescCreate(cudecompHandle_t handle, cudecompGridDesc_t *grid_desc,
                                        cudecompGridDescConfig_t *config,
                                        const cudecompGridDescAutotuneOptions_t *options) {
    CHECK(check_handle(handle));
    pencil_grid_settings settings;
    pencil_tuning tuning = {0};
    Override override = OVERRIDE_NONE;
    bool tunes = false;
    cudecompResult_t result =
        grid_desc ? read_config(handle, config, options, &settings, &tuning, &tunes, &override)
                  : INVALID("grid_desc is NULL");
    if (result != CUDECOMP_RESULT_SUCCESS)
        return refuse_on_all(handle, result);
    if (tunes)
        CHECK(result_of(pencil_autotune(handle->context, &tuning, NULL, &settings)));
    cudecompGridDesc_t created = calloc(1, sizeof *created);
    /* Without a place for the grid, all ranks fail together. */
    pencil_status status =
        pencil_grid_create(handle->context, &settings, created ? &created->grid : NULL);
    if (status != PENCIL_OK || !created) {
        free(created);
        return result_of(status);
    }
    memcpy(config->pdims, settings.pdims, sizeof config->pdims);
    write_backends(handle, &settings, &tuning, override, config);
    created->config = *config;
    measure_pencils(created, handle->ranks);
    created->next = handle->descriptors;
    *grid_desc = handle->descriptors = created;
    return CUDECOMP_RESULT_SUCCESS;
}

cudecompResult_t cudecompGridDescDestroy(cudecompHandle_t handle, cudecompGridDesc_t grid_desc) {
    CHECK(check_descriptor(handle, grid_desc));
    cudecompGridDesc_t *link = &handle->descriptors;
    while (*link != grid_desc)
        link = &(*link)->next;
    *link = grid_desc->next;
    finish_report(handle, grid_desc);
    pencil_grid_destroy(grid_desc->grid);
    free(grid_desc);
    return CUDECOMP_RESULT_SUCCESS;
}

cudecompResult_t cudecompGetGridDescConfig(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                           cudecompGridDescConfig_t *config) {
    CHECK(check_descriptor(handle, grid_desc));
    NEED(config);
    *config = grid_desc->config;
    return CUDECOMP_RESULT_SUCCESS;
}

cudecompResult_t cudecompGetPencilInfo(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                       cudecompPencilInfo_t *info, int32_t axis,
                                       const int32_t halo_extents[], const int32_t padding[]) {
    CHECK(check_descriptor(handle, grid_desc));
    NEED(info);
    pencil_field_settings settings = field_settings(ANY_TYPE, axis, halo_extents, padding);
    pencil_info pencil;
    CHECK(result_of(pencil_grid_pencil(grid_desc->grid, &settings, handle->rank, &pencil)));
    info->size = pencil.size;
    for (int i = 0; i < 3; i++) {
        int dim = info->order[i] = pencil.order[i];
        info->shape[i] = (int32_t)pencil.shape[dim];
        info->lo[i] = (int32_t)pencil.start[dim];
        info->hi[i] = (int32_t)(pencil.start[dim] + pencil.count[dim] - 1);
        info->halo_extents[i] = (int32_t)settings.halo[i];
        info->padding[i] = (int32_t)settings.padding[i];
    }
    return CUDECOMP_RESULT_SUCCESS;
}

cudecompResult_t cudecompGetShiftedRank(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                        int32_t axis, int32_t dim, int32_t displacement,
                                        bool periodic, int32_t *shifted_rank) {
    CHECK(check_descriptor(handle, grid_desc));
    return result_of(pencil_grid_neighbor(grid_desc->grid, axis, dim, displacement,
                                          is_true(&periodic), shifted_rank));
}

/* Two pencils, as programs that also use it for scratch have come to expect. */
cudecompResult_t cudecompGetTransposeWorkspaceSize(cudecompHandle_t handle,
                                                   cudecompGridDesc_t grid_desc, int64_t *size) {
    CHECK(check_descriptor(handle, grid_desc));
    NEED(size);
    int64_t largest = 0,
            messages = 2 * ((int64_t)grid_desc->config.pdims[0] + grid_desc->config.pdims[1]);
    for (int axis = 0; axis < 3; axis++) {
        const int64_t *widest = grid_desc->widest[axis];
        if (widest[0] * widest[1] * widest[2] > largest)
            largest = widest[0] * widest[1] * widest[2];
    }
    *size = 2 * largest + messages * ALIGNMENT_ELEMENTS;
    return CUDECOMP_RESULT_SUCCESS;
}

/* Two faces going out and two coming in, along the axis where they are largest. */
cudecompResult_t cudecompGetHaloWorkspaceSize(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                              int32_t axis, const int32_t halo_extents[],
                                              int64_t *size) {
    NEED(halo_extents);
    NEED(size);
    cudecompPencilInfo_t checked_only;
    CHECK(cudecompGetPencilInfo(handle, grid_desc, &checked_only, axis, halo_extents, NULL));
    int64_t largest = 0;
    for (int dim = 0; dim < 3; dim++) {
        int64_t face = halo_extents[dim];
        for (int other = 0; other < 3; other++)
            face *= other == dim
                        ? 1
                        : grid_desc->widest[axis][other] + 2 * (int64_t)halo_extents[other];
        largest = face > largest ? face : largest;
    }
    *size = 4 * (largest + ALIGNMENT_ELEMENTS);
    return CUDECOMP_RESULT_SUCCESS;
}
