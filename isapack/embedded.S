/* The files that isapack puts into its outputs. embedded.hpp declares them. */
.macro embed name, file
        .globl \name, \name\()_end
        .hidden \name, \name\()_end
        .balign 16
\name:  .incbin "\file"
\name\()_end:
.endm

        .section .rodata
        embed isapack_launcher, launcher.bin
        embed isapack_proxy, proxy.bin

        .section .note.GNU-stack, "", %progbits
