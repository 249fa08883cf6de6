#include "box_copy.h"

#include "elements/dtype.h"

#include <string.h>

void axes_by_stride(const int64_t count[3], const int64_t stride[3], int order[3]) {
    int64_t key[3];
    for (int axis = 0; axis < 3; axis++) {
        key[axis] = count[axis] > 1 ? stride[axis] : INT64_MAX;
        int place = axis;
        for (; place > 0 && key[order[place - 1]] > key[axis]; place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
}

static bool continues(const BoxCopy *head, int last, const BoxCopy *box, int axis) {
    return box->from_stride[axis] == head->count[last] * head->from_stride[last] &&
           box->to_stride[axis] == head->count[last] * head->to_stride[last];
}

bool box_copy_normalize(const BoxCopy *box, int element_bytes, NormalCopy *normal) {
    if (volume(box->count) == 0)
        return false;
    BoxCopy merged = {box->from,       box->to,        {1, 1, 1},          {element_bytes},
                      {element_bytes}, box->is_remote, box->is_one_of_many};
    int order[3], axes = 0;
    axes_by_stride(box->count, box->to_stride, order);
    for (int i = 0; i < 3 && box->count[order[i]] > 1; i++) {
        int axis = order[i];
        if (axes > 0 && continues(&merged, axes - 1, box, axis)) {
            merged.count[axes - 1] *= box->count[axis];
            continue;
        }
        merged.count[axes] = box->count[axis];
        merged.from_stride[axes] = box->from_stride[axis];
        merged.to_stride[axes++] = box->to_stride[axis];
    }
    axes_by_stride(merged.count, merged.from_stride, order);
    *normal = (NormalCopy){.box = merged, .axes = axes, .from_fastest = order[0]};
    return true;
}

bool cells_normalize(const Cells *from, const Cells *to, NormalCopy *normal) {
    BoxCopy box = {.from = from->data, .to = to->data};
    memcpy(box.count, to->box.count, sizeof box.count);
    memcpy(box.from_stride, from->stride, sizeof box.from_stride);
    memcpy(box.to_stride, to->stride, sizeof box.to_stride);
    return box_copy_normalize(&box, dtype_bytes(to->dtype), normal);
}
