/* The entries of the host's DeviceOps that have files of their own. */
#ifndef PENCIL_HOST_H
#define PENCIL_HOST_H

#include "fourier.h"

typedef enum { SIMD_PORTABLE, SIMD_AVX2, SIMD_AVX512 } SimdLevel;

typedef struct {
    Device device;
    SimdLevel simd;
    int64_t streaming_bytes;             /* a call that writes this much writes past the caches */
    struct Transposition *transposition; /* too large for the stack of a caller's thread */
} HostDevice;

/* The processor's, or less if PENCIL_SIMD says so. */
pencil_status host_choose_simd(SimdLevel *simd);

/* What this process may still take, reading /proc and /sys under `root`: "" but in tests. */
pencil_status memory_available(const char *root, int64_t *bytes);

pencil_status host_allocate(Device *device, AllocationKind kind, int64_t bytes, Allocation *out);
void host_release(Device *device, Allocation *allocation);
pencil_status host_share(Device *device, const Allocation *allocation, ShareHandle *handle);
pencil_status host_map(Device *device, const ShareHandle *handle, int64_t bytes, char **data);
void host_unmap(Device *device, char *data, int64_t bytes);

pencil_status host_copy_boxes(Device *device, Stream stream, const BoxCopy *boxes, int count,
                              int element_bytes);
pencil_status host_convert(Device *device, Stream stream, const Cells *from, const Cells *to);
pencil_status host_fill(Device *device, Stream stream, const Cells *cells,
                        const GridPattern *pattern);
pencil_status host_verify(Device *device, Stream stream, const Cells *cells,
                          const GridPattern *pattern, MismatchTally *tally);
pencil_status host_reduce(Device *device, Stream stream, const Cells *cells, pencil_reduce_op op,
                          double scale, const bool keep[3], const Cells *totals);

pencil_status host_interpolate(Stream stream, const Interpolation *task);
pencil_status host_add_product(Stream stream, const Product *task);

extern const FourierOps HOST_FOURIER;
extern const ExpressionOps HOST_EXPRESSIONS;

/* For the parameters that the table gives and the host has no use for. */
#define UNUSED __attribute__((unused))

#endif
