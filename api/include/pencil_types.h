/* The vocabulary of libpencil. Triples are in x, y, z order, whatever the memory order. */
#ifndef PENCIL_TYPES_H
#define PENCIL_TYPES_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    PENCIL_OK,
    PENCIL_INVALID,      /* a wrong argument; nothing was changed */
    PENCIL_UNAVAILABLE,  /* a backend or device that was not built, or cannot run here */
    PENCIL_NO_MEMORY,    /* nothing was changed */
    PENCIL_CANCELLED,    /* an observer asked to stop */
    PENCIL_WRONG_RESULT, /* a timed operation wrote something other than the expected values */
    PENCIL_SYSTEM_ERROR,
    PENCIL_CUDA_ERROR,
    PENCIL_MPI_ERROR,
    PENCIL_NCCL_ERROR,
    PENCIL_NVSHMEM_ERROR,
    PENCIL_FILE_NOT_FOUND,
    PENCIL_PATH_FORBIDDEN,
    PENCIL_DISK_FULL,      /* bytes_needed and bytes_free say by how much */
    PENCIL_ARRAY_MISMATCH, /* an array has other points, another type or another length */
    PENCIL_INVALID_NPY,
    PENCIL_UNREADABLE_FILE /* damaged, or stored in a way that cannot be decoded here */
} pencil_status;

typedef struct {
    pencil_status status;
    int rank;                         /* the lowest rank that failed, or -1 if none in particular */
    char param[48];                   /* the setting at fault, or empty */
    char message[400];                /* what was wrong, and what would work */
    int64_t bytes_needed, bytes_free; /* with PENCIL_NO_MEMORY; -1 where not known */
} pencil_error;

/* The calling thread's latest failure. After a collective call all ranks see the same one. */
const pencil_error *pencil_last_error(void);

typedef enum {
    PENCIL_I8,
    PENCIL_I16,
    PENCIL_I32,
    PENCIL_I64,
    PENCIL_U8,
    PENCIL_U16,
    PENCIL_U32,
    PENCIL_U64,
    PENCIL_F16,
    PENCIL_F32,
    PENCIL_F64,
    PENCIL_C64,
    PENCIL_C128
} pencil_scalar;

/* An element: 1, 2, 3, 4, 8 or 16 scalars side by side. Complex types have one lane. */
typedef struct {
    pencil_scalar scalar;
    int lanes;
} pencil_dtype;

#define PENCIL_MAX_LANES 16
#define PENCIL_MAX_ELEMENT_BYTES 128

typedef enum { PENCIL_DEVICE_AUTO, PENCIL_DEVICE_CUDA, PENCIL_DEVICE_CPU } pencil_device;

/* On the CPU the two are the same. With CUDA, host memory is pinned. */
typedef enum { PENCIL_MEMORY_DEVICE, PENCIL_MEMORY_HOST } pencil_memory;

/* ROW: rank = row * cols + col. COL: rank = col * rows + row. */
typedef enum { PENCIL_RANKS_BY_ROW, PENCIL_RANKS_BY_COL } pencil_rank_order;

/* 10 points on 4 ranks: FIRST 3,3,2,2; LAST 2,2,3,3; SPREAD 2,3,2,3. */
typedef enum {
    PENCIL_REMAINDER_FIRST,
    PENCIL_REMAINDER_LAST,
    PENCIL_REMAINDER_SPREAD
} pencil_remainder;

/* Numbered as in cuDecomp, whose users keep these numbers in their input files. */
typedef enum {
    PENCIL_TRANSPOSE_AUTO,
    PENCIL_TRANSPOSE_MPI_P2P,
    PENCIL_TRANSPOSE_MPI_P2P_PL,
    PENCIL_TRANSPOSE_MPI_A2A,
    PENCIL_TRANSPOSE_NCCL,
    PENCIL_TRANSPOSE_NCCL_PL,
    PENCIL_TRANSPOSE_NVSHMEM,
    PENCIL_TRANSPOSE_NVSHMEM_PL,
    PENCIL_TRANSPOSE_NVSHMEM_SM,
    PENCIL_TRANSPOSE_DIRECT,
    PENCIL_TRANSPOSE_BACKEND_COUNT
} pencil_transpose_backend;

