/* What the Fortran tests need of C: its structs' layout, and the cases recorded from cuDecomp. */
#include "../library/support.h"

#include <cudecomp.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void set_scene(const char *text) {
    snprintf(scene, sizeof scene, "%s", text);
}

/* Takes the sizes of Fortran's three types, and the addresses of their members. */
void expect_c_layout(const size_t sizes[3], void *config[], void *options[], void *info[]) {
    const cudecompGridDescConfig_t *c = config[0];
    const cudecompGridDescAutotuneOptions_t *o = options[0];
    const cudecompPencilInfo_t *p = info[0];
    EXPECT(sizes[0] == sizeof *c && sizes[1] == sizeof *o && sizes[2] == sizeof *p);
    /* clang-format off */
    const void *in_config[] = {
        c->gdims, c->gdims_dist, c->pdims, &c->rank_order, &c->transpose_comm_backend,
        c->transpose_axis_contiguous, c->transpose_mem_order[1], &c->halo_comm_backend};
    const void *in_options[] = {
        &o->n_warmup_trials, &o->n_trials, &o->grid_mode, &o->dtype,
        &o->allow_uneven_decompositions, &o->disable_mpi_backends, &o->disable_nccl_backends,
        &o->disable_nvshmem_backends, &o->skip_threshold, &o->autotune_transpose_backend,
        o->transpose_use_inplace_buffers, o->transpose_op_weights,
        o->transpose_input_halo_extents[1], o->transpose_output_halo_extents[1],
        o->transpose_input_padding[1], o->transpose_output_padding[1], &o->autotune_halo_backend,
        o->halo_extents, o->halo_periods, &o->halo_axis, o->halo_padding};
    const void *in_info[] = {
        p->shape, p->lo, p->hi, p->order, p->halo_extents, p->padding, &p->size};
    /* clang-format on */
    EXPECT(memcmp(config, in_config, sizeof in_config) == 0);
    EXPECT(memcmp(options, in_options, sizeof in_options) == 0);
    EXPECT(memcmp(info, in_info, sizeof in_info) == 0);
}

static FILE *cases;
static json_t *current;

/* Moves to the next case, and returns its rank count; after the last returns 0, and starts over. */
int next_case(void) {
    cases = cases ? cases : fopen("tests/data/cudecomp-cases.jsonl", "r");
    EXPECT(cases);
    json_decref(current);
    current = json_loadf(cases, JSON_DISABLE_EOF_CHECK, NULL);
    if (!current)
        EXPECT(fseek(cases, 0, SEEK_SET) == 0);
    return (int)json_array_size(json_object_get(current, "pencils"));
}

/* Appends all the numbers, truth values and letters under `value`. */
static int flatten(const json_t *value, int64_t *numbers, int count, int most) {
    for (size_t i = 0; i < json_array_size(value); i++)
        count = flatten(json_array_get(value, i), numbers, count, most);
    for (size_t i = 0; i < json_string_length(value) && count < most; i++)
        numbers[count++] = (unsigned char)json_string_value(value)[i];
    if ((json_is_integer(value) || json_is_boolean(value)) && count < most)
        numbers[count++] = json_integer_value(value) + json_is_true(value);
    return count;
}

/* Reads what lies at a path such as pencils/0/x/shape in the current case. Returns the count. */
int read_recorded(const char *path, int64_t *numbers, int most) {
    const json_t *value = current;
    for (size_t length; *path != '\0'; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        value = json_is_array(value) ? json_array_get(value, strtoul(path, NULL, 10))
                                     : json_object_getn(value, path, length);
    }
    return flatten(value, numbers, 0, most);
}
