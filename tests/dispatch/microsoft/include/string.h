/* As much of the C library's header as the tests use. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

int memcmp(const void*, const void*, size_t);
void* memcpy(void*, const void*, size_t);
int strcmp(const char*, const char*);

#ifdef __cplusplus
}
#endif
