/* libpencil: pencil decompositions of 3-D grids over MPI ranks, on GPUs or CPUs.

   A collective function must be called by every rank of the context, in the same order and with
   the same settings. It then succeeds or fails on all of them, with the same pencil_last_error().
   Ranks that differ in the function, its fields or its options are refused before anything is
   written. Only a call without any handle, which cannot reach the others, fails on its own rank.
   Repeated calls promise less: see check_every_call below.
   The library never prints and never exits. A context and what belongs to it are for one thread at
   a time, which may be any that is allowed to call MPI. Every call leaves that thread's current GPU
   as it was, except a pencil_context_create() that is asked to choose one. Destroy fields, grids
   and plans before their context. */
#ifndef PENCIL_H
#define PENCIL_H

#include "pencil_types.h"

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pencil_context pencil_context;
typedef struct pencil_allreduce pencil_allreduce;

/* A cudaStream_t on which to order the work, or PENCIL_BLOCKING. A blocking call, like every call
   that takes no stream, needs the caller's own writes to be complete, and returns when the result
   is. On the CPU every call blocks. */
typedef void *pencil_stream;
#define PENCIL_BLOCKING ((pencil_stream)UINTPTR_MAX) /* NOLINT(performance-no-int-to-ptr) */

/* Contexts */

/* All zeros are the defaults. */
typedef struct {
    pencil_device device; /* AUTO: CUDA if every rank has a GPU */
    /* Otherwise the ranks of a node take its GPUs in turn, and each one's becomes current in the
     * calling thread. With this, AUTO means the CPU only if no rank sees a GPU. */
    bool use_current_gpu;
    int64_t memory_limit;      /* per rank; 0: the device's free memory, shared among its ranks */
    int64_t max_message_bytes; /* longer messages go in pieces; 0: 1 GiB */
    /* A transpose or halo update that differs from an earlier one only in its memory and margins is
       "repeated": it meets only the ranks with which it exchanges data. So is any other call that
       writes a field and sums nothing over the ranks, on the same created fields. If the ranks then
       differ, or one fails, some may learn of it only at a later call, and from then on every call
       fails. With this on any rank, or PENCIL_CHECK_CALLS=on, each call meets all ranks instead. */
    bool check_every_call;
} pencil_context_options;

typedef struct {
    int rank, ranks;
    int node_rank, node_ranks, nodes;
    int ranks_per_device; /* the most that share one */
    pencil_device device; /* CUDA or CPU */
    const char *device_name;
    const char *device_reason; /* why that device */
    const char *auto_reason;   /* what the `auto` backend uses, and why */
    bool cuda_aware_mpi;
    int64_t max_message_bytes;
    int64_t memory_limit;
    int64_t memory_used;   /* by fields and pencil_malloc() */
    int64_t memory_pooled; /* by spare buffers, workspaces and plans, which give way to fields */
    int64_t plan_hits, plan_misses;
} pencil_context_info;

/* How often the latest transpose or halo update copied an element, at most, on any rank; in a
   repeated call, on this rank and its neighbours. */
typedef struct {
    int count;          /* 1 or 2 when peers are read directly; 3 with messages */
    const char *reason; /* why not 1, or empty; it lives as long as the library */
} pencil_passes;

/* Local. "MAJOR.MINOR.PATCH". */
const char *pencil_version(void);

/* Collective over `comm`, which it duplicates. `options` may be NULL. */
pencil_status pencil_context_create(MPI_Comm comm, const pencil_context_options *options,
                                    pencil_context **context);

/* Collective, before MPI_Finalize. Frees what is left of pencil_malloc(). Accepts NULL. */
void pencil_context_destroy(pencil_context *context);

/* Local. The strings live as long as the context. */
pencil_status pencil_context_describe(const pencil_context *context, pencil_context_info *info);

/* Local. */
pencil_status pencil_last_report(const pencil_context *context, pencil_report *report);
pencil_status pencil_last_passes(const pencil_context *context, pencil_passes *passes);

/* Local. While enabled, a transpose or halo update on a stream waits for it before and after its
   work, so that pencil_last_report() has the time of that work. Calls that first run then are
   checked, as by check_every_call; in a repeated call the time is this rank's own. */
