/* Linux's system calls on x86-64. */
enum { call_write = 1, call_close = 3, call_pread = 17, call_exit = 231, call_openat = 257 };

static long system_call(long number, long a, long b, long c, long d) {
  register long fourth __asm__("r10") = d;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(fourth)
                   : "rcx", "r11", "memory");
  return number;
}
