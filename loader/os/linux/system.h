/* What the loader needs from Linux. It may run between a caller and a callee, or from an ifunc
 * resolver before the C library is ready, so it makes its own system calls. */
#ifndef ISAKIT_LOADER_SYSTEM_H
#define ISAKIT_LOADER_SYSTEM_H

#include "loader.h"
#include "system_call.h"

/* Weak, so that their addresses are tested: a resolver can run before they are relocated. */
extern char** __environ __attribute__((weak));
extern unsigned long getauxval(unsigned long);
extern int fflush(void*) __attribute__((weak));
extern const char __ehdr_start[] __attribute__((weak, visibility("hidden")));
extern void abort(void) __attribute__((noreturn));

static void write_error(const char* bytes, unsigned size) {
  system_call(call_write, 2, (long)bytes, size, 0);
}

static void end_process(int status, int flush) {
  if (flush && fflush) fflush(0);
  system_call(call_exit, status, 0, 0, 0);
}

static int in_main_program(void) {
  const unsigned long program_headers_entry = 3, program_headers_field = 32;
  unsigned long (*volatile const read_entry)(unsigned long) = getauxval;
  const char* const header = __ehdr_start;
  return header && read_entry &&
         read_entry(program_headers_entry) ==
             (unsigned long)header + *(const unsigned long*)(header + program_headers_field);
}

static const char* value_of(const char* entry, const char* name) {
  while (*name != '\0' && *entry == *name) ++entry, ++name;
  return *name == '\0' && *entry == '=' ? entry + 1 : 0;
}

/* The variable's value, perhaps held in `scratch`, or null. Clears `readable` if the environment
 * cannot be read yet. */
static const char* read_variable(const char* name, struct isakit_text* scratch, int* readable) {
  const long close_on_exec = 02000000;
  const char* value = 0;
  long file = 0, offset = 0, size = 0;
  int at_entry = 1;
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
