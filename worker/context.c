/* What a context reports of its latest operation. */
#include "context.h"

#include "team/clock.h"

/* Ranks that wait for each other all take as long, so the slowest is the one that was busy longest.
 */
pencil_status context_finish(pencil_context *context, pencil_status mine, Moment start) {
    enum { LONGEST, BUSIEST };
    Team *team = &context->team;
    int64_t ns = now_ns() - start.ns, waited_ns = team->waited_ns - start.waited_ns;
    Ballot most = {{[LONGEST] = ns, [BUSIEST] = team_bid(team, ns - waited_ns)}};
    pencil_status status = team_vote(team, mine, &most);
    context->report = (pencil_report){.ms = (double)most.word[LONGEST] / NS_PER_MS,
                                      .slowest_rank = winning_rank(most.word[BUSIEST])};
    return status;
}

pencil_status pencil_last_report(const pencil_context *context, pencil_report *report) {
    REQUIRE(context);
    REQUIRE(report);
    *report = context->report;
    return PENCIL_OK;
}

pencil_status pencil_last_passes(const pencil_context *context, pencil_passes *passes) {
    REQUIRE(context);
    REQUIRE(passes);
    *passes = context->passes;
    return PENCIL_OK;
}

pencil_status pencil_time_streams(pencil_context *context, bool enabled) {
    REQUIRE(context);
    context->times_streams = enabled;
    return PENCIL_OK;
}

pencil_status pencil_refuse(pencil_context *context, const char *reason) {
    REQUIRE(context);
    return team_object(&context->team, FAIL(PENCIL_INVALID, "%s", reason ? reason : "refused"));
}
