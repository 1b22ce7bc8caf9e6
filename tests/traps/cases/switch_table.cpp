// The jump tables of a global and of an inline function jump within the code that is running.
#include "trap.h"

#define BODY                             \
  switch (op) {                          \
    case 0:                              \
      return running_level() + x;        \
    case 1:                              \
      return running_level() + x * x;    \
    case 2:                              \
      return running_level() + x / 3;    \
    case 3:                              \
      return running_level() + (x << 4); \
    case 4:                              \
      return running_level() + (x ^ 5);  \
    case 5:                              \
      return running_level() + 100 % x;  \
    default:                             \
      return -1;                         \
  }

NOINLINE inline int inline_switch(int op, int x) { BODY }
int global_switch(int op, int x);
int kernel_inline_switch(int op, int x);

#ifdef KERNEL
int global_switch(int op, int x) { BODY }
int kernel_inline_switch(int op, int x) { return inline_switch(op, x); }
#else
int main() {
  const int results[] = {9, 81, 3, 144, 12, 1};
  for (int op = 0; op < 6; ++op) {
    CHECK_EQ(inline_switch(op, 9) - results[op], 1);
    CHECK_LEVEL(global_switch(op, 9) - results[op]);
    CHECK_LEVEL(kernel_inline_switch(op, 9) - results[op]);
  }
}
#endif
