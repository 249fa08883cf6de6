/* Reads the request of a histogram. Pure. */
#ifndef PENCILD_HISTOGRAM_REQUEST_H
#define PENCILD_HISTOGRAM_REQUEST_H

#include "operations/expression.h"

typedef struct {
    const char *text;
    Texts weights;
    ExpressionKeys keys;
    Name out;
    pencil_histogram_options options; /* with no edges yet */
    const json_t *edges[2];
    int dimensions;
} Histogram;

/* As Operation.decode, into a Histogram. */
pencil_status histogram_decode(Reader *reader, const ClusterFacts *cluster, void *arguments);

/* The options with their edges, which `room` holds for the caller to free. */
pencil_status histogram_options(const Histogram *histogram, pencil_histogram_options *options,
                                double **room);

#endif