typedef enum {
    PENCIL_HALO_AUTO,
    PENCIL_HALO_MPI,
    PENCIL_HALO_MPI_BLOCKING,
    PENCIL_HALO_NCCL,
    PENCIL_HALO_NVSHMEM,
    PENCIL_HALO_NVSHMEM_BLOCKING,
    PENCIL_HALO_DIRECT,
    PENCIL_HALO_BACKEND_COUNT
} pencil_halo_backend;

/* Zero means the default in every member but gdims. */
typedef struct {
    int64_t gdims[3];
    int64_t gdims_dist[3]; /* split these sizes; the last rank with points takes the surplus */
    int pdims[2];          /* rows and columns of the process grid; a 0 is chosen */
    pencil_rank_order rank_order;
    pencil_remainder remainder;
    int mem_order[3][3]; /* per pencil, its axes fastest first; three zeros mean 0, 1, 2 */
    pencil_transpose_backend transpose_backend;
    pencil_halo_backend halo_backend;
} pencil_grid_settings;

typedef struct {
    pencil_dtype dtype;
    int axis;           /* the axis that each rank holds whole */
    int64_t halo[3];    /* cells on each side */
    int64_t padding[3]; /* cells at the high end, after the halo */
    pencil_memory memory;
    int64_t row_align; /* rows start at multiples of this power of two, in bytes; 0 packs them */
} pencil_field_settings;

/* As in NumPy: which direction of a transform is divided by the number of points, or both by its
   root. */
typedef enum { PENCIL_NORM_BACKWARD, PENCIL_NORM_ORTHO, PENCIL_NORM_FORWARD } pencil_norm;

typedef enum {
    PENCIL_BASIS_POINTS,
    PENCIL_BASIS_FOURIER,
    PENCIL_BASIS_HALVED, /* along x only: the Fourier modes 0 to n / 2 of n real points */
    PENCIL_BASIS_DCT1,   /* the cosine and sine transforms, numbered and scaled as in SciPy */
    PENCIL_BASIS_DCT2,
    PENCIL_BASIS_DCT3,
    PENCIL_BASIS_DCT4,
    PENCIL_BASIS_DST1,
    PENCIL_BASIS_DST2,
    PENCIL_BASIS_DST3,
    PENCIL_BASIS_DST4
} pencil_basis_kind;

/* What the index along an axis counts. All zeros are points. */
typedef struct {
    pencil_basis_kind kind;
    pencil_norm norm;    /* of the transform that made the modes */
    int64_t real_points; /* n, where they are halved */
} pencil_basis;

/* All that there is to know of a field, but for its values. */
typedef struct {
    pencil_grid_settings grid;
    pencil_field_settings settings;
    pencil_basis basis[3];
} pencil_description;

/* One rank's part of a field. */
typedef struct {
    int64_t start[3], count[3]; /* the global box that it owns */
    int64_t shape[3];           /* count + 2 halo + padding */
    int64_t stride[3];          /* in bytes */
    int order[3];               /* axes, fastest first */
    int64_t size;               /* the product of shape */
    int64_t pitch;              /* bytes from one row to the next */
    int64_t bytes;              /* of the whole buffer */
} pencil_info;

typedef enum {
    PENCIL_PATTERN_INDEX,  /* lane l of L holds (x + nx (y + ny z)) L + l; integers wrap */
    PENCIL_PATTERN_RANDOM, /* a function of the seed and that number; reals lie in [-1, 1) */
    PENCIL_PATTERN_CONSTANT
} pencil_pattern_kind;

typedef struct {
    pencil_pattern_kind kind;
    uint64_t seed;
    unsigned char value[PENCIL_MAX_ELEMENT_BYTES]; /* the constant, as one element */
} pencil_pattern;

typedef struct {
    int64_t count;    /* elements whose bits differ from the pattern's */
    int64_t first[3]; /* the one with the lowest x + nx (y + ny z) */
    int rank;         /* its owner */
    unsigned char expected[PENCIL_MAX_ELEMENT_BYTES], actual[PENCIL_MAX_ELEMENT_BYTES];
} pencil_mismatches;

typedef enum {
    PENCIL_SIDES_BOTH,
    PENCIL_SIDES_LOW,
    PENCIL_SIDES_HIGH,
    PENCIL_SIDES_NONE
} pencil_sides;

