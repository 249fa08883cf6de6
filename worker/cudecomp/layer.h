/* cuDecomp's interface as a thin layer over pencil.h, which is all of the engine that it sees. */
#ifndef PENCIL_CUDECOMP_LAYER_H
#define PENCIL_CUDECOMP_LAYER_H

#include "cudecomp.h"
#include "pencil.h"

struct cudecompGridDesc {
    pencil_grid *grid;
    cudecompGridDescConfig_t config;
    int64_t widest[3][3];      /* per pencil and axis, the most points of any rank */
    struct CallTally *tallies; /* for the performance report */
    struct cudecompGridDesc *next;
};

typedef enum { TRANSPOSES, HALOS } Traffic;

struct cudecompHandle {
    pencil_context *context;
    int rank, ranks;
    bool reports;
    uint32_t aliases[2]; /* by Traffic, a bit for each number that means DIRECT: see backends.c */
    struct cudecompGridDesc *descriptors;
    struct cudecompHandle *next;
};

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudecompResult_t checked = (call);                                                         \
        if (checked != CUDECOMP_RESULT_SUCCESS)                                                    \
            return checked;                                                                        \
    } while (0)

/* The interface has no call that gives a failure's message, so these print it. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
cudecompResult_t result_of(pencil_status status);
#define INVALID(...) (complain(__VA_ARGS__), CUDECOMP_RESULT_INVALID_USAGE)
#define NEED(pointer) CHECK((pointer) ? CUDECOMP_RESULT_SUCCESS : INVALID(#pointer " is NULL"))

/* For a collective call that this rank's own checks have refused: makes the other ranks' fail too.
 */
cudecompResult_t refuse_on_all(cudecompHandle_t handle, cudecompResult_t result);

/* They follow no pointer that is not known to be live. */
cudecompResult_t check_handle(cudecompHandle_t handle);
cudecompResult_t check_descriptor(cudecompHandle_t handle, cudecompGridDesc_t grid_desc);

/* Every bool of the caller's is read through this: nvfortran's and Intel's `.true.` is 0xFF, on
   which C's own operators go wrong. */
static inline bool is_true(const bool *flag) {
    return *(const volatile unsigned char *)flag != 0;
}

cudecompResult_t element_type(cudecompDataType_t dtype, pencil_dtype *type);
void widen_triple(const int32_t given[], int64_t wide[3]);
pencil_field_settings field_settings(pencil_dtype dtype, int axis, const int32_t halo[],
                                     const int32_t padding[]);

/* What PENCIL_BACKEND says: that every number means DIRECT, or none but its own. */
typedef enum { OVERRIDE_NONE, OVERRIDE_DIRECT, OVERRIDE_LITERAL } Override;

/* Local. The backends of a configuration, before tuning; and those that it has afterwards. */
cudecompResult_t read_backends(cudecompHandle_t handle, const cudecompGridDescConfig_t *config,
                               const cudecompGridDescAutotuneOptions_t *options,
                               pencil_grid_settings *settings, Override *override);
void write_backends(cudecompHandle_t handle, const pencil_grid_settings *settings,
                    const pencil_tuning *tuning, Override override,
                    cudecompGridDescConfig_t *config);

/* Local. What `options` asks to be tuned of `settings`; `tunes` is false if that is nothing. */
cudecompResult_t read_tuning(const cudecompGridDescAutotuneOptions_t *options, bool keeps_backends,
                             const pencil_grid_settings *settings, pencil_tuning *tuning,
                             bool *tunes);

/* The performance report. All are local, and do nothing unless the environment asks for it. Each
   call is noted right after it has succeeded; finishing prints the report and frees it. */
void start_reports(cudecompHandle_t handle);
void report_transpose(cudecompHandle_t handle, cudecompGridDesc_t grid_desc, int from_axis,
                      int to_axis, cudecompDataType_t dtype);
void report_halo_update(cudecompHandle_t handle, cudecompGridDesc_t grid_desc, int axis, int dim,
                        cudecompDataType_t dtype);
void finish_report(cudecompHandle_t handle, cudecompGridDesc_t grid_desc);

#endif
