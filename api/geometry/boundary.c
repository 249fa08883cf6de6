#include "boundary.h"

#include "base/failure.h"
#include "base/names.h"

pencil_status boundary_check(const pencil_boundary *boundary) {
    for (int dim = 0; dim < 3; dim++)
        for (int side = 0; side < 2; side++)
            if ((unsigned)boundary->rules[dim][side].kind > PENCIL_BEYOND_WALL)
                return FAIL_PARAM("boundary", "the boundary has an unknown rule along %s",
                                  AXIS_NAMES[dim]);
    return PENCIL_OK;
}
