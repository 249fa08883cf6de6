/* Walks a copy one element after another, as rows along the destination's fastest axis. */
#ifndef PENCIL_HOST_ROWS_H
#define PENCIL_HOST_ROWS_H

#include "arithmetic/box_copy.h"
#include "arithmetic/inline.h"

typedef struct {
    const char *from;
    char *to;
    int64_t count, from_stride, to_stride;
} Row;

typedef void RowVisitor(Row row, const void *context);

/* Where the source runs along another axis the rows are cut short, so that its lines stay cached
   until they are used up. */
ALWAYS_INLINE void visit_rows(const NormalCopy *normal, RowVisitor *visit, const void *context) {
    const BoxCopy *box = &normal->box;
    const int64_t *from = box->from_stride, *to = box->to_stride;
    int inner = normal->from_fastest == 2 ? 2 : 1, outer = 3 - inner;
    int64_t longest = normal->from_fastest == 0 ? 1024 : 32;
    for (int64_t k = 0; k < box->count[outer]; k++)
        for (int64_t i = 0; i < box->count[0]; i += longest)
            for (int64_t j = 0; j < box->count[inner]; j++)
                visit((Row){box->from + i * from[0] + j * from[inner] + k * from[outer],
                            box->to + i * to[0] + j * to[inner] + k * to[outer],
                            min64(longest, box->count[0] - i), from[0], to[0]},
                      context);
}

#endif
