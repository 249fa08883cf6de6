/* Converts row by row, with a loop specialised for each pair of scalars. */
#include "host/host.h"

#include "arithmetic/lane.h"
#include "host/rows.h"

typedef struct {
    pencil_dtype from, to;
} Conversion;

LANE_FUNCTION void convert_lanes(pencil_scalar from, pencil_scalar to, Row row, Conversion dtypes) {
    int64_t in = lane_bytes(from), out = lane_bytes(to);
    int lanes = dtypes.to.lanes, given = dtypes.from.lanes;
    if (given == lanes && row.from_stride == lanes * in && row.to_stride == lanes * out) {
        for (int64_t i = 0; i < row.count * lanes; i++)
            lane_store(to, row.to + i * out,
                       lane_convert(from, to, lane_load(from, row.from + i * in)));
        return;
    }
    for (int lane = 0; lane < lanes; lane++)
        for (int64_t i = 0; i < row.count; i++) {
            uint64_t bits =
                lane < given ? lane_load(from, row.from + i * row.from_stride + lane * in) : 0;
            lane_store(to, row.to + i * row.to_stride + lane * out, lane_convert(from, to, bits));
        }
}

LANE_FUNCTION void convert_row_from(pencil_scalar from, Row row, Conversion dtypes) {
    switch (dtypes.to.scalar) {
#define CASE(to)                                                                                   \
    case to:                                                                                       \
        convert_lanes(from, to, row, dtypes);                                                      \
        break;
        FOR_EACH_LANE_SCALAR(CASE)
#undef CASE
    default:
        break;
    }
}

static void convert_row(Row row, const void *conversion) {
    Conversion dtypes = *(const Conversion *)conversion;
    switch (dtypes.from.scalar) {
#define CASE(from)                                                                                 \
    case from:                                                                                     \
        convert_row_from(from, row, dtypes);                                                       \
        break;
        FOR_EACH_LANE_SCALAR(CASE)
#undef CASE
    default:
        break;
    }
}

pencil_status host_convert(UNUSED Device *device, UNUSED Stream stream, const Cells *from,
                           const Cells *to) {
    NormalCopy normal;
    if (cells_normalize(from, to, &normal))
        visit_rows(&normal, convert_row, &(Conversion){from->dtype, to->dtype});
    return PENCIL_OK;
}
