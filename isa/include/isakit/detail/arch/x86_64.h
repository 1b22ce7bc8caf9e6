/* Detection on x86-64: CPUID says what the CPU has, and XCR0 whose registers the OS saves. */
#ifndef ISAKIT_DETAIL_ARCH_X86_64_H
#define ISAKIT_DETAIL_ARCH_X86_64_H

#include "../cpu.h"

/* No leaf of CPUID: the question that XGETBV answers. */
#define ISAKIT_XCR0_LEAF 0xFFFFFFFFU

ISAKIT_INLINE enum isakit_status isakit_x86_64_status(struct isakit_cpu* cpu,
                                                      const struct isakit_row* row) {
  const unsigned osxsave_bit = 27;
  static const unsigned states[] = {0, 0, 0x06, 0xE6, 0x60000, 0x80000}; /* by isakit_state */
  const unsigned leaf = isakit_leaf_of(row);
  const unsigned state = states[row->state];
  /* Every x86-64 CPU has leaf 1 of both ranges. A leaf above the highest repeats the highest one's
   * answer. */
  if (row->leaf > 1 && isakit_ask(cpu, leaf - row->leaf, 0)[ISAKIT_EAX] < leaf)
    return ISAKIT_ABSENT;
  if (row->subleaf > 0 && isakit_ask(cpu, leaf, 0)[ISAKIT_EAX] < row->subleaf) return ISAKIT_ABSENT;
  if (!isakit_reports(cpu, row)) return ISAKIT_ABSENT;
  if (row->state == ISAKIT_PLAIN) return ISAKIT_USABLE;
  /* XGETBV traps without OSXSAVE. */
  if ((isakit_ask(cpu, 1, 0)[ISAKIT_ECX] >> osxsave_bit & 1) == 0) return ISAKIT_DISABLED;
  return (isakit_ask(cpu, ISAKIT_XCR0_LEAF, 0)[0] & state) == state ? ISAKIT_USABLE
                                                                    : ISAKIT_DISABLED;
}

#if defined(__x86_64__)

#define ISAKIT_HOST(name) isakit_x86_64_##name
#define ISAKIT_HOST_ALWAYS ISAKIT_X86_64_ALWAYS

ISAKIT_INLINE void isakit_ask_host(const void* source, struct isakit_answer* answer) {
  unsigned* const parts = answer->parts;
  (void)source;
  if (answer->leaf == ISAKIT_XCR0_LEAF) {
    __asm__ volatile("xgetbv" : "=a"(parts[0]), "=d"(parts[1]) : "c"(0));
  } else {
    __asm__ volatile("cpuid"
                     : "=a"(parts[0]), "=b"(parts[1]), "=c"(parts[2]), "=d"(parts[3])
                     : "a"(answer->leaf), "c"(answer->subleaf));
  }
}

/* Linux traps AMX instructions until the process has asked for their registers. Asking enlarges
 * every signal frame, so it is left until AMX is wanted. */
ISAKIT_INLINE int isakit_is_permitted(const struct isakit_row* row) {
#if defined(__linux__)
  const long arch_prctl_call = 158, request_permission = 0x1023, tile_data = 18;
  long result = arch_prctl_call;
  if (row->state != ISAKIT_TILE) return 1;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"(request_permission), "S"(tile_data)
                   : "rcx", "r11", "memory");
  return result == 0;
#else
  return (void)row, 1;
#endif
}

#endif

#endif
