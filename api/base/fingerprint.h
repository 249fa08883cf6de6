#ifndef PENCIL_FINGERPRINT_H
#define PENCIL_FINGERPRINT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Continues a hash. */
uint64_t fingerprint(uint64_t so_far, const void *data, size_t bytes);

/* Of an array, or of a struct without padding. */
#define FINGERPRINT(so_far, object) fingerprint(so_far, &(object), sizeof(object))

#ifdef __cplusplus
}
#endif
#endif
