/* Cython's error paths make small functions look too large to inline. */
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))
#endif
