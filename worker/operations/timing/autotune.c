/* Tries every process grid with every backend for the traffic that chooses the grid, and then the
   other kind's backends on the winner. Times come out of votes, so all ranks decide alike. */
#include "operations/autotune.h"
#include "benchmark.h"
#include "geometry/decomposition.h"
#include "operations/benchmark.h"
#include "team/clock.h"
#include "transport/transport.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    pencil_context *context;
    const pencil_tuning *tuning;
    const pencil_observer *observer;
    int64_t deadline_ns, done, total;
    pencil_error obstacle; /* the latest, to explain a search that found nothing */
    pencil_error failures_to_start[TRANSPORT_COUNT];
} Tuner;

/* The candidates for one kind of traffic. */
typedef struct {
    pencil_workload workload;
    int backends[PENCIL_TRANSPOSE_BACKEND_COUNT], backend_count;
    pencil_case best; /* once `verified` */
} Search;

static pencil_workload with_backend(pencil_workload workload, int backend) {
    if (workload.kind == PENCIL_WORKLOAD_HALO)
        workload.grid.halo_backend = (pencil_halo_backend)backend;
    else
        workload.grid.transpose_backend = (pencil_transpose_backend)backend;
    return workload;
}

static void skip(const Tuner *tuner, const pencil_workload *candidate, const char *reason) {
    if (tuner->observer && tuner->observer->on_skip)
        tuner->observer->on_skip(tuner->observer->user, candidate, reason);
}

static bool tunes_backend(const pencil_tuning *tuning, pencil_workload_kind kind) {
    return kind == PENCIL_WORKLOAD_HALO ? tuning->tune_halo_backend
                                        : tuning->tune_transpose_backend;
}

static void consider_backend(const Tuner *tuner, Search *search, int backend, int listed_as) {
    const pencil_context *context = tuner->context;
    bool halos = search->workload.kind == PENCIL_WORKLOAD_HALO;
    uint32_t excluded =
        halos ? tuner->tuning->excluded_halo_backends : tuner->tuning->excluded_transpose_backends;
    Backend row = halos ? halo_backend(context, (pencil_halo_backend)backend)
                        : transpose_backend(context, (pencil_transpose_backend)backend);
    const char *reason = excluded >> listed_as & 1 ? "this backend was disabled"
                                                   : backend_unavailable(context, &row);
    pencil_workload candidate = with_backend(search->workload, backend);
    candidate.grid.pdims[0] = candidate.grid.pdims[1] = 0;
    if (reason)
        skip(tuner, &candidate, reason);
    else
        search->backends[search->backend_count++] = backend;
}

/* The likeliest winner comes first, in case time runs out. Across nodes `auto` stands for `direct`.
 */
static pencil_status start_search(const Tuner *tuner, Search *search,
                                  const pencil_workload *workload, pencil_workload_kind kind) {
    *search = (Search){.workload = *workload};
    search->workload.kind = kind;
    bool halos = kind == PENCIL_WORKLOAD_HALO;
    if (!tunes_backend(tuner->tuning, kind)) {
        search->backends[search->backend_count++] =
            halos ? (int)workload->grid.halo_backend : (int)workload->grid.transpose_backend;
        return PENCIL_OK;
    }
    int direct = halos ? (int)PENCIL_HALO_DIRECT : (int)PENCIL_TRANSPOSE_DIRECT;
    bool mixes = tuner->context->team.nodes > 1 && tuner->context->maps_peers;
    consider_backend(tuner, search, mixes ? 0 : direct, direct);
    for (int backend = 1; backend < direct; backend++)
        consider_backend(tuner, search, backend, backend);
    if (search->backend_count == 0)
        return FAIL_PARAM(halos ? "halo_backend" : "transpose_backend",
                          "every %s backend is disabled or unavailable; allow at least one",
                          halos ? "halo" : "transpose");
    return PENCIL_OK;
}

/* Progress counts candidates, but a cancellation is heard between trials. */
static bool forward_progress(void *user, int64_t done, int64_t total) {
    (void)done, (void)total;
    const Tuner *tuner = user;
    const pencil_observer *observer = tuner->observer;
    return !observer || !observer->on_progress ||
           observer->on_progress(observer->user, tuner->done, tuner->total);
}

/* A library that loads may still fail to start on this cluster, and NCCL reaches a peer only with
   its first message. Such a library is not asked twice. `auto` takes another the second time. */