/* All zeros update both sides of every axis, without wrapping, by the grid's backend. */
typedef struct {
    bool periodic[3];
    pencil_sides sides[3];
    pencil_halo_backend backend; /* AUTO: the grid's */
    bool force_exchange;         /* use the transport even where a rank is its own neighbour */
} pencil_halo_options;

#define PENCIL_MAX_HALO_FIELDS 32

typedef struct {
    int64_t start[3], count[3]; /* in the source */
    int64_t out_start[3];
} pencil_copy_box;

#define PENCIL_NO_POINTS (-1)

/* Evenly spaced points, as NumPy's a[start::stride][:count]. All zeros take every point. */
typedef struct {
    int64_t start[3];
    int64_t stride[3]; /* 0: 1 */
    int64_t count[3];  /* the points taken, or PENCIL_NO_POINTS; 0: as many as fit */
} pencil_slice;

/* AUTO goes by the suffix: .npy; .h5, .hdf5, .hdf, .nc and .nc4; and otherwise raw. A file that is
   loaded and has HDF5's or NetCDF's signature is HDF5, which stands for both, whatever its suffix.
 */
typedef enum {
    PENCIL_FORMAT_AUTO,
    PENCIL_FORMAT_NPY,
    PENCIL_FORMAT_RAW,
    PENCIL_FORMAT_HDF5,
    PENCIL_FORMAT_FORTRAN /* sequential unformatted records */
} pencil_format;

/* Side by side; the same with 3-vectors four apart; or a whole array for each lane. */
typedef enum { PENCIL_LANES_PACKED, PENCIL_LANES_PADDED, PENCIL_LANES_PLANAR } pencil_lanes;

/* How an array lies in a file. All zeros are the defaults. */
typedef struct {
    pencil_format format;
    pencil_slice slice; /* of the file's array when loading, and of the field when saving */

    /* For .npy and HDF5: the axis of each index, and c for the lanes. By default "xyz", and for
       HDF5 what the file's dimensions say, or else "zyx". */
    char index_order[5];
    bool fortran_order; /* of a .npy file that is saved */

    /* For the others. */
    char order[4]; /* axes, fastest first; by default "xyz" */
    pencil_lanes lanes;

    bool big_endian; /* unless the file states its own */
} pencil_array_options;

/* A small dataset that is saved beside the fields. */
typedef struct {
    const char *name;
    pencil_scalar scalar;
    bool is_scalar; /* one value with no dimension; `count` is then not read */
    int64_t count;
    const void *values;
} pencil_extra;

/* Where a saved field's points lie, and at what time. Zero means that it is not known. */
typedef struct {
    const double *coordinates[3]; /* of the points that are saved, or of all */
    int64_t coordinate_counts[3];
    bool has_time;
    double time;
} pencil_placement;

#define PENCIL_ANY_TRAILER (-1)
#define PENCIL_MAX_TRAILER_VALUES 64
#define PENCIL_MAX_EXTRAS 256
#define PENCIL_MAX_SAVED_FIELDS 32

/* A file, and the array in it. Zero means the default in every member but `path`. */
typedef struct {
    const char *path;
    const char *root; /* unless NULL: a folder, absolute and without links, that nothing leaves */
    pencil_array_options array;
    const char *dataset;     /* HDF5; by default the file's only 3-D one, or the field's name */
    int64_t offset, trailer; /* the bytes before and after bare elements */

    /* Loading. */
    int64_t record;
    int64_t file_gdims[3]; /* the points of an array of bare elements; by default the field's */
    bool has_step;         /* a dataset with several steps in time needs one */
    int64_t step;          /* negative: from the end */
    bool as_stored;        /* neither unpack values, nor make the missing ones NaN */

    /* Saving. */
    bool overwrite;               /* even a file that is read-only, or would lose something else */
    bool xdmf;                    /* write NAME.xmf beside it */
    const double *coordinates[3]; /* for that and for HDF5, as in pencil_placement */
    int64_t coordinate_counts[3];
    const double *trailer_values; /* end a raw file, in the field's precision */
    int trailer_count;
    const pencil_extra *extras;
    int extra_count;
    bool has_time;
    double time;
    const pencil_placement *placements; /* unless NULL, each field's own; those above prevail */
} pencil_file;

