/* One set's manifest record, its choice, and the entry points that its stubs use. isacc defines
 * ISAKIT_SET_ID, ISAKIT_SET_FLAGS and ISAKIT_SET_LINES, the record's text as numbers.
 *
 *   start       selects; in a library it also returns below the baseline
 *   require     selects, or ends the process
 *   skip        does nothing: an initialiser that the selected variant lacks
 *   load        stands in for DllMain, in Microsoft's ABI
 *   missing     reports the function whose name is in the second argument register
 *   unresolved  an ifunc resolver for an ifunc that cannot run
 *   import      raises ImportError
 *
 * start and require run between a caller and a callee, so they keep every register but the flags
 * and those that a linker's veneer may change. */
#include "loader.h"

#define OWN(name) ISAKIT_NAME(name, ISAKIT_SET_ID)

#ifdef __ELF__
#define EXPORT(name) .globl OWN(name); .hidden OWN(name); OWN(name):
#define FUNCTION(name) .type OWN(name), %function; EXPORT(name)
#else
#define EXPORT(name) .globl OWN(name); OWN(name):
/* The type puts it into the table of control-flow guard. */
#define FUNCTION(name) .def OWN(name); .scl 2; .type 32; .endef; EXPORT(name)
#endif

#include "entries.inc"

#ifndef ISAKIT_SET_PYTHON

#ifdef __ELF__
        .section .init_array.00000, "aw", %init_array
#elif defined(__MINGW64__)
        .section .ctors.65535, "w"
#else
        .section .CRT$XCA00000, "dr"
#endif
        .balign 8
        .quad OWN(start)

#define HEADER .balign 4; .long 7, 2f - 1f, 1; .ascii "isakit\0\0"; 1:
#define BODY(first) \
        .long OWN(first) - .; .long OWN(start) - .; .long ISAKIT_SET_FLAGS; \
        .byte ISAKIT_SET_LINES; .balign 4, 0; 2:

#ifdef __ELF__
        /* patchelf moves notes, so the program's own code uses a copy. */
        .section .note.isakit, "a", %note
        HEADER
        BODY(record)

        .section .rodata
        .balign 4
EXPORT(record)
        HEADER
        BODY(choice)
#else
        .section .isakit, "dr"
        .balign 4
EXPORT(record)
        HEADER
        BODY(choice)
#endif

        .bss
EXPORT(choice)
        .zero 2

#ifdef __ELF__
        .section .rodata
#else
        .section .rdata, "dr"
#endif
indirect_function:
        .asciz "an ifunc"

#endif
