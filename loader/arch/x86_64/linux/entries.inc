        .text
#ifdef ISAKIT_SET_PYTHON

FUNCTION(import)
        lea OWN(record)(%rip), %rdi
        jmp ISAKIT_IMPORT_ERROR

#else

FUNCTION(require)
        push %rsi
        mov $1, %esi
        jmp 1f
FUNCTION(start)
        endbr64
        push %rsi
        xor %esi, %esi
1:      .irp each, rdi, rax, rcx, rdx, r8, r9, r10, r11, rbp
        push %\each
        .endr
        mov %rsp, %rbp
        and $-16, %rsp
        lea OWN(record)(%rip), %rdi
        call ISAKIT_SELECT
        leave
        .irp each, r11, r10, r9, r8, rdx, rcx, rax, rdi, rsi
        pop %\each
        .endr
FUNCTION(skip)
        ret

FUNCTION(unresolved)
        lea 1f(%rip), %rax
        ret
1:      endbr64
        call OWN(require)
        lea indirect_function(%rip), %rsi
FUNCTION(missing)
        lea OWN(record)(%rip), %rdi
        jmp ISAKIT_MISSING

#endif