/* What a load would give. */
typedef struct {
    int64_t gdims[3];
    pencil_dtype dtype;
    double *coordinates[3]; /* gdims[axis] positions, or NULL where the file has none */
    int64_t steps;          /* of the whole dataset; 0 if it has no dimension of time */
    bool has_time;
    double time;
} pencil_file_facts;

typedef struct {
    int64_t bytes;     /* of the points that were moved */
    int trailer_count; /* after a load: how many reals of the field's precision the trailer is */
    double trailer_values[PENCIL_MAX_TRAILER_VALUES];
    char warning[400]; /* empty, unless the outcome is probably not what was meant */
    char xdmf[1024];   /* after a save with `xdmf`: that file's path, with links followed */
} pencil_file_report;

typedef enum {
    PENCIL_SUM,
    PENCIL_PROD,
    PENCIL_MIN,
    PENCIL_MAX,
    PENCIL_ABSMAX,
    PENCIL_MEAN,
    PENCIL_NORM2
} pencil_reduce_op;

/* All zeros sum the whole field. */
typedef struct {
    pencil_reduce_op op;
    bool keep[3];  /* axes that are not reduced */
    bool per_rank; /* one element for each rank instead; no axis may be kept */
    bool skip_nan; /* as np.nansum, np.nanmean and their kin */
} pencil_reduction;

/* The latest operation that moved, reduced or transformed a field. */
typedef struct {
    char backend[24]; /* what moved the data, such as "direct" or "direct+nccl" */
    double ms; /* on the slowest rank, without set-up; on a stream, only the time to queue it */
    int slowest_rank; /* that the others waited for; in a repeated call, this one */
} pencil_report;

/* What lies beyond an edge of the domain, for the points a, b, c that follow it. */
typedef enum {
    PENCIL_BEYOND_UNSET,     /* reading there is refused */
    PENCIL_BEYOND_PERIODIC,  /* the other end */
    PENCIL_BEYOND_SYMMETRIC, /* c b a | a b c */
    PENCIL_BEYOND_REFLECT,   /*   c b | a b c */
    PENCIL_BEYOND_EDGE,      /* a a a | a b c */
    PENCIL_BEYOND_CONSTANT,  /* the value */
    PENCIL_BEYOND_WALL /* twice the value less the symmetric point: the value, half a cell out */
} pencil_beyond;

typedef struct {
    pencil_beyond kind;
    double value;
} pencil_rule;

/* By axis, the low edge and the high one. Corners are filled along x, then y, then z. */
typedef struct {
    pencil_rule rules[3][2];
} pencil_boundary;

typedef struct pencil_grid pencil_grid;
typedef struct pencil_field pencil_field;

/* A name in an expression: a field; or else an array along one axis; or else a number. */
typedef struct {
    const char *name;
    const pencil_field *field;
    const double *values; /* in host memory, and whole on every rank */
    int64_t count;
    int axis;
    double number;
    pencil_boundary boundary; /* for a field or an array that is read with offsets */
} pencil_variable;

typedef struct {
    const char *text;
    const pencil_variable *variables;
    int variable_count;
    const pencil_grid *grid; /* of the values; NULL: that of the first field of full size */
    const char *const *list; /* for a reduction: in place of `text`, up to 128, all in one pass */
    int list_count;
} pencil_expression;

/* All zeros are 64 even bins from the least to the greatest finite value. As in np.histogram, a bin
   includes its lower edge, and the last its upper one too. */
typedef struct {
    int64_t count;       /* 0: 64 */
    const double *edges; /* count + 1 rising ones, or NULL for even bins */
    bool has_range;
    double range[2]; /* of even bins */
} pencil_bins;

/* All zeros count every point once, into one histogram. */
typedef struct {
    const char *second;  /* another expression, for a joint histogram; or NULL */
    const char *weights; /* an expression, or NULL */
    pencil_bins bins[2]; /* of the first value, and of the second */
    bool keep[3];        /* axes with a histogram for each point */
    bool density;        /* scale each histogram so that its integral is 1 */
    const char *const
        *weight_list; /* in place of `weights`, up to 128, each with counts of its own */
    int weight_count;
} pencil_histogram_options;

