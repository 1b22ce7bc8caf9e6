/* What the CPU that runs this has, and the OS allows. Nothing is inferred from a vendor, a model
 * number or another feature. */
#ifndef ISAKIT_DETAIL_DETECT_H
#define ISAKIT_DETAIL_DETECT_H

#include "arch/aarch64.h"
#include "arch/x86_64.h"

/* Any other host is taken for an AArch64 CPU with no feature, which keeps callers on their safe
 * path. */
#ifndef ISAKIT_HOST
#define ISAKIT_HOST(name) isakit_aarch64_##name
#define ISAKIT_HOST_ALWAYS ISAKIT_AARCH64_ALWAYS
ISAKIT_INLINE void isakit_ask_host(const void* source, struct isakit_answer* answer) {
  (void)source;
  answer->parts[0] = answer->parts[1] = 0;
}
ISAKIT_INLINE int isakit_is_permitted(const struct isakit_row* row) { return (void)row, 0; }
#endif

/* Whether the feature of that name can be used. Asking about AMX requests Linux's permission. */
ISAKIT_INLINE int isakit_can_use(struct isakit_cpu* cpu, const char* feature) {
  struct isakit_table table;
  int row = 0;
  ISAKIT_HOST(table)(&table);
  row = isakit_find_line(table.names, feature);
  if (row < 0) return isakit_find_line(ISAKIT_HOST_ALWAYS, feature) == 0;
  return ISAKIT_HOST(status)(cpu, table.rows + row) == ISAKIT_USABLE &&
         isakit_is_permitted(table.rows + row);
}

#endif
