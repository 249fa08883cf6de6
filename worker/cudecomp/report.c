/* What CUDECOMP_ENABLE_PERFORMANCE_REPORT=1 prints. The engine's times are already those of the
   slowest rank, so rank 0 keeps the tallies alone. */
#include "layer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The calls of one name and type that went the same way. */
typedef struct CallTally {
    char name[32];
    cudecompDataType_t dtype;
    pencil_report first;
    pencil_passes passes;
    int64_t count;
    double total_ms, least_ms;
    struct CallTally *next;
} CallTally;

void start_reports(cudecompHandle_t handle) {
    const char *setting = getenv("CUDECOMP_ENABLE_PERFORMANCE_REPORT");
    bool wanted = setting && strcmp(setting, "1") == 0;
    pencil_time_streams(handle->context, wanted);
    handle->reports = wanted && handle->rank == 0;
}

static bool is_same_kind(const CallTally *a, const CallTally *b) {
    return strcmp(a->name, b->name) == 0 && a->dtype == b->dtype &&
           strcmp(a->first.backend, b->first.backend) == 0 &&
           strcmp(a->passes.reason, b->passes.reason) == 0;
}

static void add_call(cudecompHandle_t handle, cudecompGridDesc_t grid_desc, CallTally *call) {
    pencil_last_report(handle->context, &call->first);
    pencil_last_passes(handle->context, &call->passes);
    double ms = call->least_ms = call->first.ms;
    CallTally **link = &grid_desc->tallies;
    while (*link && !is_same_kind(*link, call))
        link = &(*link)->next;
    if (!*link && (*link = malloc(sizeof *call)))
        **link = *call;
    CallTally *tally = *link;
    if (!tally) {
        complain("out of memory: the performance report leaves out a call of %s", call->name);
        return;
    }
    tally->count++;
    tally->total_ms += ms;
    tally->least_ms = ms < tally->least_ms ? ms : tally->least_ms;
}

void report_transpose(cudecompHandle_t handle, cudecompGridDesc_t grid_desc, int from_axis,
                      int to_axis, cudecompDataType_t dtype) {
    if (!handle->reports)
        return;
    CallTally call = {.dtype = dtype};
    snprintf(call.name, sizeof call.name, "Transpose%cTo%c", 'X' + from_axis, 'X' + to_axis);
    add_call(handle, grid_desc, &call);
}

void report_halo_update(cudecompHandle_t handle, cudecompGridDesc_t grid_desc, int axis, int dim,
                        cudecompDataType_t dtype) {
    if (!handle->reports)
        return;
    CallTally call = {.dtype = dtype};
    snprintf(call.name, sizeof call.name, "UpdateHalos%c(%c)", 'X' + axis, 'x' + dim);
    add_call(handle, grid_desc, &call);
}

static void print_tally(const CallTally *tally) {
    static const char *const TYPES[] = {"float", "double", "float_complex", "double_complex"};
    printf("  %-16s %-14s %8" PRId64 " %11.3f %9.3f %9.3f  %-14s %d%s%s\n", tally->name,
           TYPES[CUDECOMP_FLOAT - tally->dtype], tally->count, tally->total_ms,
           tally->total_ms / (double)tally->count, tally->least_ms, tally->first.backend,
           tally->passes.count, tally->passes.count > 1 ? ": " : "", tally->passes.reason);
}

void finish_report(cudecompHandle_t handle, cudecompGridDesc_t grid_desc) {
    if (!handle->reports)
        return;
    const cudecompGridDescConfig_t *config = &grid_desc->config;
    printf(
        "cudecomp (libpencil): %d x %d x %d points on %d x %d ranks, in ms on the slowest rank\n",
        config->gdims[0], config->gdims[1], config->gdims[2], config->pdims[0], config->pdims[1]);
    printf("  %-16s %-14s %8s %11s %9s %9s  %-14s %s\n", "call", "type", "count", "total", "mean",
           "least", "backend", "passes");
    while (grid_desc->tallies) {
        CallTally *tally = grid_desc->tallies;
        print_tally(tally);
        grid_desc->tallies = tally->next;
        free(tally);
    }
    fflush(stdout);
}
