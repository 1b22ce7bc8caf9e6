#define BTI_C hint 34
#define ADDRESS(register, symbol) adrp register, symbol; add register, register, :lo12:symbol

        .text
        .balign 4
#ifdef ISAKIT_SET_PYTHON

FUNCTION(import)
        ADDRESS(x0, OWN(record))
        b ISAKIT_IMPORT_ERROR

#else

FUNCTION(require)
        mov w16, 1
        b 1f
FUNCTION(start)
        BTI_C
        mov w16, 0
1:      stp x29, x30, [sp, -160]!
        mov x29, sp
        stp x0, x1, [sp, 16]
        stp x2, x3, [sp, 32]
        stp x4, x5, [sp, 48]
        stp x6, x7, [sp, 64]
        stp x8, x9, [sp, 80]
        stp x10, x11, [sp, 96]
        stp x12, x13, [sp, 112]
        stp x14, x15, [sp, 128]
        str x18, [sp, 144]
        ADDRESS(x0, OWN(record))
        mov w1, w16
        bl ISAKIT_SELECT
        ldp x0, x1, [sp, 16]
        ldp x2, x3, [sp, 32]
        ldp x4, x5, [sp, 48]
        ldp x6, x7, [sp, 64]
        ldp x8, x9, [sp, 80]
        ldp x10, x11, [sp, 96]
        ldp x12, x13, [sp, 112]
        ldp x14, x15, [sp, 128]
        ldr x18, [sp, 144]
        ldp x29, x30, [sp], 160
FUNCTION(skip)
        ret

FUNCTION(unresolved)
        adr x0, 1f
        ret
1:      BTI_C
        bl OWN(require)
        ADDRESS(x1, indirect_function)
FUNCTION(missing)
        ADDRESS(x0, OWN(record))
        b ISAKIT_MISSING

#endif