static pencil_status time_candidate(Tuner *tuner, const pencil_workload *candidate,
                                    Patience patience, pencil_case *timed, Verdict *verdict,
                                    bool *has_started) {
    pencil_context *context = tuner->context;
    Backend backend = candidate->kind == PENCIL_WORKLOAD_HALO
                          ? halo_backend(context, candidate->grid.halo_backend)
                          : transpose_backend(context, candidate->grid.transpose_backend);
    bool is_named =
        context->team.size > 1 && !backend.automatic && !backend_unavailable(context, &backend);
    pencil_error *failure = &tuner->failures_to_start[backend.transport];
    pencil_status status = !is_named                      ? PENCIL_OK
                           : failure->status == PENCIL_OK ? connect_backend(context, &backend)
                                                          : restore_failure(failure);
    *has_started = status == PENCIL_OK;
    pencil_observer forwarder = {.user = tuner, .on_progress = forward_progress};
    if (*has_started)
        status = time_workload(context, candidate, &forwarder, patience, timed, verdict);
    if (backend.automatic && status == PENCIL_NCCL_ERROR)
        status = time_workload(context, candidate, &forwarder, patience, timed, verdict);
    *has_started &= status != PENCIL_NCCL_ERROR;
    if (is_named && !*has_started)
        *failure = *pencil_last_error();
    return status;
}

static pencil_status try_candidate(Tuner *tuner, Search *search, const pencil_workload *candidate) {
    double threshold = tuner->tuning->skip_threshold;
    bool has_best = search->best.verified;
    Patience patience = {.give_up_above_ms =
                             has_best && threshold > 0 ? search->best.cost_ms / threshold : 0,
                         .deadline_ns = tuner->deadline_ns,
                         .must_finish = !has_best};
    Ballot late = {{has_best && tuner->deadline_ns > 0 && now_ns() > tuner->deadline_ns}};
    TRY(team_vote(&tuner->context->team, PENCIL_OK, &late));
    pencil_case timed;
    Verdict verdict = OUT_OF_TIME;
    bool has_started = true;
    pencil_status status =
        late.word[0] ? PENCIL_OK
                     : time_candidate(tuner, candidate, patience, &timed, &verdict, &has_started);
    tuner->done++;
    if (status == PENCIL_NO_MEMORY || !has_started) {
        tuner->obstacle = *pencil_last_error();
        char reason[sizeof tuner->obstacle.message + 32];
        snprintf(reason, sizeof reason, "%s: %s",
                 status == PENCIL_NO_MEMORY ? "out of memory" : "it could not start",
                 tuner->obstacle.message);
        if (tuner->observer && tuner->observer->on_obstacle)
            tuner->observer->on_obstacle(tuner->observer->user);
        skip(tuner, candidate, reason);
        return PENCIL_OK;
    }
    TRY(status);
    if (verdict != TIMED) {
        skip(tuner, candidate,
             verdict == TOO_SLOW ? "its first trial was past skip_threshold"
                                 : "time_limit_s had passed");
        return PENCIL_OK;
    }
    if (tuner->observer && tuner->observer->on_case)
        tuner->observer->on_case(tuner->observer->user, &timed);
    if (!has_best || timed.cost_ms < search->best.cost_ms)
        search->best = timed;
    return PENCIL_OK;
}

static pencil_status try_backends(Tuner *tuner, Search *search, const int pdims[2]) {
    for (int i = 0; i < search->backend_count; i++) {
        pencil_workload candidate = with_backend(search->workload, search->backends[i]);
        memcpy(candidate.grid.pdims, pdims, sizeof candidate.grid.pdims);
        TRY(resolve_workload(&candidate, tuner->context->team.size));
        TRY(try_candidate(tuner, search, &candidate));
    }
    return PENCIL_OK;
}

static const char *grid_objection(const pencil_tuning *tuning, const pencil_grid_settings *grid) {
    for (int side = 0; side < 2; side++)
        if (grid->pdims[side] < tuning->min_pdims[side] ||
            (tuning->max_pdims[side] > 0 && grid->pdims[side] > tuning->max_pdims[side]))
            return "this process grid is outside the allowed range";
    if (grid_has_empty_pencil(grid))
        return "this process grid leaves a pencil empty";
    return tuning->skip_uneven && !grid_is_even(grid) ? "this process grid is uneven" : NULL;
}

