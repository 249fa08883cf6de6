/* One interface to a device: memory that other processes can map, streams, and the kernels.
   The host and CUDA each fill in one table. Work is queued on a stream and complete after
   `synchronize`; the host does it before the call returns. Nothing that takes a stream allocates,
   and an empty box launches nothing. Failures are recorded as in failure.h. */
#ifndef PENCIL_DEVICE_H
#define PENCIL_DEVICE_H

#include "flags.h"
#include "geometry/box.h"
#include "pencil_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void *Stream; /* a cudaStream_t; NULL on the host */
typedef void *Event;  /* a cudaEvent_t; NULL on the host */

/* Plain bytes that let another process on this node map an allocation or wait for an event. */
typedef struct {
    unsigned char bytes[64];
} ShareHandle;

typedef enum {
    ALLOCATE_DEVICE, /* can be shared; its pages are present, so running out shows here */
    ALLOCATE_SPARSE, /* the same, but on the host a page takes memory only once it is touched */
    ALLOCATE_PINNED  /* host memory that kernels can address; with CUDA it cannot be shared */
} AllocationKind;

/* Aligned to at least 256 bytes, with undefined contents. All zeros is "nothing allocated". */
typedef struct {
    char *data;
    int64_t bytes;
    AllocationKind kind;
    int descriptor; /* private to the device */
} Allocation;

typedef enum {
    ORIGIN_HOST,
    ORIGIN_MANAGED,
    ORIGIN_UNSHAREABLE, /* such as cudaMallocAsync's and cuMemMap's */
    ORIGIN_SHAREABLE
} Origin;

/* Where a pointer that the caller allocated comes from. */
typedef struct {
    Origin origin;
    Allocation allocation; /* if shareable: the whole of it, for `share` and never for `release` */
    uint64_t serial;       /* no other allocation of this process has had it or will */
} Provenance;

/* Moves count[0] x count[1] x count[2] elements. Strides are in bytes, not negative, in any order,
   and need not be multiples of the element's size. Pointers and strides are only known to be
   multiples of the scalar's size. The source may be a peer's mapping or pinned memory. */
typedef struct {
    const char *from;
    char *to;
    int64_t count[3], from_stride[3], to_stride[3];
    bool is_remote; /* the source lies behind a link, like NVLink or PCIe; matters only for speed */
    bool is_one_of_many; /* further calls write so much more that caches are of no use; likewise */
} BoxCopy;

/* A meeting, copies as by `copy_boxes`, and another meeting. */
typedef struct {
    Meeting meetings[2];
    const BoxCopy *boxes;
    int count, element_bytes;
} Exchange;

/* The cells of a box in memory. `data` addresses the cell at box.start. */
typedef struct {
    char *data;
    Box box;
    int64_t stride[3];
    pencil_dtype dtype; /* never complex: see dtype_as_lanes() */
} Cells;

/* A pattern over a grid of `gdims`. Cells beyond the grid take the value of their periodic image.
 */
typedef struct {
    pencil_pattern pattern;
    int64_t gdims[3];
} GridPattern;

typedef struct {
    int64_t count;
    int64_t first; /* the lowest x + nx (y + ny z) among them; INT64_MAX if there is none */
} MismatchTally;

/* A field's values at scattered points. Each is a weighted sum of up to eight of the field's, its
   taps. A rank adds up the taps that it owns, so the sum over all ranks is the value. */
typedef struct {
    Cells field; /* the owned ones */
    int64_t gdims[3];
    bool is_complex, is_nearest;
    pencil_boundary boundary;
    const double *coordinates[3]; /* NULL along an axis where positions are indices */
    Cells positions;              /* of three lanes, from 0,0,0 on */
    pencil_scalar total;          /* f64; or i64 or u64, for the nearest of integers */
    uint64_t *totals;             /* the lanes of each position in turn, x fastest */
    /* Is raised to SAMPLE_FAULTS * (positions that follow + 1) + the fault, for each that has one.
       A fault is 2 * axis + side for an edge without a rule, or SAMPLE_NOWHERE. */
    uint64_t *fault;
} SampleTask;

enum { SAMPLE_NOWHERE = 6, SAMPLE_FAULTS };

/* A smaller norm may be made of squares that have lost digits. */
#define SMALLEST_SOUND_NORM 0x1p-450

typedef struct Device Device;
typedef struct FourierOps FourierOps;       /* see fourier.h */
typedef struct ExpressionOps ExpressionOps; /* see expression.h */

