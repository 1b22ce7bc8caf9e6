/* Each case is compiled twice: through isacc with INSIDE defined, and ordinarily as the caller. */
#ifndef ISAKIT_TESTS_CASE_H
#define ISAKIT_TESTS_CASE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef ISAKIT_ISA
#define ISAKIT_ISA "ordinary"
#endif

/* The instruction makes code that leaks from a high variant trap on an older CPU. */
#if defined(__AVX2__)
#define IS_HIGH 1
#define USE_THE_ISA() __asm__ volatile("vpermq $0, %%ymm9, %%ymm9; vzeroupper" ::: "xmm9")
#elif defined(__ARM_FEATURE_DOTPROD)
#define IS_HIGH 1
#define USE_THE_ISA() __asm__ volatile("udot v29.4s, v29.16b, v29.16b" ::: "v29")
#else
#define IS_HIGH 0
#define USE_THE_ISA() (void)0
#endif

#define OPAQUE __attribute__((noinline))
#define THIS_ISA   \
  __extension__({  \
    USE_THE_ISA(); \
    ISAKIT_ISA;    \
  })
#define EXPECT(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "%d: %s\n", __LINE__, #condition), _Exit(1)))
#define EXPECT_SELECTED(isa) EXPECT(strcmp(isa, getenv("SELECTED")) == 0)
#define RUNS_HIGH (getenv("SELECTED_IS_HIGH") != NULL)

#endif
