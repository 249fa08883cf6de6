/* Brings a copy into the one form from which both devices choose their kernels. */
#ifndef PENCIL_BOX_COPY_H
#define PENCIL_BOX_COPY_H

#include "device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The same elements by as few axes as possible. The first `axes` have a count above 1 and rising
   destination strides. The others have a count of 1 and strides of 0, except that a single element
   has the element's size as both strides of axis 0. */
typedef struct {
    BoxCopy box;
    int axes;
    int from_fastest; /* the axis with the smallest source stride: 0 where rows are kept */
} NormalCopy;

/* False if the box is empty. */
bool box_copy_normalize(const BoxCopy *box, int element_bytes, NormalCopy *normal);

/* The same for the cells of `to`, and as many of `from`. */
bool cells_normalize(const Cells *from, const Cells *to, NormalCopy *normal);

/* Axes by rising stride, with those of a single point last. */
void axes_by_stride(const int64_t count[3], const int64_t stride[3], int order[3]);

#ifdef __cplusplus
}
#endif
#endif
