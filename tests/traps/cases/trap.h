// What every trap needs: checks, and a way to tell which level's code is running.
#pragma once

#include <stdio.h>
#include <stdlib.h>

// LEVEL is the x86-64 level that this compile targets. NEEDS_ISA() runs one harmless instruction
// that the level below lacks, so that leaked code really traps on an older CPU.
#if defined(__AVX512F__)
#define LEVEL 4
#define NEEDS_ISA() __asm__ volatile("vpternlogd $0, %%xmm15, %%xmm15, %%xmm15" ::: "xmm15")
#elif defined(__AVX2__)
#define LEVEL 3
#define NEEDS_ISA() __asm__ volatile("vpbroadcastb %%xmm15, %%xmm15" ::: "xmm15")
#elif defined(__SSE4_2__)
#define LEVEL 2
#define NEEDS_ISA() __asm__ volatile("pcmpgtq %%xmm15, %%xmm15" ::: "xmm15")
#else
#define LEVEL 1
#define NEEDS_ISA() __asm__ volatile("pxor %%xmm15, %%xmm15" ::: "xmm15")
#endif

#define NOINLINE __attribute__((noinline))

// The level of the function that this is written in.
__attribute__((always_inline)) static inline int running_level(void) {
  NEEDS_ISA();
  return LEVEL;
}

// The level that the dispatched half should run at. The runner sets TRAP_LEVEL.
static inline int expected_level(void) {
  const char* text = getenv("TRAP_LEVEL");
  return text ? atoi(text) : 1;
}

// A failure leaves through _Exit, so that checks also work in destructors and exit handlers.
#define FAIL(format, ...) \
  (fprintf(stderr, "line %d: " format "\n", __LINE__, __VA_ARGS__), _Exit(1))
#define CHECK(cond) ((cond) ? (void)0 : FAIL("%s is false", #cond))
#define CHECK_EQ(actual, wanted)                                           \
  do {                                                                     \
    const long long got_ = (actual), want_ = (wanted);                     \
    if (got_ != want_) FAIL("%s is %lld, not %lld", #actual, got_, want_); \
  } while (0)
#define CHECK_LEVEL(level) CHECK_EQ(level, expected_level())
