#include "fingerprint.h"

uint64_t fingerprint(uint64_t so_far, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        so_far = (so_far + ((const unsigned char *)data)[i] + 1) * 0x9e3779b97f4a7c15U;
        so_far ^= so_far >> 32;
    }
    return so_far;
}
