/* One walk over the pointers serves to measure, to pack and to unpack. It always takes them in the
   same order, so the payload needs no offsets: a packed pointer only says whether it was NULL. */
#include "file_payload.h"

#include "base/failure.h"
#include "elements/dtype.h"

#include <stdlib.h>
#include <string.h>

typedef enum { MEASURE, PACK, UNPACK } Pass;

typedef struct {
    Pass pass;
    char *block;
    int64_t used;
} Walk;

/* Gives where the bytes lie from now on. */
static void *carry(Walk *walk, const void *data, int64_t bytes) {
    if (!data)
        return NULL;
    int64_t place = walk->used;
    walk->used += round_up(bytes, sizeof(double));
    if (walk->pass == PACK)
        memcpy(walk->block + place, data, (size_t)bytes);
    return walk->pass == MEASURE ? (void *)data : walk->block + place;
}

static const char *carry_text(Walk *walk, const char *text) {
    if (!text)
        return NULL;
    return carry(walk, text,
                 (int64_t)strlen(walk->pass == UNPACK ? walk->block + walk->used : text) + 1);
}

static void carry_coordinates(Walk *walk, const double *coordinates[3], const int64_t counts[3]) {
    for (int dim = 0; dim < 3; dim++)
        coordinates[dim] = carry(walk, coordinates[dim], counts[dim] * (int64_t)sizeof(double));
}

static void carry_placements(Walk *walk, FilePayload *arguments) {
    pencil_placement *placements =
        carry(walk, arguments->file.placements, arguments->count * (int64_t)sizeof *placements);
    arguments->file.placements = placements;
    for (int i = 0; placements && i < arguments->count; i++) {
        pencil_placement placement = placements[i];
        carry_coordinates(walk, placement.coordinates, placement.coordinate_counts);
        if (walk->pass != MEASURE)
            placements[i] = placement;
    }
}

static void walk_pointers(Walk *walk, FilePayload *arguments) {
    pencil_file *file = &arguments->file;
    file->root = carry_text(walk, file->root);
    file->path = carry_text(walk, file->path);
    file->dataset = carry_text(walk, file->dataset);
    for (int i = 0; i < arguments->count; i++)
        arguments->names[i] = carry_text(walk, arguments->names[i]);
    file->trailer_values =
        carry(walk, file->trailer_values, file->trailer_count * (int64_t)sizeof(double));
    carry_coordinates(walk, file->coordinates, file->coordinate_counts);
    carry_placements(walk, arguments);
    pencil_extra *extras = carry(walk, file->extras, file->extra_count * (int64_t)sizeof *extras);
    file->extras = extras;
    for (int i = 0; extras && i < file->extra_count; i++) {
        pencil_extra extra = extras[i];
        extra.name = carry_text(walk, extra.name);
        extra.values = carry(walk, extra.values,
                             (extra.is_scalar ? 1 : extra.count) * scalar_bytes(extra.scalar));
        if (walk->pass != MEASURE)
            extras[i] = extra;
    }
}

pencil_status file_payload_pack(const FilePayload *arguments, Payload *payload) {
    FilePayload measured = *arguments;
    Walk walk = {.pass = MEASURE, .used = sizeof measured};
    walk_pointers(&walk, &measured);
    FilePayload *packed = calloc(1, (size_t)walk.used);
    if (!packed)
        return FAIL_NO_MEMORY("the file's options", walk.used, -1);
    *packed = *arguments;
    *payload = (Payload){packed, walk.used};
    walk_pointers(&(Walk){PACK, (char *)packed, sizeof *packed}, packed);
    return PENCIL_OK;
}

const FilePayload *file_payload_unpack(void *data) {
    walk_pointers(&(Walk){UNPACK, data, sizeof(FilePayload)}, data);
    return data;
}
