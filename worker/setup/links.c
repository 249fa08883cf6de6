/* Measures the links on request, so that a fault can be named. It takes the turns of speeds.h, with
   two differences. A rank never sends while it receives, or a slow link would also slow the one
   that leads to its sender. And other work on the machine only ever makes a pass slower, so each
   link counts with its best, and one that seems slow gets many more passes before it is named. */
#include "operations/links.h"
#include "speeds.h"
#include "team/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* A rank copies for this long. A shorter pass could fit between two pauses of a rank that is
       throttled, as by a cgroup's quota, whose period this is. */
    COPYING_NS = 100 * NS_PER_MS,
    MOST_PHASES = 3,
    MOST_STINTS = 1 + MOST_LINKS * MOST_PHASES,
    MOST_SECOND_LOOKS = 50,
    SECOND_LOOK_SECONDS = 5,
};

_Static_assert(PENCIL_MAX_LINKS_PER_RANK == 1 + MOST_LINKS, "a rank's own, and those into it");

/* What all ranks do at once. The first stint is the one in which each copies its own memory. */
typedef struct {
    Carrier *carrier;
    Turn turn;
    int slot; /* of the link, among those into each rank */
} Stint;

typedef struct {
    int passes;
    double sum, squares, logarithms;
} Rates;

typedef struct {
    pencil_context *context;
    Sample sample;
    Carrier direct, transport;
    Stint stints[MOST_STINTS];
    int stint_count, slot_count;
    LikenedLink mine[PENCIL_MAX_LINKS_PER_RANK]; /* `from` is -1 in a slot that has none */
    Rates rates[PENCIL_MAX_LINKS_PER_RANK];
    int *receivers;     /* by rank: to whom it sends in a turn */
    LikenedLink *links; /* of all ranks, in rising order of `to` */
    LikenedLink **order;
    int link_count;
} Survey;

/* A turn's ranks form circles, in which each sends to the next. Every second one sends in phase 0,
   and the others in phase 1. The last of an odd number has phase 2 to itself. */
static int sending_phase(const int *receivers, int rank) {
    int length = 0, lowest = rank, steps_to_lowest = 0, at = rank;
    do {
        at = receivers[at];
        length++;
        if (at < lowest) {
            lowest = at;
            steps_to_lowest = length;
        }
    } while (at != rank);
    int place = (length - steps_to_lowest) % length;
    return length % 2 == 1 && place == length - 1 ? 2 : place % 2;
}

static pencil_status add_phases(Survey *survey, Turn turn, int slot) {
    Team *team = &survey->context->team;
    pencil_status status =
        team_allgather(team, team->all, &turn.to, survey->receivers, sizeof turn.to);
    bool takes_part = status == PENCIL_OK && turn.from >= 0;
    int sends = takes_part ? sending_phase(survey->receivers, team->rank) : -1;
    int receives = takes_part ? sending_phase(survey->receivers, turn.from) : -1;
    Ballot last = {{sends}};
    TRY(team_vote(team, status, &last));
    for (int phase = 0; phase <= last.word[0]; phase++)
        survey->stints[survey->stint_count++] =
            (Stint){&survey->transport,
                    {phase == receives ? turn.from : -1, phase == sends ? turn.to : -1},
                    slot};
    return PENCIL_OK;
}

static int add_slot(Survey *survey, int from, const char *backend, LinkReach reach) {
    const Team *team = &survey->context->team;
    LikenedLink *added = &survey->mine[survey->slot_count];
    *added = (LikenedLink){.link = {.from = from, .to = team->rank},
                           .likeness = {.reach = reach, .to_node_ranks = team->node_size}};
    snprintf(added->link.backend, sizeof added->link.backend, "%s", backend);
    return survey->slot_count++;
}

