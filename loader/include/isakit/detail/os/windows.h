/* search.h's walk over the loaded images, for Windows. Offsets are those of the PE format. */
#ifndef ISAKIT_DETAIL_OS_WINDOWS_H
#define ISAKIT_DETAIL_OS_WINDOWS_H

extern void* isakit_this_process(void) __asm__("GetCurrentProcess");
extern int isakit_list_images(void*, void**, unsigned, unsigned*) __asm__("K32EnumProcessModules");
extern int isakit_hold_image(unsigned, const void*, void**) __asm__("GetModuleHandleExA");
extern int isakit_release_image(void*) __asm__("FreeLibrary");

struct isakit_image_header {
  unsigned signature;
  unsigned short machine, section_count;
  unsigned time, symbols, symbol_count;
  unsigned short optional_size, flags;
};

struct isakit_section {
  char name[8];
  unsigned size, address, rest[6];
};

ISAKIT_INLINE void isakit_search_image(struct isakit_search* search, __UINTPTR_TYPE__ base) {
  const unsigned header_field = 0x3C;
  const __UINTPTR_TYPE__ start = base + *(const unsigned*)(base + header_field);
  const __UINTPTR_TYPE__ here = (__UINTPTR_TYPE__)&isakit_search_image - base;
  const struct isakit_image_header* const header = (const struct isakit_image_header*)start;
  const struct isakit_section* each =
      (const struct isakit_section*)(start + sizeof *header + header->optional_size);
  const struct isakit_section* const end = each + header->section_count;
  for (; each != end; ++each) {
    if (__builtin_memcmp(each->name, ".isakit", sizeof each->name) != 0) continue;
    isakit_search_records(search, base + each->address, base + each->address + each->size,
                          here < (__UINTPTR_TYPE__)end[-1].address + end[-1].size);
  }
}

ISAKIT_INLINE void isakit_search_images(struct isakit_search* search) {
  const unsigned by_address = 4;
  void** images = ISAKIT_NULL;
  unsigned room = 0, needed = 512, at = 0;
  /* The list can grow meanwhile, and listing fails while another thread loads a library. */
  int tries = 100;
  for (;;) {
    if (needed > room) images = (void**)__builtin_alloca(room = 2 * needed);
    if (isakit_list_images(isakit_this_process(), images, room, &needed) && needed <= room) break;
    if (--tries == 0) return;
  }
  for (; at < needed / sizeof *images; ++at) {
    void* image = ISAKIT_NULL;
    if (!isakit_hold_image(by_address, images[at], &image)) continue;
    isakit_search_image(search, (__UINTPTR_TYPE__)image);
    isakit_release_image(image);
  }
}

#endif
