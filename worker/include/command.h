/* What rank 0 asks of all ranks. A command succeeds or fails on all of them together, and one that
   is refused or runs out of memory changes nothing. Fields are known by non-zero ids, which rank 0
   chooses and never uses twice. Grids are not known at all: a field carries its grid's settings. */
#ifndef PENCIL_COMMAND_H
#define PENCIL_COMMAND_H

#include "box.h"
#include "pencil_types.h"

typedef uint64_t ObjectId;

/* After each: its fields; its payload; and what it leaves in CommandResult.values. */
typedef enum {
    COMMAND_CREATE_FIELD, /* out, all zero */
    COMMAND_DELETE_FIELD, /* an input, whose memory goes to the pool */
    COMMAND_TRIM_POOL,    /* returns pooled memory and workspaces to the system */
    COMMAND_SNAPSHOT,    /* out is the input as it is now; they share memory until one is written */
    COMMAND_WRITE_PIECE, /* from the arena into the input; Piece */
    COMMAND_READ_PIECE,  /* from the input into the arena; Piece */
    COMMAND_ADOPT,       /* out takes the input's contents, and that is deleted; an int, the rank
                            whose whole buffer is taken, or WHOLE_FIELD for all owned cells */
    COMMAND_FILL,        /* out; pencil_pattern */
    COMMAND_VERIFY,      /* an input; pencil_pattern; pencil_mismatches */
    COMMAND_TRANSPOSE,   /* an input and out, which may be the same; pencil_transpose_backend */
    COMMAND_HALO,        /* an input; pencil_halo_options; the bytes written, an int64_t */
    COMMAND_COPY,        /* an input and out, which may be the same; CopyPayload */
    COMMAND_REDUCE,      /* an input, and perhaps out; pencil_reduction; without out, the result */
    COMMAND_BARRIER,     /* none; none; each rank's wait in ms, as doubles */
    COMMAND_BENCHMARK,   /* none; pencil_workload; pencil_case */
    COMMAND_AUTOTUNE,    /* none; pencil_tuning; pencil_grid_settings. The observer's on_case and
                            on_skip may run other commands. */
    COMMAND_FFT,         /* an input and out; pencil_fft_options */
    COMMAND_POISSON,     /* an input and out; pencil_poisson_options; the mean, two doubles */
    COMMAND_SPECTRUM,    /* an input; pencil_spectrum_options; each pencil_shell */
    COMMAND_LOAD,        /* out; FileArray */
    COMMAND_SAVE,        /* an input; FileArray */
    COMMAND_STOP,        /* worker_serve() returns on the other ranks */
    COMMAND_KIND_COUNT
} CommandKind;

enum { MAX_COMMAND_INPUTS = 32 };

/* Bytes without pointers, of any length. */
typedef struct {
    const void *data;
    int64_t bytes;
} Payload;

#define PAYLOAD(object) ((Payload){&(object), sizeof(object)})

typedef struct {
    CommandKind kind;
    ObjectId inputs[MAX_COMMAND_INPUTS]; /* a 0 ends them */
    ObjectId out;                        /* or 0; the ranks create one that they do not know */
    pencil_description description;      /* of `out`, as the command leaves it */
    Payload payload;
} Command;

/* Lives on rank 0 only. */
typedef struct {
    pencil_observer observer; /* for long commands; called on the calling thread */
    void *values;             /* the caller's room for what the command gives */
    pencil_report report;     /* set by a command that moves, reduces or transforms */
} CommandResult;

typedef struct {
    pencil_slice slice;
    int64_t out_start[3];
} CopyPayload;

#define WHOLE_FIELD (-1)
#define ALL_LANES (-1)

/* A box of a field as a dense array in rank 0's arena, in the machine's byte order. */
typedef struct {
    /* WHOLE_FIELD: `box` is in global coordinates and has owned cells only. Otherwise it indexes
       that rank's buffer from 0 to its shape, with halos and padding. */
    int rank;
    Box box;
    int order[3];   /* axes, fastest first */
    int lane;       /* ALL_LANES, or the only one in the piece; a complex number has two */
    bool pad_lanes; /* elements of three lanes lie four apart; the fourth is read out as zero */
    int64_t offset; /* into the arena, a multiple of 256 */
} Piece;

enum { MAX_PATH_BYTES = 1024, MAX_HEADER_BYTES = 128 };

/* A box of a field as an array in a file. */
typedef struct {
    char path[MAX_PATH_BYTES]; /* under the data directory, with no link, `.` or `..` in it */
    Piece piece;               /* all of it; with a lane of 0, one array for each lane */
    bool big_endian;
    int64_t offset, trailer, file_bytes; /* bytes before and after the array, and in all */
    uint64_t inode;                      /* loading: of the file that rank 0 looked at */
    bool keeps_surroundings; /* saving: the bytes before and after are the old file's, not zeros */
    int header_bytes;        /* saving: what the file begins with */
    char header[MAX_HEADER_BYTES];
} FileArray;

#endif
