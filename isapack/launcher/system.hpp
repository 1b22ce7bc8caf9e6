// What the launcher uses in place of a C library. It has no writable variables: the kernel kills a
// truncated program with a data segment before its first instruction.
#pragma once

#include <isakit/detail/explain.h>

#include <cstddef>
#include <cstdint>

#include "isapack/launcher/machine.hpp"

namespace isakit::launcher {

struct Bytes {
  char* data = nullptr;
  std::size_t size = 0;
};

/// What the kernel put on the stack.
struct Process {
  explicit Process(std::uintptr_t* start);

  /// Null if it is not set.
  const char* variable(const char* wanted) const;
  /// The value of an entry of the auxiliary vector, or 0.
  std::uintptr_t auxiliary(std::uintptr_t type) const;
  void set_auxiliary(std::uintptr_t type, std::uintptr_t value) const;

  std::uintptr_t* stack;
  char** arguments;
  char** environment;
  const char* name = "isapack";  ///< the last part of argv[0]
};

constexpr std::uintptr_t round_down(std::uintptr_t value, std::uintptr_t unit) {
  return value & -unit;
}

constexpr std::uintptr_t round_up(std::uintptr_t value, std::uintptr_t unit) {
  return round_down(value + unit - 1, unit);
}

/// Writes `text` to standard error, and empties it.
void print_line(isakit_text& text);

/// Prints "isapack: " and the pieces as a line, and exits with cannot_start.
[[noreturn]] void fail(const char* first, const char* second = "", const char* third = "");

/// Zeroed memory, or a message and the end of the process.
Bytes allocate(std::size_t size);
void release(Bytes memory);

/// Has the kernel provide all of these pages at once, which is cheaper than a fault for each.
void populate(std::uintptr_t start, std::size_t size);

}  // namespace isakit::launcher
