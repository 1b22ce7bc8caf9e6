/* As much of the C library's header as the tests use. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

__declspec(dllimport) char* getenv(const char*);
__declspec(dllimport) int atoi(const char*);
__declspec(dllimport) void* malloc(size_t);
__declspec(dllimport) void free(void*);
__declspec(dllimport) void* _aligned_malloc(size_t, size_t);
__declspec(dllimport) void _aligned_free(void*);
__declspec(dllimport noreturn) void abort(void);
__declspec(dllimport noreturn) void exit(int);
__declspec(dllimport noreturn) void _Exit(int);
int atexit(void (*)(void));

#ifdef __cplusplus
}
#endif
