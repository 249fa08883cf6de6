#include "header.h"

#include <inttypes.h>

Phrase phrase_shape(int dimensions, const int64_t shape[]) {
    Phrase phrase = {"("};
    for (int i = 0; i < dimensions; i++)
        phrase_append(&phrase, "%s%" PRId64, i == 0 ? "" : ", ", shape[i]);
    phrase_append(&phrase, dimensions == 1 ? ",)" : ")");
    return phrase;
}
