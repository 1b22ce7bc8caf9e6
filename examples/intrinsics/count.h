#pragma once

#include <stddef.h>

/* How many of the bytes equal `wanted`. */
size_t count_byte(const char* bytes, size_t size, char wanted);

/* The name of the function that does the work on this CPU. */
const char* count_method(void);

size_t count_plain(const char* bytes, size_t size, char wanted);
size_t count_avx2(const char* bytes, size_t size, char wanted);
size_t count_avx512(const char* bytes, size_t size, char wanted);
