/* As much of the C library's header as the tests use. As in Microsoft's, printf is inline. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct _iobuf FILE;
__declspec(dllimport) FILE* __acrt_iob_func(unsigned);
__declspec(dllimport) int __stdio_common_vfprintf(unsigned long long, FILE*, const char*, void*,
                                                  va_list);
__declspec(dllimport) int __stdio_common_vsprintf(unsigned long long, char*, size_t, const char*,
                                                  void*, va_list);
__declspec(dllimport) int puts(const char*);
__declspec(dllimport) int fflush(FILE*);
#define stdout __acrt_iob_func(1)
#define stderr __acrt_iob_func(2)

__declspec(noinline) __inline unsigned long long* __local_stdio_printf_options(void) {
  static unsigned long long options;
  return &options;
}

__inline int fprintf(FILE* file, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int size =
      __stdio_common_vfprintf(*__local_stdio_printf_options(), file, format, 0, values);
  va_end(values);
  return size;
}

__inline int vsnprintf(char* text, size_t room, const char* format, va_list values) {
  return __stdio_common_vsprintf(*__local_stdio_printf_options() | 2, text, room, format, 0,
                                 values);
}

#define printf(...) fprintf(stdout, __VA_ARGS__)

#ifdef __cplusplus
}
#endif