/* The arrays are the caller's, in host memory, and any may be NULL. */
typedef struct {
    double *edges[2]; /* one more than there are bins */
    double *counts;  /* fastest first: the second value's bins, the first's, x, y, z, the weights */
    int64_t outside; /* points beyond the edges, over all histograms */
    int64_t nan;     /* points with a value that is NaN */
} pencil_histogram_result;

#define PENCIL_COMPLEX_INVERSE (-1)

/* All zeros transform forward along all axes. That halves x if the field is real. */
typedef struct {
    bool skip[3]; /* axes that are not transformed */
    bool inverse;
    pencil_norm norm;
    /* For an inverse along x: the points of the real result, or PENCIL_COMPLEX_INVERSE. With 0 the
       result is real if the field's modes are halved. */
    int64_t real_nx;
    /* FOURIER, or DCT1 to DST4. With 0 it is FOURIER, but an inverse undoes the field's kind. */
    pencil_basis_kind kinds[3];
} pencil_fft_options;

typedef enum {
    PENCIL_LAPLACIAN_SPECTRAL,
    PENCIL_LAPLACIAN_FD2 /* the seven-point stencil */
} pencil_laplacian;

/* A wall lies half a cell outside the last point. */
typedef enum {
    PENCIL_WALL_NONE,     /* the axis is periodic */
    PENCIL_WALL_NEUMANN,  /* the slope is zero there */
    PENCIL_WALL_DIRICHLET /* the value is */
} pencil_wall;

typedef struct {
    double lengths[3]; /* of the domain; 0: 2 pi */
    pencil_laplacian laplacian;
    pencil_wall walls[3][2]; /* by axis, the low end and the high one */
    /* NULL, or for one axis with walls the gdims + 1 rising positions of its cells' faces, in host
       memory. They override that axis's length, and make the Laplacian FD2. */
    const double *faces[3];
    double shift; /* s, at least 0: Laplacian(u) - s u = f. It may change from call to call. */
} pencil_poisson_options;

/* A diagonal of a matrix: `values`, one for each point of the axis in host memory, or if that is
   NULL the same number in every row. */
typedef struct {
    double number;
    const double *values;
} pencil_band;

#define PENCIL_MAX_BANDS 5

/* With 2m + 1 bands, the sum over j of bands[j][i] * u[i + j - m] is the right side at i. */
typedef struct {
    int axis;
    int band_count; /* 3 or 5 */
    pencil_band bands[PENCIL_MAX_BANDS];
    bool periodic; /* indices wrap; otherwise terms beyond the ends are left out */
} pencil_solve_options;

typedef struct {
    double lengths[3];  /* of the domain; 0: 2 pi */
    double shell_width; /* 0: 1 */
    bool skip[3];       /* axes that are averaged instead of transformed */
    bool keep[3];       /* axes that are neither: each of their points has a spectrum of its own */
} pencil_spectrum_options;

/* The modes whose wave vector's length, in shell widths, rounds to this shell's number. */
typedef struct {
    double energy; /* the sum of |FFT(u) / points|^2 / 2 over them, and over the lanes */
    double modes;  /* how many they are, with both members of each conjugate pair */
} pencil_shell;

typedef enum {
    PENCIL_RESAMPLE_LINEAR,
    PENCIL_RESAMPLE_SPECTRAL /* as scipy.signal.resample, along each axis */
} pencil_resample_method;

typedef struct {
    pencil_resample_method method;
    /* LINEAR: where each new point lies, as a fractional index of the old ones; in host memory.
       NULL keeps the cells' centres: from n points to m, point i lies at (i + 0.5) n / m - 0.5. */
    const double *positions[3];
    pencil_boundary boundary; /* for positions beyond the first or the last point */
} pencil_resample_options;

typedef enum {
    PENCIL_SAMPLE_LINEAR, /* integers become f64 */
    PENCIL_SAMPLE_NEAREST /* halves go to the higher index */
} pencil_sample_method;

/* Its arrays are in host memory, and whole on every rank. */
typedef struct {
    const double *points; /* x, y and z of each, unless a field holds them */
    int64_t count;
    /* Along an axis that has these, which rise or fall, one for each of the field's points, a
       position is in their terms. Along the others it is a fractional index. */
    const double *coordinates[3];
    pencil_sample_method method;
    pencil_boundary boundary; /* for positions beyond the first or the last point */
} pencil_sample_options;

