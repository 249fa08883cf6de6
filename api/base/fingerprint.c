#include "fingerprint.h"

#include <string.h>

/* Both halves of the product, so that every bit of the word reaches every bit of the result. */
static uint64_t mixed(uint64_t so_far, uint64_t word) {
    __uint128_t product = (__uint128_t)(so_far ^ word ^ 0x243f6a8885a308d3U) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t fingerprint(uint64_t so_far, const void *data, size_t bytes) {
    const unsigned char *next = data;
    uint64_t word;
    for (so_far = mixed(so_far, 0) + bytes; bytes >= sizeof word; bytes -= sizeof word) {
        memcpy(&word, next, sizeof word);
        so_far = mixed(so_far, word);
        next += sizeof word;
    }
    for (word = 0; bytes > 0; bytes--)
        word = word << 8 | *next++;
    return mixed(so_far, word);
}
