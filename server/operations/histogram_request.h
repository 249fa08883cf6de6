/* Reads the request of a histogram. Pure. */
#ifndef PENCILD_HISTOGRAM_REQUEST_H
#define PENCILD_HISTOGRAM_REQUEST_H

#include "operations/expression.h"

typedef struct {
    const char *text;
    Texts weights;
    ExpressionKeys keys;
    Name out;
    pencil_histogram_options options; /* resolved */
    int dimensions;
} Histogram;

/* As Operation.decode, into a Histogram. */
pencil_status histogram_decode(Reader *reader, const ClusterFacts *cluster, void *arguments);

#endif
