// Everything in the launcher that depends on the architecture, except start.S.
#pragma once

#include <sys/syscall.h>

#include <cstdint>

namespace isakit::launcher {

/// A system call. Returns a negated errno on failure.
template <class... Arguments>
[[gnu::always_inline]] inline long call(long number, Arguments... arguments) {
  const long words[6] = {(long)arguments...};
#ifdef __x86_64__
  register long r10 __asm__("r10") = words[3], r8 __asm__("r8") = words[4],
                    r9 __asm__("r9") = words[5];
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
#else
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = words[0], x1 __asm__("x1") = words[1],
                   x2 __asm__("x2") = words[2], x3 __asm__("x3") = words[3],
                   x4 __asm__("x4") = words[4], x5 __asm__("x5") = words[5];
  __asm__ volatile("svc 0"
                   : "+r"(x0)
                   : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                   : "memory");
  return x0;
#endif
}

/// Code that unmaps [start, start + size), then enters a program as the kernel does. It runs from a
/// copy of the bytes up to isapack_leave_end.
extern "C" void isapack_leave(const void* start, std::uint64_t size, std::uintptr_t* stack,
                              std::uintptr_t entry);
extern "C" const char isapack_leave_end[];  // NOLINT(bugprone-dynamic-static-initializers)

}  // namespace isakit::launcher
