/* One read-only segment, which isapack extends over the builds. The guard and its message come
 * first, so that a file that is cut short can still say so. The address is clear of ordinary
 * fixed-address programs, which may be loaded in place. */
ENTRY(_start)
PHDRS {
  image PT_LOAD FILEHDR PHDRS FLAGS(5);
  note PT_NOTE FLAGS(4);
  stack PT_GNU_STACK FLAGS(6);
}
SECTIONS {
  . = 0x70000000;
  isapack_file = .;
  . += SIZEOF_HEADERS;
  .note.isapack : { KEEP(*(.note.isapack)) } :image :note
  .guard : {
    *(.text.start) *(.rodata.damaged) *(.text.damaged) *(.text.guard)
    *guard.cpp.o(.text .text.* .rodata .rodata.*)
  } :image
  .text : { *(.text .text.* .rodata .rodata.* .data.rel.ro .data.rel.ro.* .got .got.plt) } :image
  .data : { *(.data .data.* .bss .bss.* COMMON) } :image
  ASSERT(SIZEOF(.data) == 0, "the launcher cannot have writable variables")
  /DISCARD/ : { *(.note.*) *(.eh_frame) *(.sframe) *(.comment) }
}
