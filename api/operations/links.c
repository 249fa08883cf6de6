#include "links.h"

#include "benchmark.h"

#include <stdlib.h>
#include <string.h>

/* Above a half, because a PCIe or InfiniBand link that has lost half of its lanes must show. */
#define SLOW_FRACTION 0.6

pencil_status check_link_options(const pencil_link_options *options) {
    return check_rounds(options->warmup, options->trials);
}

static int compare_likeness(const LikenedLink *a, const LikenedLink *b) {
    return memcmp(&a->likeness, &b->likeness, sizeof a->likeness);
}

static int by_likeness_and_speed(const void *first, const void *second) {
    const LikenedLink *a = *(LikenedLink *const *)first, *b = *(LikenedLink *const *)second;
    int kinds = compare_likeness(a, b);
    double gap = a->typical_gb_per_s - b->typical_gb_per_s;
    return kinds ? kinds : (gap > 0) - (gap < 0);
}

/* The place of the usual speed among `count` rising ones. Within a node it is the median, since a
   few pairs may be faster by design, as over an NVLink bridge. Between nodes it is the upper
   quartile, since one bad cable is part of two thirds of the links among three nodes. */
static int usual_place(LinkReach reach, int count) {
    return reach == LINK_BETWEEN_NODES ? count - 1 - (count - 1) / 4 : count / 2;
}

void judge_links(LikenedLink *links, int count, LikenedLink **order) {
    for (int i = 0; i < count; i++)
        order[i] = &links[i];
    qsort((void *)order, (size_t)count, sizeof(LikenedLink *), by_likeness_and_speed);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_likeness(order[first], order[end]) == 0)
            end++;
        double usual =
            order[first + usual_place(order[first]->likeness.reach, end - first)]->typical_gb_per_s;
        for (int i = first; i < end; i++) {
            order[i]->link.usual_gb_per_s = usual;
            order[i]->link.is_slow = order[i]->link.gb_per_s < SLOW_FRACTION * usual;
        }
    }
}
