/* Detection on AArch64. The kernel's word is the only safe one: reading an ID register traps on
 * some systems. */
#ifndef ISAKIT_DETAIL_ARCH_AARCH64_H
#define ISAKIT_DETAIL_ARCH_AARCH64_H

#include "../cpu.h"

ISAKIT_INLINE enum isakit_status isakit_aarch64_status(struct isakit_cpu* cpu,
                                                       const struct isakit_row* row) {
  return isakit_reports(cpu, row) ? ISAKIT_USABLE : ISAKIT_ABSENT;
}

#if defined(__aarch64__) && defined(__linux__)

#define ISAKIT_HOST(name) isakit_aarch64_##name
#define ISAKIT_HOST_ALWAYS ISAKIT_AARCH64_ALWAYS

/* Code that has no C library defines this as the name of a function of its own. */
#ifdef ISAKIT_READ_AUXV
extern unsigned long ISAKIT_READ_AUXV(const void* source, unsigned long entry);
#else
#define ISAKIT_READ_AUXV isakit_read_auxv
extern unsigned long isakit_getauxval(unsigned long) __asm__("getauxval");

ISAKIT_INLINE unsigned long isakit_read_auxv(const void* source, unsigned long entry) {
  /* Through a pointer, because lazy binding would not preserve a caller's SVE arguments. */
  unsigned long (*volatile const read_entry)(unsigned long) = isakit_getauxval;
  return (void)source, read_entry(entry);
}
#endif

ISAKIT_INLINE void isakit_ask_host(const void* source, struct isakit_answer* answer) {
  const unsigned long entry = ISAKIT_READ_AUXV(source, answer->leaf);
  answer->parts[0] = (unsigned)entry;
  answer->parts[1] = (unsigned)(entry >> 32);
}

ISAKIT_INLINE int isakit_is_permitted(const struct isakit_row* row) { return (void)row, 1; }

#endif

#endif
