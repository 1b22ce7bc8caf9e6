/* isakit's optional header, for C and C++. There is no library to link.
 *
 *   printf("mylib runs %s\n", isakit_selected("mylib"));
 *   if (isakit_cpu_has("aes")) use_hardware_aes();
 */
#ifndef ISAKIT_ISAKIT_H
#define ISAKIT_ISAKIT_H

#if (defined(__GNUC__) || defined(__clang__)) && (defined(__linux__) || defined(_WIN64))

/* The details use C99, also in a project that asks for less. */
#pragma GCC system_header

#include <isakit/detail/detect.h>
#include <isakit/detail/search.h>

/* The canonical name of the ISA that the set runs, such as "x86-64-v3". Null if no loaded image has
 * a set of that name, or if the CPU is below its baseline. Where several images have one, the
 * caller's own comes first. The text lives as long as that image. */
ISAKIT_INLINE const char* isakit_selected(const char* set) {
  const struct isakit_set* found = set ? isakit_find_set(set) : ISAKIT_NULL;
  int choice = 0;
  if (!found) return ISAKIT_NULL;
  choice = isakit_settle(found);
  return choice == 0 ? ISAKIT_NULL : isakit_set_isa(found, choice - 1);
}

/* 1 if the CPU has the feature and the OS allows it, whatever ISAKIT_MAX_ISA says; else 0, also for
 * an unknown name. `isacc --list-features` lists the names. Asking about AMX requests Linux's
 * permission for it. Each call asks the CPU, so keep it out of hot loops. */
ISAKIT_INLINE int isakit_cpu_has(const char* feature) {
  struct isakit_cpu cpu;
  const char* letter = feature;
  if (!feature) return 0;
  for (; *letter != '\0'; ++letter) {
    if (*letter == '+') return 0;
  }
  isakit_meet_cpu(&cpu, ISAKIT_NULL, ISAKIT_NULL);
  return isakit_can_use(&cpu, feature);
}

#else

/* Nothing is dispatched on this platform. Denying every feature keeps callers on their safe path.
 */
#include <stddef.h>

static __inline const char* isakit_selected(const char* set) { return (void)set, NULL; }
static __inline int isakit_cpu_has(const char* feature) { return (void)feature, 0; }

#endif

#endif
