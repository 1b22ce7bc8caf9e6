// Two dispatched files call each other and share an inline function and its static.
// kernels: 2
#include "trap.h"

NOINLINE inline int visit(int* visits) {
  static int count;
  *visits = ++count;
  return running_level();
}
int ping(int depth, int* visits), pong(int depth, int* visits);

#if KERNEL == 1
int ping(int depth, int* visits) { return visit(visits) + pong(depth, visits); }
#elif KERNEL == 2
int pong(int depth, int* visits) { return visit(visits) + (depth ? ping(depth - 1, visits) : 0); }
#else
int main() {
  int visits = 0;
  CHECK_EQ(ping(2, &visits), 6 * expected_level());
  CHECK_EQ(visit(&visits), 1);
  CHECK_EQ(visits, 7);
}
#endif
