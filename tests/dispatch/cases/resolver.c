/* The user's own ifunc. Its resolver runs before start-up, yet the cap holds. */
#include "case.h"

const char* indirect(void);
const char* plain(void);

#ifdef INSIDE
static const char* chosen(void) { return THIS_ISA; }
static const char* (*resolve(void))(void) {
  USE_THE_ISA();
  return chosen;
}
const char* indirect(void) __attribute__((ifunc("resolve")));
const char* plain(void) { return THIS_ISA; }
#else
int main(void) {
  EXPECT_SELECTED(indirect());
  EXPECT_SELECTED(plain());
  return 0;
}
#endif
