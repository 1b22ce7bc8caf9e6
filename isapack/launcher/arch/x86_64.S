/* How the launcher is entered and left. ../machine.hpp describes isapack_leave. */
#include <sys/syscall.h>

        .globl _start, isapack_leave, isapack_leave_end

#define ARCH_SET_FS 0x1002

        .section .text.start, "ax"
_start: xor %ebp, %ebp
        mov %rsp, %rbx
        /* libzstd.a may have a stack protector, which reads its canary through FS. */
        sub $64, %rsp
        mov $ARCH_SET_FS, %edi
        mov %rsp, %rsi
        mov $SYS_arch_prctl, %eax
        syscall
        mov %rbx, %rdi
        call isapack_start

        .text
isapack_leave:
        mov %rdx, %rsp
        mov %rcx, %r8
        mov $SYS_munmap, %eax
        syscall
        mov $ARCH_SET_FS, %edi
        xor %esi, %esi
        mov $SYS_arch_prctl, %eax
        syscall
        xor %ebp, %ebp
        xor %edx, %edx /* no function for atexit() */
        jmp *%r8
isapack_leave_end:

        .section .note.GNU-stack, "", %progbits
