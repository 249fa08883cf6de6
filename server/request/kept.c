#include "request/kept.h"

#include <stdalign.h>
#include <stddef.h>
#include <string.h>

struct Kept {
    Kept *next;
    alignas(max_align_t) char bytes[];
};

pencil_status keep_zeros(Kept **kept, size_t bytes, void *pointer) {
    Kept *block = calloc(1, sizeof *block + bytes);
    if (!block)
        return FAIL_ALLOCATION("the request");
    block->next = *kept;
    *kept = block;
    memcpy(pointer, &(void *){block->bytes}, sizeof(void *));
    return PENCIL_OK;
}

pencil_status keep_numbers(Kept **kept, const json_t *list, void *pointer) {
    double *numbers = NULL;
    size_t count = list_length(list);
    if (count > 0)
        TRY(keep_zeros(kept, count * sizeof *numbers, &numbers));
    for (size_t i = 0; i < count; i++)
        numbers[i] = number_value(list_item(list, i));
    memcpy(pointer, &numbers, sizeof numbers);
    return PENCIL_OK;
}

void kept_free(Kept **kept) {
    for (Kept *next; *kept; *kept = next) {
        next = (*kept)->next;
        free(*kept);
    }
}
