// A function that takes its own address, with no relocation, gets the one that a table holds.
#include "trap.h"

extern void* (*volatile entry)(int* level);

#ifdef KERNEL
static void* self(int* level) {
  *level = running_level();
  return (void*)self;
}
void* (*volatile entry)(int* level) = self;
#else
int main(void) {
  int level = 0;
  CHECK(entry(&level) == (void*)entry);
  CHECK_LEVEL(level);
}
#endif