static pencil_status add_turns(Survey *survey, const Schedule *schedule, LinkReach reach) {
    pencil_context *context = survey->context;
    bool is_direct = reach == LINK_WITHIN_NODE && context->auto_reads_node;
    Carrier *carrier = is_direct ? &survey->direct : &survey->transport;
    if (schedule->count == 0)
        return PENCIL_OK;
    if (!carrier->sample) {
        Backend backend = {.name = "direct", .reads_node = true};
        if (!is_direct) {
            backend = transpose_backend(context, PENCIL_TRANSPOSE_AUTO);
            TRY(connect_backend(context, &backend));
            backend.name = backend.transport == TRANSPORT_NCCL ? "nccl" : "mpi";
            backend.reads_node = false;
        }
        TRY(carrier_open(&survey->sample, &backend, carrier));
    }
    for (const Turn *turn = schedule->turns; turn < schedule->turns + schedule->count; turn++) {
        int slot = add_slot(survey, turn->from, carrier->backend.name, reach);
        if (is_direct)
            survey->stints[survey->stint_count++] = (Stint){carrier, *turn, slot};
        else
            TRY(add_phases(survey, *turn, slot));
    }
    return PENCIL_OK;
}

static pencil_status plan_stints(Survey *survey) {
    Team *team = &survey->context->team;
    survey->stints[survey->stint_count++] =
        (Stint){NULL, {team->rank, team->rank}, add_slot(survey, team->rank, "", LINK_TO_ITSELF)};
    Schedule within, between;
    TRY(schedule_turns(team, &within, &between));
    TRY(add_turns(survey, &within, LINK_WITHIN_NODE));
    return add_turns(survey, &between, LINK_BETWEEN_NODES);
}

static pencil_status keep_copying(const Sample *sample, int64_t start_ns, int64_t *bytes) {
    for (*bytes = 0; now_ns() - start_ns < COPYING_NS; *bytes += sample->bytes)
        TRY(sample_copy(sample));
    return PENCIL_OK;
}

static void note_rate(Survey *survey, int slot, double gb_per_s) {
    Rates *rates = &survey->rates[slot];
    pencil_link *link = &survey->mine[slot].link;
    rates->passes++;
    rates->sum += gb_per_s;
    rates->squares += pow(gb_per_s, 2);
    rates->logarithms += log(gb_per_s);
    survey->mine[slot].typical_gb_per_s = exp(rates->logarithms / rates->passes);
    link->gb_per_s = fmax(link->gb_per_s, gb_per_s);
    link->spread = sqrt(fmax(0, rates->passes * rates->squares / pow(rates->sum, 2) - 1));
}

/* A failure of a transport ends its use, which a cancellation must not. */
static pencil_status review(const Stint *stint, pencil_status status) {
    return stint->carrier ? carrier_review(stint->carrier, status) : status;
}

/* It follows a vote, so all ranks begin together. A byte a nanosecond is 1 GB/s. */
static pencil_status run_stint(Survey *survey, const Stint *stint, bool is_timed) {
    int64_t start_ns = now_ns(), bytes = stint->carrier ? stint->carrier->bytes : 0;
    pencil_status status = stint->carrier ? carrier_pass(stint->carrier, stint->turn)
                                          : keep_copying(&survey->sample, start_ns, &bytes);
    int64_t ns = max64(now_ns() - start_ns, 1);
    if (is_timed && stint->turn.from >= 0 && bytes > 0)
        note_rate(survey, stint->slot, (double)bytes / (double)ns);
    return review(stint, team_vote(&survey->context->team, status, NULL));
}

static pencil_status report_progress(Survey *survey, const pencil_observer *observer, int done,
                                     int total) {
    bool stops =
        observer && observer->on_progress && !observer->on_progress(observer->user, done, total);
    return team_vote(&survey->context->team,
                     stops ? FAIL(PENCIL_CANCELLED, "cancelled") : PENCIL_OK, NULL);
}

/* Every rank gets all links, and so comes to the same judgement. */
static pencil_status judge(Survey *survey) {
    Team *team = &survey->context->team;
    int slots = survey->slot_count;
    LikenedLink *all = survey->links;
    TRY(team_vote(
        team, team_allgather(team, team->all, survey->mine, all, slots * (int)sizeof *all), NULL));
    for (int i = 0; i < team->size * slots; i++)
        if (all[i].link.from >= 0)
            all[i].likeness.from_node_ranks =
                all[(int64_t)all[i].link.from * slots].likeness.to_node_ranks;
    survey->link_count = 0;
    for (int i = 0; i < team->size * slots; i++)
        if (all[i].link.from >= 0)
            all[survey->link_count++] = all[i];
    judge_links(all, survey->link_count, survey->order);
    return PENCIL_OK;
}

