/* Autotuning for a solver: what it transposes, what it can use, and its input file. Pure. */
#ifndef PENCILD_PRESETS_H
#define PENCILD_PRESETS_H

#include "request/reader.h"
#include "worker.h"

typedef struct Solver Solver;

typedef struct {
    const Solver *solver; /* NULL without a preset */
    int ipencil_axis;
    bool is_poisson_dtdma;
    bool has_halos;      /* on another grid than the transposes', so tuned afterwards */
    pencil_tuning halos; /* all but its process grid */
} Preset;

void read_preset(Reader *reader, Preset *preset);

/* Makes the tuning the solver's, refusing keys of the request that contradict it. */
pencil_status apply_preset(const json_t *request, int ranks, Preset *preset, pencil_tuning *tuning);

/* What tells one preset's question from another's, or null. */
json_t *preset_json(const Preset *preset);

/* The members that a preset adds to the result. */
json_t *preset_result(const Preset *preset, const pencil_grid_settings *best,
                      const ClusterFacts *cluster);

#endif