pencil_status pencil_time_streams(pencil_context *context, bool enabled);

/* Local. PENCIL_OK, or PENCIL_UNAVAILABLE with the reason. */
pencil_status pencil_check_transpose_backend(const pencil_context *context,
                                             pencil_transpose_backend backend);
pencil_status pencil_check_halo_backend(const pencil_context *context, pencil_halo_backend backend);

/* Collective. `waits_ms`, unless NULL, gets each rank's wait. */
pencil_status pencil_barrier(pencil_context *context, double *waits_ms);

/* Collective, in place of the call that the other ranks are making, which then fails with
   PENCIL_INVALID and this reason: for a rank that cannot go on and must not leave them waiting. It
   stands for a transpose, a halo update, pencil_malloc(), pencil_grid_create() or
   pencil_autotune(). In place of a repeated call it ends the context's use. */
pencil_status pencil_refuse(pencil_context *context, const char *reason);

/* Memory */

/* Collective; sizes may differ, and 0 gives NULL. Device memory that the node's other ranks can
   read, so that `direct` takes one pass over fields wrapped around any part of it. */
pencil_status pencil_malloc(pencil_context *context, int64_t bytes, void **data);

/* Collective, with the results of one pencil_malloc(). */
pencil_status pencil_free(pencil_context *context, void *data);

/* Local. Lets transposes and halo updates overwrite this device memory instead of allocating a
   workspace, until it is withdrawn with NULL. `direct` can use it only if peers can map it:
   see pencil_field_wrap(). Two pencils are enough. */
pencil_status pencil_offer_workspace(pencil_context *context, void *data, int64_t bytes);

/* Collective. Returns spare buffers and workspaces to the system, and has the peers unmap the
   caller's memory. A GPU keeps up to 16 blocks of 2 MiB of each kind of memory. */
pencil_status pencil_trim(pencil_context *context);

/* Grids */

/* Collective. */
pencil_status pencil_grid_create(pencil_context *context, const pencil_grid_settings *settings,
                                 pencil_grid **grid);

/* Local. Fields on the grid stay usable. Accepts NULL. */
void pencil_grid_destroy(pencil_grid *grid);

/* Local. The settings with every default filled in. */
pencil_status pencil_grid_describe(const pencil_grid *grid, pencil_grid_settings *settings);

/* Local. What `rank` would hold of such a field. */
pencil_status pencil_grid_pencil(const pencil_grid *grid, const pencil_field_settings *settings,
                                 int rank, pencil_info *info);

/* Local. The row and column of `rank` in the process grid. */
pencil_status pencil_grid_coords(const pencil_grid *grid, int rank, int coords[2]);

/* Local. Among the pencils of `axis`, the rank `shift` steps from this one along `dim`, or -1
   beyond an edge that is not periodic. */
pencil_status pencil_grid_neighbor(const pencil_grid *grid, int axis, int dim, int shift,
                                   bool periodic, int *neighbor);

/* Fields */

/* Collective. The field is all zero. */
pencil_status pencil_field_create(pencil_grid *grid, const pencil_field_settings *settings,
                                  pencil_field **field);

/* Collective. A field for a result, as a function such as pencil_fft_result() describes it. Its
   halos and padding are zero, and its owned cells undefined. */
pencil_status pencil_field_allocate(pencil_context *context, const pencil_description *description,
                                    pencil_field **field);

/* Local. A field in the caller's memory, laid out as pencil_grid_pencil() says and aligned to
   its scalar. With CUDA that is device, managed or pinned memory. An empty pencil may be NULL.
   Ranks may differ in their padding, and unless they update them in their halos.

   Peers map memory from cudaMalloc() when they first need to read it, and keep it mapped. Once the
   caller has freed it, it returns to the device when this rank next exchanges data with them, or
   at an allocation, pencil_free() or pencil_trim(). Other memory, unless from pencil_malloc(),
   takes two passes. */
pencil_status pencil_field_wrap(pencil_grid *grid, const pencil_field_settings *settings,
                                void *data, pencil_field **field);

/* Collective. A copy of a created field. It takes no memory until the library writes to either;
   until then do not write through their pointers. */
