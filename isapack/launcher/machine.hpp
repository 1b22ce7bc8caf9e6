// What the launcher takes from its architecture's two files in arch/.
#pragma once

#include <sys/syscall.h>

#include <cstdint>

#include ISAPACK_ARCH_HEADER

namespace isakit::launcher {

/// A system call. Returns a negated errno on failure.
template <class... Arguments>
[[gnu::always_inline]] inline long call(long number, Arguments... arguments) {
  const long words[6] = {(long)arguments...};
  return system_call(number, words);
}

/// Code that unmaps [start, start + size), then enters a program as the kernel does. It runs from a
/// copy of the bytes up to isapack_leave_end.
extern "C" void isapack_leave(const void* start, std::uint64_t size, std::uintptr_t* stack,
                              std::uintptr_t entry);
extern "C" const char isapack_leave_end[];  // NOLINT(bugprone-dynamic-static-initializers)

}  // namespace isakit::launcher
