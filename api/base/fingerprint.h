#ifndef PENCIL_FINGERPRINT_H
#define PENCIL_FINGERPRINT_H

#include <stddef.h>
#include <stdint.h>

/* Continues a hash. */
uint64_t fingerprint(uint64_t so_far, const void *data, size_t bytes);

#endif
