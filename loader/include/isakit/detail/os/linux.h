/* search.h's walk over the loaded images, for Linux. */
#ifndef ISAKIT_DETAIL_OS_LINUX_H
#define ISAKIT_DETAIL_OS_LINUX_H

struct isakit_segment {
  unsigned type, flags;
  __UINT64_TYPE__ offset, address, physical_address, file_size, size, alignment;
};

struct isakit_image {
  __UINTPTR_TYPE__ base;
  const char* path;
  const struct isakit_segment* segments;
  unsigned short count;
};

__attribute__((visibility("default"))) extern int isakit_each_image(
    int (*)(struct isakit_image*, __SIZE_TYPE__, void*), void*) __asm__("dl_iterate_phdr");

enum { ISAKIT_LOAD_SEGMENT = 1, ISAKIT_DYNAMIC_SEGMENT = 2, ISAKIT_NOTE_SEGMENT = 4 };

ISAKIT_INLINE int isakit_holds(const struct isakit_image* image, __UINTPTR_TYPE__ address,
                               __SIZE_TYPE__ size) {
  int at = 0;
  for (; at < image->count; ++at) {
    const struct isakit_segment* const each = image->segments + at;
    const __UINTPTR_TYPE__ offset = address - image->base - each->address;
    if (each->type == ISAKIT_LOAD_SEGMENT && offset < each->size && size <= each->size - offset)
      return 1;
  }
  return 0;
}

/* The record at `address`, if it lies in the image and is the note's copy. */
ISAKIT_INLINE const struct isakit_set* isakit_copy_at(const struct isakit_image* image,
                                                      const struct isakit_set* note,
                                                      __UINTPTR_TYPE__ address) {
  const struct isakit_set* const copy = (const struct isakit_set*)address;
  const __SIZE_TYPE__ offsets_size = 2 * sizeof(int);
  const __SIZE_TYPE__ size = __builtin_offsetof(struct isakit_set, choice_offset) + note->size;
  if (address % sizeof(int) != 0 || copy == note || !isakit_holds(image, address, size))
    return ISAKIT_NULL;
  return __builtin_memcmp(&copy->flags, &note->flags, note->size - offsets_size) == 0 ? copy
                                                                                      : ISAKIT_NULL;
}

/* In a note that patchelf has moved, only the distance between the two offsets' targets still
 * holds. One of them is among the image's initialisers. */
ISAKIT_INLINE const struct isakit_set* isakit_copy_of(const struct isakit_image* image,
                                                      const struct isakit_set* note) {
  const __UINTPTR_TYPE__ stated = isakit_follow(&note->choice_offset);
  const __UINTPTR_TYPE__ distance = stated - isakit_follow(&note->start_offset);
  const __UINTPTR_TYPE__ init_array_tag = 25, init_array_size_tag = 27;
  const struct isakit_set* copy = isakit_copy_at(image, note, stated);
  const __UINTPTR_TYPE__* entry = ISAKIT_NULL;
  __UINTPTR_TYPE__ list = 0, count = 0;
  int at = 0;
  for (; at < image->count; ++at) {
    if (image->segments[at].type != ISAKIT_DYNAMIC_SEGMENT) continue;
    entry = (const __UINTPTR_TYPE__*)(image->base + image->segments[at].address);
  }
  for (; entry && entry[0] != 0; entry += 2) {
    if (entry[0] == init_array_tag) list = image->base + entry[1];
    if (entry[0] == init_array_size_tag) count = entry[1] / sizeof *entry;
  }
  for (entry = (const __UINTPTR_TYPE__*)list; !copy && count > 0; ++entry, --count) {
    copy = isakit_copy_at(image, note, *entry + distance);
  }
  return copy;
}

ISAKIT_INLINE int isakit_search_image(struct isakit_image* image, __SIZE_TYPE__ size,
                                      void* context) {
  struct isakit_search* const search = (struct isakit_search*)context;
  const struct isakit_set* const earlier = search->found;
  const int own_image = isakit_holds(image, (__UINTPTR_TYPE__)&isakit_search_image, 1);
  int at = 0;
  (void)size;
  for (; at < image->count; ++at) {
    const __UINTPTR_TYPE__ start = image->base + image->segments[at].address;
    if (image->segments[at].type != ISAKIT_NOTE_SEGMENT) continue;
    isakit_search_records(search, start, start + image->segments[at].size, own_image);
  }
  if (search->found != earlier) search->found = isakit_copy_of(image, search->found);
  return 0;
}

ISAKIT_INLINE void isakit_search_images(struct isakit_search* search) {
  isakit_each_image(isakit_search_image, search);
}

#endif