pencil_status pencil_field_snapshot(const pencil_field *field, pencil_field **snapshot);

/* Collective, but local for a wrapped field. Accepts NULL. */
void pencil_field_destroy(pencil_field *field);

/* Local. This rank's buffer, from its first halo cell; any result may be NULL. The pointer of a
   created field changes in pencil_transpose_as(), and at the first write after a snapshot. */
pencil_status pencil_field_describe(const pencil_field *field, pencil_field_settings *settings,
                                    pencil_info *info, void **data);

/* Local. A new field holds points; a result takes its basis from the operation's inputs. */
pencil_status pencil_field_description(const pencil_field *field, pencil_description *description);

/* Local, and the same on all ranks. Says what the caller has put in a field, such as modes. */
pencil_status pencil_field_set_basis(pencil_field *field, const pencil_basis basis[3]);

/* Collective. Writes the owned cells. */
pencil_status pencil_fill(pencil_field *field, const pencil_pattern *pattern);

/* Collective. Compares the owned cells; mismatches are a result, not a failure. */
pencil_status pencil_verify(const pencil_field *field, const pencil_pattern *pattern,
                            pencil_mismatches *mismatches);

/* Moving data. A backend of AUTO means the grid's. A transpose or halo update that has run once on
   a stream, and sends no messages, can be captured in a CUDA graph: see docs/library.md. */

/* Collective. From any axis to any axis, between fields of one grid and type. The halos and
   padding of `to` are left alone. Wrapped fields may overlap, which makes it in place. */
pencil_status pencil_transpose(const pencil_field *from, pencil_field *to,
                               pencil_transpose_backend backend, pencil_stream stream);

/* Collective. `to`, a created field that may be `from` itself, takes the result and `settings`,
   with zeros in its halos and padding. In place this needs a second pencil, and no second pass. */
pencil_status pencil_transpose_as(const pencil_field *from, pencil_field *to,
                                  const pencil_field_settings *settings,
                                  pencil_transpose_backend backend);

/* Collective. Fills halos, edges and corners as if x, then y, then z were updated. `options` may
   be NULL. */
pencil_status pencil_update_halos(pencil_field *field, const pencil_halo_options *options,
                                  pencil_stream stream);

/* Collective. The same for up to PENCIL_MAX_HALO_FIELDS fields of one grid and the same settings.
   Eight at a time share their fences, their messages and their kernel. */
pencil_status pencil_update_halos_many(pencil_field *const fields[], int count,
                                       const pencil_halo_options *options, pencil_stream stream);

/* Collective. Copies a box between any two fields of the context, or within one; NULL is all of
   `from`. Reals round to nearest and integers wrap. A real becomes an integer by truncation,
   saturating, and NaN becomes 0. */
pencil_status pencil_copy(const pencil_field *from, pencil_field *to, const pencil_copy_box *box,
                          pencil_stream stream);

/* Collective. The same for a slice of `from`, whose points lie side by side in `to` from
   `out_start` on. Either may be NULL, which is all zeros. */
pencil_status pencil_copy_slice(const pencil_field *from, pencil_field *to,
                                const pencil_slice *slice, const int64_t out_start[3],
                                pencil_stream stream);

/* Files. Every rank must see the same ones. `observer` and `report` may be NULL. */

/* Local. The points and type of a field that a .npy file or an HDF5 dataset would fill. */
pencil_status pencil_file_describe(const pencil_file *file, int64_t gdims[3], pencil_dtype *dtype);

/* Local. The same with the coordinates and time, which a library's field does not hold. To count a
   series' steps, ask for step 0. The facts are to be freed unless it fails. */
pencil_status pencil_file_inspect(const pencil_file *file, pencil_file_facts *facts);
void pencil_file_facts_free(pencil_file_facts *facts);

/* Collective. Fills the owned cells. If reading fails or is cancelled midway, they are undefined.
 */
pencil_status pencil_load(pencil_field *field, const pencil_file *file,
                          const pencil_observer *observer, pencil_file_report *report);

/* Collective. The old file stays whole until the new one is, and without `overwrite` loses nothing
   but the older values. Only HDF5 holds several fields; `names` are their datasets, and by default
   the only one is called "field". */
