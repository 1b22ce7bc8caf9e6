/* How the launcher is entered and left. ../machine.hpp describes isapack_leave. */
#include <sys/syscall.h>

        .globl _start, isapack_leave, isapack_leave_end

        .section .text.start, "ax"
_start: mov x29, #0
        mov x0, sp
        bl isapack_start

        .text
isapack_leave:
        mov sp, x2
        mov x16, x3
        mov x8, #SYS_munmap
        svc 0
        mov x29, #0
        mov x30, #0
        mov x0, #0 /* no function for atexit() */
        br x16
isapack_leave_end:

        .section .rodata
        .globl __stack_chk_guard
        .balign 8
__stack_chk_guard:
        .quad 0xff0a0000

        .section .note.GNU-stack, "", %progbits
