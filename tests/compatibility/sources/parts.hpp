// What the released part, today's part and their ordinary caller share. The fixtures were compiled
// from this file and part.cpp, so make them again after changing either.
#pragma once

#include <vector>

#include "tests/traps/cases/trap.h"

NOINLINE inline int inline_level() { return running_level(); }

NOINLINE inline int next_ticket() {
  static int last;
  NEEDS_ISA();
  return ++last;
}

NOINLINE inline int addressed_level() { return running_level(); }

inline int initialisations = 0;
inline const int initialised_once = ++initialisations;

struct Shape {
  virtual ~Shape() = default;
  virtual int level() const { return running_level(); }
};

struct Report {
  int level, level_at_start_up, inline_level, ticket;
  int (*address)();
  std::vector<int> numbers;
};

#define DECLARE_PART(name)           \
  namespace name {                   \
  Report report();                   \
  void throw_shape();                \
  int level_caught_from(void (*)()); \
  }
DECLARE_PART(old_part)
DECLARE_PART(new_part)
