/* forbid WHAT PROGRAM ARGS...: runs a program as a hardened service would. WHAT has 'm' to refuse
 * memfd_create, 't' nameless temporary files, and 'x' making written memory executable. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { no_seccomp = 77 };

/* Fails the call where its third argument has all of `bits`. */
static void refuse(unsigned call, unsigned bits) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, bits, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {sizeof code / sizeof *code, code};
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) exit(no_seccomp);
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (strchr(argv[1], 'm')) refuse(SYS_memfd_create, 0);
  if (strchr(argv[1], 't')) refuse(SYS_openat, O_TMPFILE);
  if (strchr(argv[1], 'x')) refuse(SYS_mprotect, PROT_EXEC);
  return execv(argv[2], argv + 2);
}
