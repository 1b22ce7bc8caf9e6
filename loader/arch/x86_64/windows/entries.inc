        .text
#ifdef ISAKIT_SET_PYTHON

FUNCTION(import)
        lea OWN(record)(%rip), %rcx
        jmp ISAKIT_IMPORT_ERROR

#else

/* The loader calls the system, which may change XMM0 to XMM5. The frame holds those, and below them
 * the 32 bytes that a callee owns. A stub calls with a misaligned stack. */
.macro select required
        push %rbp
        .seh_pushreg %rbp
        mov %rsp, %rbp
        .seh_setframe %rbp, 0
        .seh_endprologue
        .irp each, rax, rcx, rdx, r8, r9, r10, r11
        push %\each
        .endr
        and $-16, %rsp
        sub $128, %rsp
        .irp each, 0, 1, 2, 3, 4, 5
        movaps %xmm\each, 32 + 16 * \each(%rsp)
        .endr
        lea OWN(record)(%rip), %rcx
        mov \required, %edx
        call ISAKIT_SELECT
        .irp each, 0, 1, 2, 3, 4, 5
        movaps 32 + 16 * \each(%rsp), %xmm\each
        .endr
        lea -56(%rbp), %rsp
        .irp each, r11, r10, r9, r8, rdx, rcx, rax, rbp
        pop %\each
        .endr
        ret
        .seh_endproc
.endm

        .seh_proc OWN(require)
FUNCTION(require)
        select $1

        .seh_proc OWN(start)
FUNCTION(start)
        select $0

/* DllMain lets the library load by returning 1, and a C initialiser by returning 0. Only
 * Microsoft's ABI has gates for those. */
FUNCTION(skip)
#ifndef __MINGW64__
        xor %eax, %eax
        ret

FUNCTION(load)
#endif
        mov $1, %eax
        ret

FUNCTION(missing)
        mov %rsi, %rdx
        lea OWN(record)(%rip), %rcx
        jmp ISAKIT_MISSING

#endif