pencil_status pencil_save(const pencil_field *field, const pencil_file *file,
                          const pencil_observer *observer, pencil_file_report *report);
pencil_status pencil_save_many(const pencil_field *const fields[], const char *const names[],
                               int count, const pencil_file *file, const pencil_observer *observer,
                               pencil_file_report *report);

/* Reductions */

/* Collective. Reduces the owned cells lane by lane; every rank gets the same bits in `values`, host
   memory that may be NULL. They run over the kept axes, x fastest, or over the ranks. Each lane is
   a double for real types, means and norms; otherwise an int64_t, or a uint64_t for unsigned types
   and absmax. NaN propagates. */
pencil_status pencil_reduce(const pencil_field *field, const pencil_reduction *reduction,
                            void *values);

/* Collective. The same values into `to`, of that type, on a grid with one point on reduced axes. */
pencil_status pencil_reduce_into(const pencil_field *field, const pencil_reduction *reduction,
                                 pencil_field *to);

/* Collective. A reusable sum, product, minimum or maximum of `count` elements over all ranks, lane
   by lane, for scalars of 32 or 64 bits. It uses NCCL where each rank has a GPU; and MPI otherwise,
   and for the minimum and maximum of reals. */
pencil_status pencil_allreduce_create(pencil_context *context, pencil_dtype dtype,
                                      pencil_reduce_op op, int64_t count, pencil_allreduce **plan);

/* Collective. In place on device memory. Every rank gets the same bits, and NaN propagates. */
pencil_status pencil_allreduce_run(pencil_allreduce *plan, void *data, pencil_stream stream);

/* Local. Accepts NULL. */
void pencil_allreduce_destroy(pencil_allreduce *plan);

/* Local. A committed datatype for one element, which the caller frees. With `padded`, vectors of
   three lanes lie four apart. MPI has no f16, which is described as uint16_t. */
pencil_status pencil_mpi_datatype(pencil_dtype dtype, bool padded, MPI_Datatype *datatype);

/* Expressions, in NumPy's notation; docs/expressions.md describes it. A GPU compiles each with
   NVRTC at its first use. The message of a mistake begins with its line and column. */

/* Local. A field for the values, laid out like the first of full size that is named. */
pencil_status pencil_compute_result(const pencil_context *context,
                                    const pencil_expression *expression,
                                    pencil_description *result);

/* Collective. Writes the owned cells of `to`, converting as pencil_copy() does. `to` may be one of
   the inputs, or overlap them, and takes the place of the expression's grid. */
pencil_status pencil_compute(const pencil_expression *expression, pencil_field *to,
                             pencil_stream stream);

/* Collective. The same for a slice of the expression's points alone, whose size `to` has. */
pencil_status pencil_compute_slice(const pencil_expression *expression, const pencil_slice *slice,
                                   pencil_field *to, pencil_stream stream);

/* Collective. As pencil_reduce() and pencil_reduce_into() of a field of the values, which is never
   stored. The results of a list follow each other in `values`, and in `to` run along the first axis
   that is free. If any is complex, all are. */
pencil_status pencil_reduce_expression(pencil_context *context, const pencil_expression *expression,
                                       const pencil_reduction *reduction, void *values);
pencil_status pencil_reduce_expression_into(const pencil_expression *expression,
                                            const pencil_reduction *reduction, pencil_field *to);

/* Collective. Counts real values; every rank gets the same bits. `options` may be NULL. */
pencil_status pencil_histogram(pencil_context *context, const pencil_expression *expression,
                               const pencil_histogram_options *options,
                               pencil_histogram_result *result);

/* Transforms of f32, f64, c64 and c128. `options` may be NULL. `to` must have
   the result's points and type, on any grid and in any pencils; it may be `from`, or overlap it.
   Its halos and padding are left alone. */

/* Local. The result, in the layout that needs no further transpose. */
pencil_status pencil_fft_result(const pencil_field *from, const pencil_fft_options *options,
                                pencil_description *result);

/* Collective. Equals NumPy's fftn, ifftn, rfftn or irfftn, with x as the halved axis, and
   along an axis of another kind SciPy's dct, idct, dst or idst. */
