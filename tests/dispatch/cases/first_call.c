/* A call that comes before start-up makes the choice, and the callee sees no trace of that. */
#include <errno.h>
#include <stdarg.h>

#include "case.h"

typedef double Pair __attribute__((vector_size(16)));
struct Large {
  double sum;
  long weights[4];
  const char* isa;
};
struct Large weigh(long a, long b, long c, long d, long e, Pair pair, int count, ...);

#ifdef INSIDE
struct Large weigh(long a, long b, long c, long d, long e, Pair pair, int count, ...) {
  struct Large result = {pair[0] - pair[1], {a, b, c, d + e}, THIS_ISA};
  va_list rest;
  va_start(rest, count);
  while (count-- > 0) result.sum = result.sum * 2 + va_arg(rest, double);
  va_end(rest);
  return result;
}
#else
static struct Large result;
static int error_after;

static void before_everything(void) {
  errno = ERANGE;
  result = weigh(1, 2, 3, 4, 5, (Pair){3, 2}, 8, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 1.0);
  error_after = errno;
}
#ifdef __GLIBC__
__attribute__((used, section(".preinit_array")))
#else
__attribute__((used, section(".init_array.00000")))
#endif
static void (*const entry)(void) = before_everything;

int main(void) {
  EXPECT(result.sum == 427 && result.weights[0] == 1 && result.weights[3] == 9);
  EXPECT(error_after == ERANGE);
  EXPECT_SELECTED(result.isa);
  return 0;
}
#endif
