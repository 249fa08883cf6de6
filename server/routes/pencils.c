#include "routes/pencils.h"

#include "geometry/decomposition.h"
#include "geometry/layout.h"
#include "request/document.h"
#include "request/settings.h"

#include <inttypes.h>
#include <string.h>

#define TRIPLE_FORMAT "[%" PRId64 ",%" PRId64 ",%" PRId64 "]"
#define TRIPLE(values) (values)[0], (values)[1], (values)[2]

pencil_status print_before_pencils(FILE *out, json_t *members) {
    FREED char *object = document_finish(members);
    if (!object)
        return FAIL_ALLOCATION("the reply");
    fprintf(out, "%.*s,\"pencils\":[", (int)strlen(object) - 1, object);
    return PENCIL_OK;
}

int64_t print_pencil(FILE *out, const pencil_grid_settings *grid,
                     const pencil_field_settings *field, int rank, const Neighborhood *around) {
    pencil_info pencil = field_pencil(grid, field, rank);
    int below[3], above[3];
    for (int dim = 0; dim < 3; dim++) {
        bool periodic = around->periodic[dim];
        below[dim] = grid_neighbor(grid, rank, field->axis, dim, -around->shift, periodic);
        above[dim] = grid_neighbor(grid, rank, field->axis, dim, around->shift, periodic);
    }
    fprintf(out,
            "\"start\":" TRIPLE_FORMAT ",\"count\":" TRIPLE_FORMAT ",\"shape\":" TRIPLE_FORMAT
            ",\"order\":\"%s\",\"size\":%" PRId64 ",\"neighbors\":[[%d,%d],[%d,%d],[%d,%d]]",
            TRIPLE(pencil.start), TRIPLE(pencil.count), TRIPLE(pencil.shape),
            order_name(pencil.order).text, pencil.size, below[0], above[0], below[1], above[1],
            below[2], above[2]);
    return pencil.pitch;
}