typedef enum {
    PENCIL_WORKLOAD_TRANSPOSE,
    PENCIL_WORKLOAD_HALO,
    PENCIL_WORKLOAD_FFT /* from X pencils and back, on fields with `halo` and `halo_padding` */
} pencil_workload_kind;

#define PENCIL_CYCLE_STEPS 4 /* XY, YZ, ZY, YX */

typedef struct {
    double weight; /* in the cost; a step of weight 0 is not run */
    bool in_place;
    int64_t input_halo[3], input_padding[3], output_halo[3], output_padding[3];
} pencil_transpose_step;

/* What a benchmark times, on scratch fields. The backends are those of `grid`. */
typedef struct {
    pencil_workload_kind kind;
    pencil_grid_settings grid;
    pencil_dtype dtype;
    int warmup, trials;
    bool callers_memory; /* time wrapped fields, in memory like cudaMalloc's or malloc's */
    pencil_transpose_step transposes[PENCIL_CYCLE_STEPS];
    int halo_axis;
    int64_t halo[3], halo_padding[3];
    bool periodic[3];
} pencil_workload;

#define PENCIL_MAX_TRIALS 1000000

typedef struct {
    char name[8];
    double min_ms, median_ms, mean_ms, max_ms, std_ms;
    double gb_per_s; /* bytes read plus bytes written, over the median */
    double weight;
    int slowest_rank; /* that the others waited for */
} pencil_step_timing;

/* A timed workload. Times are wall clock on the slowest rank, from a barrier. */
typedef struct {
    pencil_workload workload; /* with the grid's settings resolved */
    char backend[24];         /* what moved the data, such as "direct" or "direct+nccl" */
    int step_count;
    pencil_step_timing steps[PENCIL_CYCLE_STEPS];
    double cycle_ms;      /* the sum of the steps' medians */
    double cost_ms;       /* the weighted sum of their means, which autotuning minimises */
    double copy_ms;       /* all ranks copying their pencil once; 0 without room for it */
    double copy_fraction; /* step_count * copy_ms / cycle_ms */
    bool verified;        /* every step's output was compared at every point */
    int ranks_per_device;
} pencil_case;

typedef struct {
    int warmup, trials;
} pencil_link_options;

#define PENCIL_MAX_LINKS_PER_RANK 18

/* How fast data reaches a rank from another. If `from` is `to`, how fast it copies its own. */
typedef struct {
    int from, to;
    char backend[12];      /* "direct", "nccl" or "mpi"; empty for a rank's own */
    double gb_per_s;       /* in its best trial */
    double usual_gb_per_s; /* in a typical trial of the links that are like it */
    double spread;         /* the trials' standard deviation over their mean */
    bool is_slow;          /* it is well below the usual */
} pencil_link;

typedef struct {
    /* `kind` chooses the process grid; the other kind's backend is then tuned on that grid.
       Non-zero pdims stay, and so does a backend that is not tuned. */
    pencil_workload workload;
    bool tune_transpose_backend, tune_halo_backend;
    bool skip_uneven;                     /* leave out grids whose pencils differ in size */
    uint32_t excluded_transpose_backends; /* bit n leaves out backend n */
    uint32_t excluded_halo_backends;      /* likewise */
    int min_pdims[2], max_pdims[2];       /* 0: no bound */
    double skip_threshold; /* drop a candidate if this times its first trial exceeds the best */
    double time_limit_s;   /* 0: none. One candidate is always finished. */
} pencil_tuning;

/* Callbacks during a long collective call. Each rank passes its own, or none; any may be NULL. */
typedef struct {
    void *user;
    bool (*on_progress)(void *user, int64_t done, int64_t total); /* false cancels on all ranks */
    void (*on_case)(void *user, const pencil_case *timed);
    void (*on_skip)(void *user, const pencil_workload *candidate, const char *reason);
    /* Before an on_skip whose cause may pass: a lack of memory, or a library that did not start. */
    void (*on_obstacle)(void *user);
} pencil_observer;

#ifdef __cplusplus
}
#endif
#endif
