/* Times a workload one step at a time, so that it never needs more than two pencils. */
#include "benchmark.h"

#include "objects/grid.h"
#include "operations/benchmark.h"
#include "step.h"
#include "team/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double ms;
    int64_t waited_ns; /* by this rank, for others */
} Sample;

typedef struct {
    pencil_context *context;
    const pencil_workload *workload;
    const pencil_observer *observer;
    Patience patience;
    Verdict verdict;
    Sample *samples;
    int sample_count;
    int64_t done, total;
    double first_trials_ms;
    bool late;
} Bench;

static pencil_status report_progress(Bench *bench) {
    const pencil_observer *observer = bench->observer;
    bool stops = observer && observer->on_progress &&
                 !observer->on_progress(observer->user, bench->done, bench->total);
    int64_t deadline_ns = bench->patience.deadline_ns;
    Ballot late = {{deadline_ns > 0 && now_ns() > deadline_ns}};
    TRY(team_vote(&bench->context->team, stops ? FAIL(PENCIL_CANCELLED, "cancelled") : PENCIL_OK,
                  &late));
    bench->late = late.word[0];
    if (bench->late && !bench->patience.must_finish)
        bench->verdict = OUT_OF_TIME;
    return PENCIL_OK;
}

static pencil_status time_trial(Bench *bench, Step *step, Sample *sample) {
    pencil_context *context = bench->context;
    if (step->kind->reset)
        TRY(step->kind->reset(step));
    TRY(team_vote(&context->team, PENCIL_OK, NULL));
    Moment start = team_now(&context->team);
    TRY(step->kind->run(step));
    Ballot longest = {{now_ns() - start.ns}};
    TRY(team_vote(&context->team, PENCIL_OK, &longest));
    *sample =
        (Sample){(double)longest.word[0] / NS_PER_MS, context->team.waited_ns - start.waited_ns};
    return PENCIL_OK;
}

static void keep_sample(Bench *bench, const Step *step, Sample sample) {
    bench->samples[bench->sample_count++] = sample;
    if (bench->sample_count > 1 || !step->kind->verify)
        return;
    bench->first_trials_ms += step->weight * sample.ms;
    if (bench->patience.give_up_above_ms > 0 &&
        bench->first_trials_ms > bench->patience.give_up_above_ms)
        bench->verdict = TOO_SLOW;
}

static pencil_status run_trials(Bench *bench, Step *step) {
    int last = bench->workload->trials - 1, first = -bench->workload->warmup;
    int64_t done_before = bench->done;
    bench->sample_count = 0;
    for (int trial = first; trial <= last && bench->verdict == TIMED; trial++) {
        TRY(report_progress(bench));
        if (bench->verdict != TIMED)
            break;
        if (bench->late)
            trial = last;
        if (trial == first || trial == last)
            TRY(step->kind->seed(step));
        Sample sample;
        TRY(time_trial(bench, step, &sample));
        if (trial >= 0)
            keep_sample(bench, step, sample);
        bench->done = done_before + trial - first + 1;
    }
    return bench->verdict == TIMED && step->kind->verify ? step->kind->verify(step) : PENCIL_OK;
}

static int compare_samples(const void *a, const void *b) {
    double first = ((const Sample *)a)->ms, second = ((const Sample *)b)->ms;
    return (first > second) - (first < second);
}

static pencil_step_timing summarize(const Bench *bench, const Step *step) {
    Sample *samples = bench->samples;
    int count = bench->sample_count;
    qsort(samples, count, sizeof *samples, compare_samples);
    pencil_step_timing timing = {.min_ms = samples[0].ms,
                                 .median_ms =
                                     (samples[(count - 1) / 2].ms + samples[count / 2].ms) / 2,
                                 .max_ms = samples[count - 1].ms,
                                 .weight = step->weight};
    double excess = 0, squares = 0;
    for (int i = 0; i < count; i++)
        excess += samples[i].ms - timing.min_ms;
    timing.mean_ms = timing.min_ms + excess / count;
    for (int i = 0; i < count; i++)
        squares += pow(samples[i].ms - timing.mean_ms, 2);
    timing.std_ms = sqrt(squares / count);
    timing.gb_per_s = 2e-6 * (double)step->bytes / timing.median_ms;
    snprintf(timing.name, sizeof timing.name, "%s", step->name);
    return timing;
}

/* The rank that the others waited for is the one that waited least itself, over all the trials. */
static pencil_status find_slowest_rank(const Bench *bench, int *rank) {
    Team *team = &bench->context->team;
    int64_t waited_ns = 0;
    for (int i = 0; i < bench->sample_count; i++)
        waited_ns += bench->samples[i].waited_ns;
    Ballot least = {{team_bid(team, -waited_ns)}};
    TRY(team_vote(team, PENCIL_OK, &least));
    *rank = winning_rank(least.word[0]);
    return PENCIL_OK;
}

