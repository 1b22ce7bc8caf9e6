/* What the debugger, profiler, sanitizer and coverage tests look at. They find a line by the words
 * in its comment. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))

volatile int seen;

KEPT int leaf(int value) {
#if defined(__AVX512F__)
  seen = value + 4; /* at x86-64-v4 */
#elif defined(__AVX2__)
  seen = value + 3; /* at x86-64-v3 */
#elif defined(__SSE4_2__)
  seen = value + 2; /* at x86-64-v2 */
#else
  seen = value + 1; /* at x86-64 */
#endif
  return seen; /* in every variant */
}

KEPT int branch(int value) { return leaf(value) + 1; /* the call */ }

KEPT int same_everywhere(int value) { return seen = value; /* folded */ }

KEPT unsigned spin(unsigned rounds) {
  unsigned sum = 0;
  while (rounds-- != 0)
    sum = sum * 3 + __builtin_popcount(rounds) + __builtin_clz(sum | 1); /* hot */
  return sum;
}

KEPT int overrun(const int* values, int at) { return values[at] + leaf(at); /* bad read */ }

KEPT int overflow(int value) { return leaf(0) + value; /* bad sum */ }

KEPT void* race(void* value) {
  seen = ISAKIT_ISA[strlen(value)]; /* bad write */
  return NULL;
}

int main(int count, char** words) {
  const char* job = count > 1 ? words[1] : "";
  if (strcmp(job, "spin") == 0) return spin(100000000) == 1;
  if (strcmp(job, "overrun") == 0) return overrun(calloc(count, sizeof(int)), count);
  if (strcmp(job, "overflow") == 0) return overflow(INT_MAX);
  if (strcmp(job, "race") == 0) {
    pthread_t threads[2];
    for (int at = 0; at < 2; ++at) pthread_create(&threads[at], NULL, race, words[1]);
    for (int at = 0; at < 2; ++at) pthread_join(threads[at], NULL);
    return 0;
  }
  for (int at = 0; at < 7; ++at) {
    branch(at); /* seven times */
  }
  return same_everywhere(0); /* once */
}
