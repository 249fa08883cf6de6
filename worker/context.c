/* What a context reports of its latest operation. */
#include "context.h"

#include "team/clock.h"

enum { RANK_BITS = 22 };

pencil_status context_finish(pencil_context *context, pencil_status mine, int64_t start_ns) {
    /* In tens of nanoseconds, which leaves room for the rank and still counts to six hours. */
    int64_t ticks = min64((now_ns() - start_ns) / 10, INT64_MAX >> RANK_BITS);
    Ballot slowest = {{ticks << RANK_BITS | context->team.rank}};
    pencil_status status = team_vote(&context->team, mine, &slowest);
    context->report =
        (pencil_report){.ms = (double)(slowest.word[0] >> RANK_BITS) * 10 / NS_PER_MS,
                        .slowest_rank = (int)(slowest.word[0] & ((1 << RANK_BITS) - 1))};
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