static bool measures_slow_link(const Survey *survey, const Stint *stint) {
    for (const LikenedLink *at = survey->links; at < survey->links + survey->link_count; at++)
        if (at->link.is_slow && at->link.to == survey->context->team.rank &&
            at->link.from == stint->turn.from)
            return true;
    return false;
}

/* Repeats the stints that measure a slow link, and says whether to look once more. */
static pencil_status look_again(Survey *survey, int64_t deadline_ns, bool *goes_on) {
    enum { HAS_SLOW_LINK, LATE };
    Team *team = &survey->context->team;
    *goes_on = false;
    for (const Stint *stint = survey->stints; stint < survey->stints + survey->stint_count;
         stint++) {
        Ballot any = {
            {[HAS_SLOW_LINK] = measures_slow_link(survey, stint), [LATE] = now_ns() > deadline_ns}};
        TRY(team_vote(team, PENCIL_OK, &any));
        if (!any.word[HAS_SLOW_LINK])
            continue;
        TRY(run_stint(survey, stint, true));
        *goes_on = !any.word[LATE];
    }
    return judge(survey);
}

static pencil_status measure(Survey *survey, const pencil_link_options *options,
                             const pencil_observer *observer) {
    const Stint *first = survey->stints, *end = first + survey->stint_count;
    for (const Stint *stint = first + 1; stint < end; stint++)
        TRY(review(stint, carrier_check(stint->carrier, stint->turn)));
    int rounds = options->warmup + options->trials;
    for (int round = 0; round < rounds; round++) {
        bool is_timed = round >= options->warmup;
        TRY(report_progress(survey, observer, round, rounds));
        for (const Stint *stint = is_timed ? first : first + 1; stint < end; stint++)
            TRY(run_stint(survey, stint, is_timed));
    }
    TRY(judge(survey));
    int64_t deadline_ns = now_ns() + (int64_t)SECOND_LOOK_SECONDS * NS_PER_S;
    bool goes_on = true;
    for (int look = 0; look < MOST_SECOND_LOOKS && goes_on; look++) {
        TRY(report_progress(survey, observer, rounds, rounds));
        TRY(look_again(survey, deadline_ns, &goes_on));
    }
    return PENCIL_OK;
}

static pencil_status open_survey(Survey *survey) {
    pencil_context *context = survey->context;
    Team *team = &context->team;
    int64_t most = (int64_t)team->size * PENCIL_MAX_LINKS_PER_RANK;
    pencil_status status;
    survey->receivers = team_calloc(team, team->size, sizeof *survey->receivers, &status);
    TRY(status);
    survey->links = team_calloc(team, most, sizeof *survey->links, &status);
    TRY(status);
    survey->order = (LikenedLink **)team_calloc(team, most, sizeof(LikenedLink *), &status);
    TRY(status);
    TRY(sample_open_large(context, &survey->sample));
    if (context->auto_reads_node && team->size > 1)
        TRY(buffer_map(&context->pool, survey->sample.own));
    return plan_stints(survey);
}

static void close_survey(Survey *survey) {
    carrier_close(&survey->direct);
    carrier_close(&survey->transport);
    sample_close(&survey->sample);
    free(survey->receivers);
    free(survey->links);
    free((void *)survey->order);
}

pencil_status pencil_measure_links(pencil_context *context, const pencil_link_options *options,
                                   const pencil_observer *observer, pencil_link *links,
                                   int *count) {
    REQUIRE(context);
    REQUIRE_ON_ALL(context, options);
    TRY(team_vote_alike(&context->team, check_link_options(options),
                        fingerprint(0, options, sizeof *options), "warmup and trials"));
    Survey survey = {.context = context, .sample.context = context};
    pencil_status status = open_survey(&survey);
    if (status == PENCIL_OK)
        status = measure(&survey, options, observer);
    for (int i = 0; status == PENCIL_OK && links && i < survey.link_count; i++)
        links[i] = survey.links[i].link;
    if (status == PENCIL_OK && count)
        *count = survey.link_count;
    close_survey(&survey);
    return status;
}