pencil_status pencil_fft(const pencil_field *from, pencil_field *to,
                         const pencil_fft_options *options, pencil_stream stream);

/* Collective. Solves Laplacian(to) - shift to = from - mean; `to` has the points, type and basis of
   `from`. With a Dirichlet wall or a shift `mean` is 0. Otherwise it is the mean of `from` by
   volume, and that of `to` is 0. `mean`, real and imaginary, may be NULL. */
pencil_status pencil_poisson(const pencil_field *from, pencil_field *to,
                             const pencil_poisson_options *options, double mean[2]);

/* Collective. The same on a stream, which it waits for only to give the mean. So `mean` must be
   NULL on all ranks or on none. */
pencil_status pencil_poisson_on_stream(const pencil_field *from, pencil_field *to,
                                       const pencil_poisson_options *options, double mean[2],
                                       pencil_stream stream);

/* Collective. Solves a banded system along every line of an axis, for each lane; `to` has the type
   of `from`, which may also be a vector. It needs no FFT library. The factors are kept for later
   calls with the same bands. A singular system is PENCIL_INVALID. */
pencil_status pencil_solve(const pencil_field *from, pencil_field *to,
                           const pencil_solve_options *options, pencil_stream stream);

/* Collective. The same, for the right side that pencil_compute() would write to `to`. */
pencil_status pencil_solve_expression(const pencil_expression *expression, pencil_field *to,
                                      const pencil_solve_options *options, pencil_stream stream);

/* Local. The number of shells in each of the field's spectra. */
pencil_status pencil_spectrum_shells(const pencil_field *field,
                                     const pencil_spectrum_options *options, int64_t *count);

/* Collective. Also takes vectors of f32 and f64. Axes that hold modes already are not transformed
   again. `shells`, in host memory, may be NULL. It gets one spectrum after the other, for the
   points of the kept axes with x fastest. The same input gives the same bits. */
pencil_status pencil_spectrum(const pencil_field *field, const pencil_spectrum_options *options,
                              pencil_shell *shells);

/* Collective. Interpolates `from` onto the points of `to`, which has its type and any size. The
   linear method also takes vectors of f32 and f64, and needs no FFT library. */
pencil_status pencil_resample(const pencil_field *from, pencil_field *to,
                              const pencil_resample_options *options);

/* Samples. The positions are those of `options`; or else of `points`, a real field of three lanes
   on any grid, and then `options` may be NULL. Every rank holds all positions and values for a
   while. */

/* Local. A field for the values: with the points of `points`, or else `count` along x. */
pencil_status pencil_sample_result(const pencil_field *from, const pencil_field *points,
                                   const pencil_sample_options *options,
                                   pencil_description *result);

/* Collective. Every rank gets the same elements of that type, x fastest, in `values`, which is host
   memory; and `to` gets them too. Either may be NULL. */
pencil_status pencil_sample(const pencil_field *from, const pencil_field *points,
                            const pencil_sample_options *options, void *values, pencil_field *to);

/* Timing */

/* Local. f64, 3 warm-up rounds, 10 trials, and all four transposes weighted 1. */
pencil_workload pencil_default_workload(void);

/* Collective. Times and verifies a workload on scratch fields. `observer` may be NULL. */
pencil_status pencil_benchmark(pencil_context *context, const pencil_workload *workload,
                               const pencil_observer *observer, pencil_case *timed);

/* Collective. Times and verifies the links that `auto` uses. `links` needs room for
 * PENCIL_MAX_LINKS_PER_RANK times the ranks. It, `count` and `observer` may be NULL. */
pencil_status pencil_measure_links(pencil_context *context, const pencil_link_options *options,
                                   const pencil_observer *observer, pencil_link *links, int *count);

/* Collective. Tries process grids and backends; all ranks get the same `best`. A candidate that
 * does not fit in memory, or whose library cannot start, is skipped. `observer` may be NULL. */
pencil_status pencil_autotune(pencil_context *context, const pencil_tuning *tuning,
                              const pencil_observer *observer, pencil_grid_settings *best);

#ifdef __cplusplus
}
#endif
#endif
