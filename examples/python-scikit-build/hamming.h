/* The module's C interface, which ctypes can call too. */
#ifndef HAMMING_H
#define HAMMING_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The number of bits in which two arrays of `size` bytes differ. */
size_t hamming_distance(const char* first, const char* second, size_t size);

/* The ISA of the variant that runs. */
const char* hamming_isa(void);

#ifdef __cplusplus
}
#endif

#endif