/* The workload's own process grid, which is the default one or as given, comes first. */
static int list_grids(const Tuner *tuner, const pencil_workload *workload,
                      int grids[MAX_PROCESS_GRIDS][2]) {
    const int *given = tuner->tuning->workload.grid.pdims;
    memcpy(grids[0], workload->grid.pdims, sizeof grids[0]);
    if (given[0] != 0 || given[1] != 0)
        return 1;
    int all[MAX_PROCESS_GRIDS][2], count = 0;
    int total = process_grids(tuner->context->team.size, all);
    for (int i = -1; i < total; i++) {
        if (i >= 0 && all[i][0] == workload->grid.pdims[0])
            continue;
        pencil_workload candidate = *workload;
        if (i >= 0)
            memcpy(candidate.grid.pdims, all[i], sizeof all[i]);
        const char *objection = grid_objection(tuner->tuning, &candidate.grid);
        if (objection)
            skip(tuner, &candidate, objection);
        else
            memcpy(grids[count++], candidate.grid.pdims, sizeof grids[0]);
    }
    return count;
}

static pencil_status require_winner(const Tuner *tuner, const Search *search) {
    return search->best.verified ? PENCIL_OK : restore_failure(&tuner->obstacle);
}

static pencil_status tune(Tuner *tuner, const pencil_workload *workload,
                          pencil_grid_settings *best) {
    pencil_workload_kind other_kind =
        workload->kind == PENCIL_WORKLOAD_HALO ? PENCIL_WORKLOAD_TRANSPOSE : PENCIL_WORKLOAD_HALO;
    Search first, second = {0};
    TRY(start_search(tuner, &first, workload, workload->kind));
    if (tunes_backend(tuner->tuning, other_kind))
        TRY(start_search(tuner, &second, workload, other_kind));
    int grids[MAX_PROCESS_GRIDS][2];
    int grid_count = list_grids(tuner, workload, grids);
    if (grid_count == 0)
        return FAIL_PARAM("pdims",
                          "every process grid for %d ranks leaves a pencil empty or was ruled out; "
                          "give pdims, allow uneven splits, or use a larger grid",
                          tuner->context->team.size);
    tuner->total = (int64_t)grid_count * first.backend_count + second.backend_count;
    for (int i = 0; i < grid_count; i++)
        TRY(try_backends(tuner, &first, grids[i]));
    TRY(require_winner(tuner, &first));
    *best = first.best.workload.grid;
    if (second.backend_count > 0) {
        second.workload.grid = *best;
        TRY(try_backends(tuner, &second, best->pdims));
        TRY(require_winner(tuner, &second));
        *best = second.best.workload.grid;
    }
    forward_progress(tuner, 0, 0);
    return PENCIL_OK;
}

static uint64_t tuning_fingerprint(const pencil_tuning *tuning) {
    const double shared[] = {tuning->tune_transpose_backend,
                             tuning->tune_halo_backend,
                             tuning->skip_uneven,
                             tuning->excluded_transpose_backends,
                             tuning->excluded_halo_backends,
                             tuning->min_pdims[0],
                             tuning->min_pdims[1],
                             tuning->max_pdims[0],
                             tuning->max_pdims[1],
                             tuning->skip_threshold};
    return fingerprint(workload_fingerprint(&tuning->workload), shared, sizeof shared);
}

pencil_status pencil_autotune(pencil_context *context, const pencil_tuning *tuning,
                              const pencil_observer *observer, pencil_grid_settings *best) {
    REQUIRE(context);
    REQUIRE_ON_ALL(context, tuning);
    REQUIRE_ON_ALL(context, best);
    TRY(team_vote_alike(&context->team, check_tuning(tuning, context->team.size),
                        tuning_fingerprint(tuning), "their tuning options"));
    pencil_workload workload = tuning->workload;
    TRY(resolve_workload(&workload, context->team.size));
    Tuner tuner = {.context = context, .tuning = tuning, .observer = observer};
    if (tuning->time_limit_s > 0)
        tuner.deadline_ns =
            now_ns() +
            (int64_t)((tuning->time_limit_s < 1e9 ? tuning->time_limit_s : 1e9) * NS_PER_S);
    pencil_grid_settings winner;
    pencil_status status = tune(&tuner, &workload, &winner);
    pool_trim(&context->pool);
    if (status == PENCIL_OK)
        *best = winner;
    return status;
}