typedef struct {
    void (*close)(Device *device);

    /* A GPU works only for a thread in which it is current. `enter` makes it so, and returns what
       `leave` needs to put the thread back as it was, even after `close`. NULL on the host. */
    void *(*enter)(Device *device);
    void (*leave)(void *previous);

    pencil_status (*free_bytes)(Device *device, int64_t *bytes); /* on the host, cgroup-aware */

    pencil_status (*allocate)(Device *device, AllocationKind kind, int64_t bytes, Allocation *out);
    void (*release)(Device *device, Allocation *allocation); /* after every peer has unmapped it */
    pencil_status (*share)(Device *device, const Allocation *allocation, ShareHandle *handle);
    /* A GPU answers PENCIL_UNAVAILABLE if this process still maps what its peer once had there. */
    pencil_status (*map)(Device *device, const ShareHandle *handle, int64_t bytes, char **data);
    void (*unmap)(Device *device, char *data, int64_t bytes);
    Provenance (*trace)(Device *device, const void *data); /* accepts any address */

    pencil_status (*create_stream)(Device *device, Stream *stream); /* not tied to stream 0 */
    void (*destroy_stream)(Device *device, Stream stream);
    pencil_status (*synchronize)(Device *device, Stream stream);
    pencil_status (*is_idle)(Device *device, Stream stream, bool *idle);
    /* Makes waiting for a caller's stream cover all that work on it would wait for. */
    pencil_status (*adopt_stream)(Device *device, Stream stream);

    /* Whether a caller's stream is being captured in a graph. NULL on the host, as are the next
     * two. */
    pencil_status (*is_capturing)(Device *device, Stream stream, bool *capturing);
    pencil_status (*meet)(Device *device, Stream stream, const Meeting *meeting);
    /* Quicker than its three parts, when it comes often. The stream is not being captured. */
    pencil_status (*exchange)(Device *device, Stream stream, const Exchange *exchange);

    /* With a `handle`, the event can be opened by another process. */
    pencil_status (*create_event)(Device *device, Event *event, ShareHandle *handle);
    pencil_status (*open_event)(Device *device, const ShareHandle *handle, Event *event);
    void (*destroy_event)(Device *device, Event event);
    pencil_status (*record_event)(Device *device, Stream stream, Event event);
    pencil_status (*await_event)(Device *device, Stream stream, Event event);

    /* cudaMemcpyAsync or memcpy, between any two memories: the yardstick of benchmarks. */
    pencil_status (*copy_bytes)(Device *device, Stream stream, void *to, const void *from,
                                int64_t bytes);
    pencil_status (*set_bytes)(Device *device, Stream stream, void *to, int value, int64_t bytes);

    /* All boxes in one launch. No box writes what another reads or writes, and no byte outside
       the destination's elements is written. */
    pencil_status (*copy_boxes)(Device *device, Stream stream, const BoxCopy *boxes, int count,
                                int element_bytes);

    /* Converts lane by lane, between boxes of equal counts. Reals round to nearest even; integers
       wrap; a real becomes an integer by truncation, saturating, and NaN becomes 0. Lanes that
       `from` lacks become zero, which makes a real number complex. */
    pencil_status (*convert)(Device *device, Stream stream, const Cells *from, const Cells *to);

    pencil_status (*fill)(Device *device, Stream stream, const Cells *cells,
                          const GridPattern *pattern);

    /* Compares bits, and waits for the stream. */
    pencil_status (*verify)(Device *device, Stream stream, const Cells *cells,
                            const GridPattern *pattern, MismatchTally *tally);

    /* Reduces `cells` lane by lane along the axes not kept, and overwrites `totals`: device memory
       of dtype_reduced(), with the same counts on the kept axes and 1 on the others. Means and
       norms stay a sum and a sum of squares. NaN propagates, an empty reduction gives the identity
       (0, 1, or the type's extreme, infinite for reals), and the same input gives the same bits.
       In a norm of f64, each value is multiplied by `scale` before it is squared. */
    pencil_status (*reduce)(Device *device, Stream stream, const Cells *cells, pencil_reduce_op op,
                            double scale, const bool keep[3], const Cells *totals);

    /* All its memory is the device's. */
    pencil_status (*sample)(Device *device, Stream stream, const SampleTask *task);

    /* Turns sums of `terms` terms into means, or with PENCIL_NORM2 sums of squares into norms.
       `is_extreme`, in pinned memory that no queued work uses, comes to say whether any norm is
       infinite or below SMALLEST_SOUND_NORM. NULL on the host, whose totals callers can reach. */
    pencil_status (*finish_totals)(Device *device, Stream stream, double *totals, int64_t count,
                                   pencil_reduce_op op, int64_t terms, bool *is_extreme);
} DeviceOps;

struct Device {
    const DeviceOps *ops;
    const FourierOps *fourier;
    int64_t fft_plan_bytes; /* that plans and tables hold */
    const ExpressionOps *expressions;
    int64_t block_bytes; /* that a GPU allocates at least; 0 on the host */
    bool is_cuda;
    char name[96];     /* "NVIDIA H200", or the processor and the SIMD level in use */
    char identity[40]; /* equal in the processes of a node that share this device */
    char version[48];  /* CUDA's runtime and driver; empty on the host */
};

pencil_status host_device_open(Device **device);

/* PENCIL_UNAVAILABLE, with the reason, where there is no usable GPU or CUDA was not built. */
pencil_status cuda_device_count(int *count);

/* Makes the GPU current in the calling thread. An ordinal of -1 takes the current one, in
   the CUDA context that is current. */
pencil_status cuda_device_open(int ordinal, Device **device);

/* The element that `pattern` puts at a point, computed on the host. `dtype` is not complex. */
void pattern_element(const GridPattern *pattern, pencil_dtype dtype, const int64_t point[3],
                     unsigned char *element);

#ifdef __cplusplus
}
#endif
#endif
