/* Finds a set among the loaded images, through their manifests. The system's declarations are
 * repeated under other names, since its headers would need feature macros or bring in too much. */
#ifndef ISAKIT_DETAIL_SEARCH_H
#define ISAKIT_DETAIL_SEARCH_H

#include <isakit/detail/manifest.h>

#if defined(__cplusplus) && __cplusplus >= 201103L
#define ISAKIT_NULL nullptr
#else
#define ISAKIT_NULL 0
#endif

struct isakit_search {
  const char* name;
  const struct isakit_set* found;
};

ISAKIT_INLINE void isakit_search_records(struct isakit_search* search, __UINTPTR_TYPE__ at,
                                         __UINTPTR_TYPE__ end, int own_image) {
  const unsigned header_size = 12;
  while (at + sizeof(struct isakit_set) <= end) {
    const struct isakit_set* set = (const struct isakit_set*)at;
    at += header_size + ((set->owner_size + 3UL) & ~3UL) + ((set->size + 3UL) & ~3UL);
    if (at <= end && set->owner_size == sizeof ISAKIT_MANIFEST_OWNER &&
        __builtin_memcmp(set->owner, ISAKIT_MANIFEST_OWNER, sizeof ISAKIT_MANIFEST_OWNER) == 0 &&
        set->version == ISAKIT_MANIFEST_VERSION && (set->flags & ISAKIT_SET_HELD) == 0 &&
        __builtin_strcmp(isakit_set_name(set), search->name) == 0 &&
        (own_image || !search->found)) {
      search->found = set;
    }
  }
}

#if defined(_WIN64)
#include "os/windows.h"
#else
#include "os/linux.h"
#endif

ISAKIT_INLINE const struct isakit_set* isakit_find_set(const char* name) {
  struct isakit_search search;
  search.name = name;
  search.found = ISAKIT_NULL;
  isakit_search_images(&search);
  return search.found;
}

/* Makes the choice, if the set's image has not started yet, and returns it. */
ISAKIT_INLINE int isakit_settle(const struct isakit_set* set) {
  ((void (*)(void))isakit_follow(&set->start_offset))();
  return __atomic_load_n(isakit_set_choice(set), __ATOMIC_RELAXED);
}

#endif
