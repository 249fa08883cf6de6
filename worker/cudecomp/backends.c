/* Turns cuDecomp's numbers for backends into the engine's, and back.

   Programs index arrays with the number that tuning gives them, so one that did not name DIRECT is
   never given its number. It gets one of cuDecomp's instead, an "alias", which means DIRECT when it
   is passed in again. cuDecomp's default, 1, starts as an alias, so that it also does in a later
   run. DIRECT must work on any cluster, so it is the engine's `auto`, which is 0. */
#include "layer.h"

#include <stdlib.h>
#include <strings.h>

static const unsigned DIRECT[] = {CUDECOMP_TRANSPOSE_COMM_DIRECT, CUDECOMP_HALO_COMM_DIRECT};

static cudecompResult_t read_override(Override *override) {
    const char *text = getenv("PENCIL_BACKEND");
    if (!text || text[0] == '\0')
        *override = OVERRIDE_NONE;
    else if (strcasecmp(text, "direct") == 0)
        *override = OVERRIDE_DIRECT;
    else if (strcasecmp(text, "literal") == 0)
        *override = OVERRIDE_LITERAL;
    else
        return INVALID("PENCIL_BACKEND must be direct, literal, or unset");
    return CUDECOMP_RESULT_SUCCESS;
}

static bool is_backend(Traffic traffic, unsigned number) {
    return number >= 1 && number <= DIRECT[traffic];
}

static unsigned engine_backend(cudecompHandle_t handle, Traffic traffic, unsigned number,
                               Override override) {
    bool is_alias = override == OVERRIDE_NONE && handle->aliases[traffic] >> number & 1;
    return is_alias || override == OVERRIDE_DIRECT ? 0 : number % DIRECT[traffic];
}

/* A backend that is about to be tuned may hold anything: solvers pass 0 there. */
cudecompResult_t read_backends(cudecompHandle_t handle, const cudecompGridDescConfig_t *config,
                               const cudecompGridDescAutotuneOptions_t *options,
                               pencil_grid_settings *settings, Override *override) {
    unsigned transpose = config->transpose_comm_backend, halo = config->halo_comm_backend;
    if (options && is_true(&options->autotune_transpose_backend))
        transpose = DIRECT[TRANSPOSES];
    /* This one stays if the options give no halo to time. */
    if (options && is_true(&options->autotune_halo_backend) &&
        (!is_backend(HALOS, halo) ||
         pencil_check_halo_backend(handle->context, halo % DIRECT[HALOS]) != PENCIL_OK))
        halo = DIRECT[HALOS];
    if (!is_backend(TRANSPOSES, transpose))
        return INVALID("%d is not a cudecompTransposeCommBackend_t", (int)transpose);
    if (!is_backend(HALOS, halo))
        return INVALID("%d is not a cudecompHaloCommBackend_t", (int)halo);
    CHECK(read_override(override));
    settings->transpose_backend = engine_backend(handle, TRANSPOSES, transpose, *override);
    settings->halo_backend = engine_backend(handle, HALOS, halo, *override);
    return CUDECOMP_RESULT_SUCCESS;
}

/* What the program gave stays if it leads to the chosen backend. Otherwise DIRECT takes the first
   number that the program did not rule out. */
static unsigned number_for(cudecompHandle_t handle, Traffic traffic, unsigned given,
                           unsigned chosen, uint32_t excluded, Override override) {
    chosen %= DIRECT[traffic];
    if (is_backend(traffic, given) && !(excluded >> given & 1) &&
        engine_backend(handle, traffic, given, override) == chosen)
        return given;
    if (chosen != 0) {
        handle->aliases[traffic] &= ~(1U << chosen);
        return chosen;
    }
    unsigned alias = 1;
    for (unsigned number = DIRECT[traffic] - 1; number >= 1; number--)
        alias = excluded >> number & 1 ? alias : number;
    handle->aliases[traffic] |= 1U << alias;
    return alias;
}

void write_backends(cudecompHandle_t handle, const pencil_grid_settings *settings,
                    const pencil_tuning *tuning, Override override,
                    cudecompGridDescConfig_t *config) {
    config->transpose_comm_backend =
        number_for(handle, TRANSPOSES, config->transpose_comm_backend, settings->transpose_backend,
                   tuning->excluded_transpose_backends, override);
    config->halo_comm_backend =
        number_for(handle, HALOS, config->halo_comm_backend, settings->halo_backend,
                   tuning->excluded_halo_backends, override);
}
