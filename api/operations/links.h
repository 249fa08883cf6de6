/* The rules of measuring links: which are alike, and when one is slow. */
#ifndef PENCIL_OPERATIONS_LINKS_H
#define PENCIL_OPERATIONS_LINKS_H

#include "pencil_types.h"

typedef enum { LINK_TO_ITSELF, LINK_WITHIN_NODE, LINK_BETWEEN_NODES } LinkReach;

/* Links are alike if all of this is. A node's ranks share its memory and its network cards, so it
   matters how many they are. */
typedef struct {
    LinkReach reach;
    int from_node_ranks, to_node_ranks;
} Likeness;

typedef struct {
    pencil_link link;
    Likeness likeness;
    double typical_gb_per_s; /* the geometric mean of its trials */
} LikenedLink;

pencil_status check_link_options(const pencil_link_options *options);

/* Sets each link's `usual_gb_per_s` and `is_slow`. A link's best trial is held against the typical
   trials of its like. On a quiet machine those are the same, and noise only widens the gap that a
   link must cross to be slow. `order` is room for `count` pointers. */
void judge_links(LikenedLink *links, int count, LikenedLink **order);

#endif
