#include "decomposition.h"
#include "dtype.h"
#include "operations/spectral/results.h"
#include "request/document.h"
#include "request/settings.h"

#include <inttypes.h>

static const char *const DIRECTION_NAMES[] = {"forward", "inverse", NULL};
static const char *const NORM_NAMES[] = {"backward", "ortho", "forward", NULL};

typedef struct {
    Name field, out;
    Fft fft;
    bool has_real_nx;
} FftArguments;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    FftArguments *request = arguments;
    Fft *fft = &request->fft;
    *fft = (Fft){.axes = {true, true, true}};
    int direction = 0;
    require_key(reader, "field", NAME, &request->field);
    if (!read_key(reader, "out", NAME, &request->out))
        request->out = request->field;
    read_key(reader, "direction", CHOICE(DIRECTION_NAMES), &direction);
    read_key(reader, "axes", AXES, fft->axes);
    read_key(reader, "norm", CHOICE(NORM_NAMES), &fft->norm);
    request->has_real_nx =
        read_key(reader, "real_nx", INTEGER(int64_t, 0, MAX_AXIS_POINTS), &fft->real_nx);
    TRY(reader_finish(reader));
    fft->is_inverse = direction;
    if (request->has_real_nx && !(fft->is_inverse && fft->axes[0]))
        return FAIL_PARAM("real_nx",
                          "real_nx is for an inverse with x among its axes; leave it out");
    return check_fft_library(cluster, "");
}

static pencil_status resolve(const FftArguments *request, const Field *field, Fft *fft) {
    pencil_dtype dtype = field->settings.dtype;
    TRY(check_fft_dtype("field", dtype));
    bool is_real = scalar_kind(dtype.scalar) != 'c';
    int64_t nx = field->grid.settings.gdims[0];
    *fft = request->fft;
    if (fft->real_nx > 0 && is_real)
        return FAIL_PARAM("real_nx", "real_nx is for a complex field, and \"%s\" is %s",
                          field->name.text, dtype_name(dtype).text);
    if (fft->real_nx > 0 && fft->real_nx / 2 + 1 != nx)
        return FAIL_PARAM("real_nx",
                          "real_nx is %" PRId64 ", and the field has %" PRId64
                          " points along x; give %" PRId64 " or %" PRId64,
                          fft->real_nx, nx, 2 * nx - 2, 2 * nx - 1);
    if (fft->axes[0] && !request->has_real_nx)
        fft->real_nx = fft->is_inverse ? field->real_nx : is_real ? nx : 0;
    return PENCIL_OK;
}

static pencil_status run_fft(Run *run, const void *arguments) {
    const FftArguments *request = arguments;
    Field field;
    Command command = {.kind = COMMAND_FFT};
    const Fft *fft = &command.fft;
    TRY(catalog_get(&run->dispatcher->fields, "field", request->field.text, &field));
    TRY(resolve(request, &field, &command.fft));
    const pencil_grid_settings *grid = &field.grid.settings;
    Field result = field;
    result.grid.settings = fft_result_grid(fft, grid);
    result.settings.dtype = fft_result_dtype(fft, field.settings.dtype);
    result.settings.axis = fft_result_axis(fft, grid, field.settings.axis);
    if (fft->axes[0])
        result.real_nx = fft->is_inverse ? 0 : fft->real_nx;
    CommandResult done = {0};
    TRY(produce_result(run->dispatcher, &field, &request->out, &result, &command, &done));
    double rate = done.ms > 0 ? 1e-6 * fft_flops(fft, grid->gdims) / done.ms : 0;
    run_report(run,
               json_pack("{ss ss ss ss ss so so}", "out", result.name.text, "grid",
                         result.grid.name.text, "dtype", dtype_name(result.settings.dtype).text,
                         "axis", AXIS_NAMES[result.settings.axis], "norm", NORM_NAMES[fft->norm],
                         "ms", measure_json(done.ms), "gflop_per_s", measure_json(rate)));
    if (fft->real_nx > 0)
        json_object_set_new(run->result, "real_nx", json_integer(fft->real_nx));
    return PENCIL_OK;
}

const Operation FFT = {
    .name = "fft", .argument_bytes = sizeof(FftArguments), .decode = decode, .run = run_fft};
