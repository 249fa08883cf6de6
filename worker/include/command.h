/* What rank 0 asks of all ranks. A command succeeds or fails on all of them together, and one that
   is refused or runs out of memory changes nothing. Fields are known by non-zero ids, which rank 0
   chooses and never uses twice. Grids are not known at all: a field carries its grid's settings. */
#ifndef PENCIL_COMMAND_H
#define PENCIL_COMMAND_H

#include "arrays/array.h"
#include "operations/files.h"
#include "pencil_types.h"

#include <stdatomic.h>
#include <stddef.h>

typedef uint64_t ObjectId;

/* After each: its fields; its payload; and what it leaves in CommandResult.values. */
typedef enum {
    COMMAND_CREATE_FIELD, /* out, all zero */
    COMMAND_DELETE_FIELD, /* an input, whose memory goes to the pool */
    COMMAND_TRIM_POOL,    /* returns pooled memory and workspaces to the system */
    COMMAND_SNAPSHOT,     /* out is the input as it is now; they share memory until one is written;
  none; the input's version, a uint64_t that changes whenever its values may have */
    COMMAND_WRITE_PIECE,  /* from the arena into the input; ArenaPiece */
    COMMAND_READ_PIECE,   /* from the input into the arena; ArenaPiece */
    COMMAND_ADOPT,        /* out takes the input's contents, and that is deleted; an int, the rank
                             whose whole buffer is taken, or WHOLE_FIELD for all owned cells */
    COMMAND_FILL,         /* out; pencil_pattern */
    COMMAND_VERIFY,       /* an input; pencil_pattern; pencil_mismatches */
    COMMAND_TRANSPOSE,    /* an input and out, which may be the same; pencil_transpose_backend */
    COMMAND_HALO,         /* inputs; pencil_halo_options; the bytes written, an int64_t */
    COMMAND_COPY,         /* an input and out, which may be the same; Copy */
    COMMAND_REDUCE,       /* an input, and perhaps out; pencil_reduction; without out, the result */
    COMMAND_COMPUTE,      /* the fields named, and out; ExpressionPayload */
    COMMAND_REDUCE_EXPR,  /* the same, and otherwise as COMMAND_REDUCE */
    COMMAND_HISTOGRAM,    /* the fields named; ExpressionPayload; pencil_histogram_result */
    COMMAND_BARRIER,      /* none; none; each rank's wait in ms, as doubles */
    COMMAND_BENCHMARK,    /* none; pencil_workload; pencil_case */
    COMMAND_LINKS,        /* none; pencil_link_options; MeasuredLinks */
    COMMAND_AUTOTUNE,     /* none; pencil_tuning; pencil_grid_settings. The observer's on_case and
                             on_skip may run other commands. */
    COMMAND_FFT,          /* an input and out; pencil_fft_options */
    COMMAND_POISSON,      /* an input and out; PoissonPayload; the mean, two doubles */
    COMMAND_SOLVE,        /* an input and out, which may be the same; SolvePayload */
    COMMAND_SOLVE_EXPR,   /* as COMMAND_COMPUTE */
    COMMAND_SPECTRUM,     /* an input; pencil_spectrum_options; SpectrumSums */
    COMMAND_RESAMPLE,     /* an input and out; ResamplePayload */
    COMMAND_SAMPLE, /* an input, perhaps the points and out; SamplePayload; without out, the values
                     */
    COMMAND_LOAD,   /* out; FilePayload; pencil_file_report */
    COMMAND_SAVE,   /* inputs; FilePayload; pencil_file_report */
    COMMAND_STOP,   /* worker_serve() returns on the other ranks */
} CommandKind;

enum { MAX_COMMAND_INPUTS = 32 };

/* A struct of the kind's own type. What its pointers lead to travels with it; see payload.c. */
typedef struct {
    const void *data;
    int64_t bytes;
} Payload;

enum { SHORT_PAYLOAD_BYTES = 1536 };

/* The array's size is negative, and so an error, if the struct alone would not be short. */
#define PAYLOAD(object)                                                                            \
    ((Payload){&(object),                                                                          \
               sizeof(char[sizeof(object) <= SHORT_PAYLOAD_BYTES ? (int)sizeof(object) : -1])})

typedef struct {
    CommandKind kind;
    ObjectId inputs[MAX_COMMAND_INPUTS]; /* a 0 ends them */
    ObjectId out;                        /* or 0; the ranks create one that they do not know */
    pencil_description description;      /* of `out`, as the command leaves it */
    Payload payload;
} Command;

/* Lives on rank 0 only. */
typedef struct {
    pencil_observer observer;        /* for long commands; called on the calling thread */
    const atomic_bool *is_cancelled; /* may be NULL; another thread may set it */
    void *values;                    /* the caller's room for what the command gives */
    pencil_report report;            /* set by a command that moves, reduces or transforms */
} CommandResult;

typedef struct {
    pencil_poisson_options options;
    int64_t face_counts[3];
} PoissonPayload;

typedef struct {
    pencil_resample_options options;
    int64_t position_counts[3];
} ResamplePayload;

typedef struct {
    pencil_sample_options options;
    int64_t coordinate_counts[3];
} SamplePayload;

typedef struct {
    pencil_solve_options options;
    int64_t points; /* of each band that is an array */
} SolvePayload;

typedef struct {
    pencil_expression expression; /* without its fields and its grid */
    /* Which variable each of the command's inputs is, with room for one that the parser refuses. */
    int input_variables[MAX_COMMAND_INPUTS + 1];
    pencil_grid_settings grid;
    pencil_slice slice;
    bool is_sliced;
    pencil_reduction reduction;
    pencil_histogram_options histogram;
    SolvePayload solve;
} ExpressionPayload;

typedef struct {
    pencil_file file;
    int count; /* of the fields that are saved */
    const char *names[PENCIL_MAX_SAVED_FIELDS];
    const StoredArray *stored; /* what rank 0 has found in a file that is to be loaded */
} FilePayload;

typedef struct {
    pencil_link *links; /* the caller's room, as for pencil_measure_links() */
    int count;
} MeasuredLinks;

/* In rank 0's arena, in the machine's byte order. */
typedef struct {
    Piece piece;
    int64_t offset; /* a multiple of 256 */
} ArenaPiece;

#endif
