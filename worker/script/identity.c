#include "identity.h"

#include "fourier.h"
#include "geometry/decomposition.h"

#include <string.h>

static bool is_regular(const pencil_field *field) {
    pencil_field_settings bare = {.dtype = field->settings.dtype, .axis = field->settings.axis};
    if (!field->context->device->is_cuda)
        bare.memory = field->settings.memory;
    return field_equal(&field->settings, &bare) && (uintptr_t)field->data % FFT_ALIGNMENT == 0;
}

static void note_circumstances(Circumstances *noted, const pencil_field *field,
                               const pencil_field *out, int bit) {
    bool is_same = out && field->data == out->data && field->buffer == out->buffer &&
                   field_equal(&field->settings, &out->settings) &&
                   grid_equal(&field->grid, &out->grid);
    noted->overlaps |= (uint64_t)(out && bit < MOST_INPUTS && fields_overlap(field, out)) << bit;
    noted->is_elsewhere |= (uint64_t)!is_same << bit;
    noted->is_irregular |= (uint64_t)!is_regular(field) << bit;
}

/* Fingerprints of a call's fields so far. */
typedef struct {
    uint64_t alike, own; /* on all ranks, and on this one */
    uint64_t buffers;
    bool is_any_wrapped;
} Prints;

static void take_in(Prints *prints, const pencil_field *field, bool is_input) {
    const pencil_field_settings *settings = &field->settings;
    const uint64_t alike[] = {field_fingerprint(field), field->is_wrapped,
                              field->is_wrapped ? 0 : settings->memory,
                              is_input ? FINGERPRINT(0, field->basis) : 0};
    const int64_t own[] = {settings->halo[0],    settings->halo[1],    settings->halo[2],
                           settings->padding[0], settings->padding[1], settings->padding[2],
                           settings->memory,     settings->row_align};
    const int64_t id = field->buffer ? field->buffer->id : 0;
    prints->alike = FINGERPRINT(prints->alike, alike);
    prints->own = FINGERPRINT(prints->own, own);
    prints->buffers = FINGERPRINT(prints->buffers, id);
    prints->is_any_wrapped |= field->is_wrapped;
}

Identity identify(const Call *call, bool blocks) {
    Identity identity = {0};
    Prints prints = {.alike = fingerprint(call->settings + blocks, call->name, strlen(call->name))};
    for (int i = 0; i < MOST_INPUTS && call->inputs[i]; i++) {
        take_in(&prints, call->inputs[i], true);
        note_circumstances(&identity.circumstances, call->inputs[i], call->out, i);
    }
    if (call->out) {
        take_in(&prints, call->out, false);
        note_circumstances(&identity.circumstances, call->out, call->out, MOST_INPUTS);
    }
    identity.asked = FINGERPRINT(FINGERPRINT(prints.alike, prints.buffers), call->values);
    identity.key = FINGERPRINT(FINGERPRINT(prints.alike, prints.own), identity.circumstances);
    /* A rank may wrap other memory, for which a script has other steps, without the others knowing.
     */
    if (call->takes_any_memory)
        identity.shared = prints.alike;
    else if (call->out && !call->is_once && !prints.is_any_wrapped)
        identity.shared = FINGERPRINT(identity.key, prints.buffers);
    return identity;
}
