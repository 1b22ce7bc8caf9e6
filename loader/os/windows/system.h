/* What the loader needs from Windows. It may run between a caller and a callee, so it leaves the
 * thread's last error as it was. entries.inc saves the vector registers. */
#ifndef ISAKIT_LOADER_SYSTEM_H
#define ISAKIT_LOADER_SYSTEM_H

#include "loader.h"

#define ISAKIT_SYSTEM_API __attribute__((dllimport))

ISAKIT_SYSTEM_API void* GetCurrentProcess(void);
ISAKIT_SYSTEM_API unsigned GetEnvironmentVariableA(const char* name, char* value, unsigned size);
ISAKIT_SYSTEM_API unsigned GetLastError(void);
ISAKIT_SYSTEM_API void* GetModuleHandleA(const char* name);
ISAKIT_SYSTEM_API void* GetStdHandle(int which);
ISAKIT_SYSTEM_API void SetLastError(unsigned error);
ISAKIT_SYSTEM_API int TerminateProcess(void* process, unsigned status);
ISAKIT_SYSTEM_API int WriteFile(void* file, const void* bytes, unsigned size, unsigned* written,
                                void* overlapped);
extern int fflush(void*);
extern void abort(void) __attribute__((noreturn));

static void end_abnormally(void) { abort(); }

static void write_error(const char* bytes, unsigned size) {
  const int standard_error = -12;
  const unsigned last_error = GetLastError();
  WriteFile(GetStdHandle(standard_error), bytes, size, &size, 0);
  SetLastError(last_error);
}

/* ExitProcess would run the clean-up of libraries whose set-up may not have ended. */
static void end_process(int status, int flush) {
  if (flush) fflush(0);
  TerminateProcess(GetCurrentProcess(), status);
}

static int in_main_program(void) {
  void* image;
  /* Naming it in C would bring in a .refptr section, which other objects define too. */
  __asm__("lea __ImageBase(%%rip), %0" : "=r"(image));
  return GetModuleHandleA(0) == image;
}

/* The variable's value, perhaps held in `scratch`, or null. The environment is always readable. */
static const char* read_variable(const char* name, struct isakit_text* scratch, int* readable) {
  const unsigned last_error = GetLastError();
  const unsigned size = GetEnvironmentVariableA(name, scratch->bytes, sizeof scratch->bytes);
  SetLastError(last_error);
  (void)readable;
  if (size >= sizeof scratch->bytes) return "(too long)";
  return size == 0 ? 0 : scratch->bytes;
}

#endif
