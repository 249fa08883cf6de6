#include "request/settings.h"

#include "elements/dtype.h"
#include "geometry/decomposition.h"
#include "request/document.h"

#include <string.h>

OrderName order_name(const int order[3]) {
    return (OrderName){{AXIS_NAMES[order[0]][0], AXIS_NAMES[order[1]][0], AXIS_NAMES[order[2]][0]}};
}

void read_grid_settings(Reader *reader, pencil_grid_settings *grid) {
    *grid = (pencil_grid_settings){0};
    require_key(reader, "gdims", SIZES, grid->gdims);
    read_key(reader, "pdims", PROCESS_GRID, grid->pdims);
    read_key(reader, "gdims_dist", SIZES, grid->gdims_dist);
    read_key(reader, "rank_order", CHOICE(RANK_ORDER_NAMES), &grid->rank_order);
    read_key(reader, "remainder", CHOICE(REMAINDER_NAMES), &grid->remainder);
    bool contiguous[3] = {false};
    read_key(reader, "axis_contiguous", TUPLE(3, BOOLEAN), contiguous);
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < 3; i++)
            grid->mem_order[axis][i] = contiguous[axis] ? (axis + i) % 3 : i;
    read_key(reader, "mem_order", TUPLE(3, ORDER), grid->mem_order);
    read_key(reader, "transpose_backend", CHOICE(TRANSPOSE_BACKEND_NAMES),
             &grid->transpose_backend);
    read_key(reader, "halo_backend", CHOICE(HALO_BACKEND_NAMES), &grid->halo_backend);
}

json_t *grid_settings_json(const pencil_grid_settings *grid) {
    return json_pack("{so s[ii] so ss ss s[sss] ss ss}", "gdims", triple_json(grid->gdims), "pdims",
                     grid->pdims[0], grid->pdims[1], "gdims_dist", triple_json(grid->gdims_dist),
                     "rank_order", RANK_ORDER_NAMES[grid->rank_order], "remainder",
                     REMAINDER_NAMES[grid->remainder], "mem_order",
                     order_name(grid->mem_order[0]).text, order_name(grid->mem_order[1]).text,
                     order_name(grid->mem_order[2]).text, "transpose_backend",
                     TRANSPOSE_BACKEND_NAMES[grid->transpose_backend], "halo_backend",
                     HALO_BACKEND_NAMES[grid->halo_backend]);
}

json_t *axis_contiguous_json(const pencil_grid_settings *grid) {
    bool contiguous[3];
    for (int axis = 0; axis < 3; axis++)
        contiguous[axis] =
            grid->mem_order[axis][0] == axis && grid->mem_order[axis][1] == (axis + 1) % 3;
    if (contiguous[0] && contiguous[1] && contiguous[2])
        return json_true();
    static const int DEFAULT_ORDERS[3][3] = {{0, 1, 2}, {0, 1, 2}, {0, 1, 2}};
    bool is_default = memcmp(grid->mem_order, DEFAULT_ORDERS, sizeof DEFAULT_ORDERS) == 0;
    return is_default ? json_false() : flags_json(contiguous);
}

void read_cell_settings(Reader *reader, pencil_field_settings *field) {
    *field = (pencil_field_settings){.dtype = {PENCIL_F64, 1}};
    read_key(reader, "dtype", DTYPE, &field->dtype);
    read_key(reader, "halo", WIDTHS, field->halo);
    read_key(reader, "padding", WIDTHS, field->padding);
}

void read_field_settings(Reader *reader, pencil_field_settings *field) {
    read_cell_settings(reader, field);
    read_key(reader, "axis", AXIS, &field->axis);
    read_key(reader, "memory", CHOICE(MEMORY_NAMES), &field->memory);
    read_key(reader, "row_align", INTEGER(int64_t, 0, MAX_ROW_ALIGN), &field->row_align);
}

json_t *field_settings_json(const pencil_field_settings *field) {
    return json_pack("{ss ss so so ss sI}", "dtype", dtype_name(field->dtype).text, "axis",
                     AXIS_NAMES[field->axis], "halo", triple_json(field->halo), "padding",
                     triple_json(field->padding), "memory", MEMORY_NAMES[field->memory],
                     "row_align", (json_int_t)field->row_align);
}

json_t *basis_json(const pencil_basis basis[3]) {
    json_t *members = json_object();
    if (basis[0].kind || basis[1].kind || basis[2].kind)
        json_object_set_new(members, "basis",
                            json_pack("[sss]", BASIS_NAMES[basis[0].kind],
                                      BASIS_NAMES[basis[1].kind], BASIS_NAMES[basis[2].kind]));
    if (basis[0].kind == PENCIL_BASIS_HALVED)
        json_object_set_new(members, "real_nx", json_integer(basis[0].real_points));
    return members;
}

static pencil_status check_backend(const char *key, const char *name, const char *reason) {
    if (!reason)
        return PENCIL_OK;
    return REFUSE(PENCIL_UNAVAILABLE, key,
                  "the backend %s is not available here: %s; use auto, or one that /v1/cluster "
                  "lists as available",
                  name, reason);
}

pencil_status check_transpose_backend(const ClusterFacts *cluster, const char *key,
                                      pencil_transpose_backend backend) {
    return check_backend(key, TRANSPOSE_BACKEND_NAMES[backend],
                         cluster->transpose_unavailable[backend]);
}

pencil_status check_halo_backend(const ClusterFacts *cluster, const char *key,
                                 pencil_halo_backend backend) {
    return check_backend(key, HALO_BACKEND_NAMES[backend], cluster->halo_unavailable[backend]);
}

pencil_status check_grid_backends(const ClusterFacts *cluster, const pencil_grid_settings *grid) {
    TRY(check_transpose_backend(cluster, "transpose_backend", grid->transpose_backend));
    return check_halo_backend(cluster, "halo_backend", grid->halo_backend);
}

pencil_status check_fft_library(const ClusterFacts *cluster, const char *key) {
    if (!cluster->fft_unavailable)
        return PENCIL_OK;
    return REFUSE(PENCIL_UNAVAILABLE, key, "transforms need %s, which is not available here: %s",
                  cluster->fft_library, cluster->fft_unavailable);
}
