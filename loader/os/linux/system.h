/* What the loader needs from Linux. It may run between a caller and a callee, or from an ifunc
 * resolver before the C library is ready, so it makes its own system calls. */
#ifndef ISAKIT_LOADER_SYSTEM_H
#define ISAKIT_LOADER_SYSTEM_H

#define ISAKIT_READ_AUXV auxiliary_value
static unsigned long auxiliary_value(const void* source, unsigned long entry);

#include "loader.h"
#include "system_call.h"

/* Weak, so that their addresses are tested: a resolver can run before they are relocated, and
 * a program may have no C library. */
extern char** __environ __attribute__((weak));
extern unsigned long getauxval(unsigned long) __attribute__((weak));
extern int fflush(void*) __attribute__((weak));
extern const char __ehdr_start[] __attribute__((weak, visibility("hidden")));
extern void abort(void) __attribute__((weak));

enum { close_on_exec = 02000000, entry_program_headers = 3, entry_secure = 23 };

static void end_abnormally(void) {
  if (abort) abort();
  __builtin_trap();
}

/* A static program may lack getauxval. The vector then follows the environment, if that is still
 * the one on the stack. The kernel hides its own copy only from a process that has gained rights.
 */
static unsigned long auxiliary_value(const void* source, unsigned long entry) {
  const long no_access = -13;
  /* Through a pointer, because lazy binding would not preserve a caller's vector arguments. */
  unsigned long (*volatile const ask_library)(unsigned long) = getauxval;
  unsigned long copy[96];
  const unsigned long* at = &__environ ? (const unsigned long*)__environ : 0;
  (void)source;
  if (ask_library) return ask_library(entry);
  if (at > copy) {
    while (*at++ != 0) {
    }
  }
  if (at <= copy || *at == 0) {
    const long file = system_call(call_openat, 0, (long)"/proc/self/auxv", close_on_exec, 0);
    const long size = system_call(call_pread, file, (long)copy, sizeof copy - 16, 0);
    system_call(call_close, file, 0, 0, 0);
    if (size < 0) return entry == entry_secure && file == no_access;
    copy[size / 16 * 2] = 0;
    at = copy;
  }
  while (*at != 0 && *at != entry) at += 2;
  return *at == 0 ? 0 : at[1];
}

static void write_error(const char* bytes, unsigned size) {
  system_call(call_write, 2, (long)bytes, size, 0);
}

static void end_process(int status, int flush) {
  if (flush && fflush) fflush(0);
  system_call(call_exit, status, 0, 0, 0);
}

static int in_main_program(void) {
  const unsigned long program_headers_field = 32;
  const char* const header = __ehdr_start;
  return header &&
         auxiliary_value(0, entry_program_headers) ==
             (unsigned long)header + *(const unsigned long*)(header + program_headers_field);
}

static const char* value_of(const char* entry, const char* name) {
  while (*name != '\0' && *entry == *name) ++entry, ++name;
  return *name == '\0' && *entry == '=' ? entry + 1 : 0;
}

/* The variable's value, perhaps held in `scratch`, or null. Clears `readable` if the environment
 * cannot be read yet. */
static const char* read_variable(const char* name, struct isakit_text* scratch, int* readable) {
  const char* value = 0;
  long file = 0, offset = 0, size = 0;
  int at_entry = 1;
  /* As glibc ignores its tunables in a set-user-ID program. */
  if (auxiliary_value(0, entry_secure)) return 0;
  if (&__environ && __environ) {
    for (char** entry = __environ; *entry && !value; ++entry) value = value_of(*entry, name);
    return value;
  }
  file = system_call(call_openat, 0, (long)"/proc/self/environ", close_on_exec, 0);
  if (file < 0) return *readable = 0, value;
  while (!value && (size = system_call(call_pread, file, (long)scratch->bytes,
                                       sizeof scratch->bytes - 1, offset)) > 0) {
    scratch->bytes[size] = '\0';
    const long length = isakit_next_line(scratch->bytes) - scratch->bytes;
    if (at_entry) value = value_of(scratch->bytes, name);
    at_entry = length <= size;
    offset += at_entry ? length : size;
  }
  system_call(call_close, file, 0, 0, 0);
  return value;
}

#endif
