#pragma once

namespace isakit::launcher {

[[gnu::always_inline]] inline long system_call(long number, const long (&words)[6]) {
  register long r10 __asm__("r10") = words[3], r8 __asm__("r8") = words[4],
                    r9 __asm__("r9") = words[5];
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

}  // namespace isakit::launcher