/* Takes the status of opening the step, and closes it. */
static pencil_status time_step(Bench *bench, Step *step, pencil_status status,
                               pencil_step_timing *timing) {
    if (status == PENCIL_OK)
        status = run_trials(bench, step);
    if (status == PENCIL_OK && bench->verdict == TIMED) {
        *timing = summarize(bench, step);
        status = find_slowest_rank(bench, &timing->slowest_rank);
    }
    close_step(step);
    return status;
}

static bool runs_step(const pencil_workload *workload, int index) {
    if (workload->kind == PENCIL_WORKLOAD_TRANSPOSE)
        return workload->transposes[index].weight > 0;
    return index < (workload->kind == PENCIL_WORKLOAD_FFT ? 2 : 1);
}

static pencil_status open_step(Step *step, pencil_context *context, const pencil_workload *workload,
                               int index) {
    if (workload->kind == PENCIL_WORKLOAD_TRANSPOSE)
        return open_transpose_step(step, context, workload, index);
    return workload->kind == PENCIL_WORKLOAD_FFT
               ? open_fft_step(step, context, workload, index == 1)
               : open_halo_step(step, context, workload);
}

static pencil_status time_steps(Bench *bench, pencil_case *timed) {
    pencil_context *context = bench->context;
    const pencil_workload *workload = bench->workload;
    Step step;
    for (int index = 0; index < PENCIL_CYCLE_STEPS && bench->verdict == TIMED; index++) {
        if (!runs_step(workload, index))
            continue;
        pencil_status opened = open_step(&step, context, workload, index);
        pencil_step_timing *timing = &timed->steps[timed->step_count++];
        TRY(time_step(bench, &step, opened, timing));
        timed->cycle_ms += timing->median_ms;
        timed->cost_ms += timing->weight * timing->mean_ms;
        timed->workload.trials = (int)min64(timed->workload.trials, bench->sample_count);
    }
    if (bench->verdict != TIMED)
        return PENCIL_OK;
    memcpy(timed->backend, context->report.backend, sizeof timed->backend);
    bench->patience.must_finish = true;
    pencil_step_timing copy = {0};
    pencil_status status = time_step(bench, &step, open_copy_step(&step, context, workload), &copy);
    /* A workload that fits is still timed where the yardstick's two pencils do not. */
    if (status != PENCIL_NO_MEMORY)
        TRY(status);
    timed->copy_ms = copy.median_ms;
    timed->copy_fraction = timed->step_count * timed->copy_ms / timed->cycle_ms;
    timed->verified = true;
    return report_progress(bench);
}

pencil_status time_workload(pencil_context *context, const pencil_workload *workload,
                            const pencil_observer *observer, Patience patience, pencil_case *timed,
                            Verdict *verdict) {
    Bench bench = {
        .context = context, .workload = workload, .observer = observer, .patience = patience};
    int steps = 1;
    for (int index = 0; index < PENCIL_CYCLE_STEPS; index++)
        steps += runs_step(workload, index);
    bench.total = (int64_t)steps * (workload->warmup + workload->trials);
    *timed = (pencil_case){.workload = *workload, .ranks_per_device = context->ranks_per_device};
    pencil_status status;
    bench.samples = team_calloc(&context->team, workload->trials, sizeof *bench.samples, &status);
    context->is_timing = true;
    if (bench.samples)
        status = time_steps(&bench, timed);
    context->is_timing = false;
    free(bench.samples);
    *verdict = bench.verdict;
    return status;
}

uint64_t workload_fingerprint(const pencil_workload *workload) {
    const int shared[] = {workload->kind,   workload->dtype.scalar, workload->dtype.lanes,
                          workload->warmup, workload->trials,       workload->callers_memory};
    uint64_t hash = fingerprint(grid_fingerprint(&workload->grid), shared, sizeof shared);
    for (int index = 0; index < PENCIL_CYCLE_STEPS; index++) {
        const double step[] = {workload->transposes[index].weight,
                               workload->transposes[index].in_place};
        hash = fingerprint(hash, step, sizeof step);
    }
    return hash;
}

pencil_workload pencil_default_workload(void) {
    return default_workload();
}

pencil_status pencil_benchmark(pencil_context *context, const pencil_workload *workload,
                               const pencil_observer *observer, pencil_case *timed) {
    REQUIRE(context);
    REQUIRE_ON_ALL(context, workload);
    REQUIRE_ON_ALL(context, timed);
    pencil_workload resolved = *workload;
    TRY(team_vote_alike(&context->team, resolve_workload(&resolved, context->team.size),
                        workload_fingerprint(workload), "their workload"));
    Verdict verdict;
    return time_workload(context, &resolved, observer, (Patience){0}, timed, &verdict);
}
