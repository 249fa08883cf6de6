/* Host kernels are specialised by inlining them with constant arguments. */
#ifndef PENCIL_INLINE_H
#define PENCIL_INLINE_H

#ifdef PENCIL_SANITIZED /* instrumenting every specialisation would take minutes to compile */
#define ALWAYS_INLINE static inline
#else
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#endif

#endif
