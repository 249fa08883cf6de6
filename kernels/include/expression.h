/* A device runs a program at each point of a rank's box, and hands the results to a sink: a field,
   running totals, or a histogram. Streams and failures are as in device.h. */
#ifndef PENCIL_EXPRESSION_H
#define PENCIL_EXPRESSION_H

#include "bins.h"
#include "device.h"
#include "expression/program.h"
#include "geometry/slice.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A point lies at `origin` plus its global indices times the strides. The point 0,0,0 itself need
   not be there, and a stride of 0 repeats the same memory along its axis. */
typedef struct {
    uintptr_t origin;
    int64_t stride[3];
} View;

/* How an input is read. */
typedef struct {
    pencil_scalar scalar; /* of a lane */
    /* By axis and side, which point stands for one beyond that edge: periodic, symmetric, reflect
       or edge. With none, the view has such points itself. */
    pencil_beyond folds[3][2];
} Reading;

/* A part of the box, in which each input has one view. */
typedef struct {
    Box box;
    View views[MAX_INPUTS];
} Zone;

enum { MAX_ZONES = 5 };

typedef enum {
    SINK_STORE,  /* each result is converted into a lane of `to`; further lanes become 0 */
    SINK_REDUCE, /* each result joins its f64 total behind `to`, as in DeviceOps.reduce */
    SINK_COUNT /* one or two results choose an f64 count behind `to`, and any others are weights */
} SinkKind;

typedef struct {
    SinkKind kind;
    View to;
    pencil_dtype dtype; /* never complex. In a reduction, so many results are lanes of one total. */
    int64_t list_stride; /* bytes from one such total to the next, or between the weights' counts */
    bool keep[3];        /* the others: along an axis that is not kept, the stride is 0 */
    pencil_reduce_op op;
    double scale; /* multiplies each result of a norm before it is squared */
    Bins bins[2]; /* the second's count is 1 if there is only one value */
    int dimensions;
    double *strays; /* the points that are outside the bins, and those that are NaN */
} Sink;

typedef struct {
    const Program *program;
    Reading readings[MAX_INPUTS];
    int input_count;
    int64_t points[3];
    int64_t first_negative_mode[3]; /* from here on, a mode's number is its index less `points` */
    bool is_sliced; /* zones and the sink count only the points that are `taken`; views count all */
    Slice taken;
    int order[3];          /* the quickest way through memory: axes, fastest first */
    Zone zones[MAX_ZONES]; /* none is empty */
    int zone_count;
    Sink sink;
    int64_t part_points; /* unless 0, zones are run in parts of at most so many */
    void *kernel;        /* private to the device */
    char *scratch;       /* device memory */
} Evaluation;

/* A GPU keeps this many, and then drops the one that nobody has held for longest. */
enum { MOST_COMPILED_PROGRAMS = 128 };

struct ExpressionOps {
    const char *library;

    /* PENCIL_UNAVAILABLE with the reason, or the library's version, which may be empty. */
    pencil_status (*load)(char version[32]);

    /* Does all that can be refused, and says how much scratch memory `run` needs. Afterwards only
       addresses and numbers may change, and the evaluation holds its kernel until `release`. */
    pencil_status (*prepare)(Device *device, Evaluation *evaluation, int64_t *scratch_bytes);
    void (*release)(Evaluation *evaluation); /* NULL on the host */

    /* One of the zones, with one of its parts as the box. The same input gives the same bits,
       except in a GPU's weighted counts. */
    pencil_status (*run)(Device *device, Stream stream, const Evaluation *evaluation,
                         const Zone *zone);
};

/* The index among all points of one that a zone counts, and the step to the next. */
static inline int64_t evaluation_index(const Evaluation *evaluation, int dim, int64_t index) {
    const Slice *taken = &evaluation->taken;
    return evaluation->is_sliced ? taken->start[dim] + index * taken->stride[dim] : index;
}

static inline int64_t evaluation_step(const Evaluation *evaluation, int dim) {
    return evaluation->is_sliced ? evaluation->taken.stride[dim] : 1;
}

/* The part of a zone's box that begins at its `first` point. */
static inline Box evaluation_part(const Evaluation *evaluation, Box box, int64_t first) {
    int64_t most = evaluation->part_points;
    return most > 0 ? box_next_run(box, evaluation->order, first, most) : box;
}

/* `edges` are on the host, and `on_device` is where their copy will be. */
Bins bins_of_edges(const double *edges, int64_t count, const double *on_device);

#ifdef __cplusplus
}
#endif
#endif
