/* A set's record in the manifest, as the running program sees it. It has the shape of an ELF note
 * on every platform. */
#ifndef ISAKIT_DETAIL_MANIFEST_H
#define ISAKIT_DETAIL_MANIFEST_H

#include "features.h"

#define ISAKIT_MANIFEST_OWNER "isakit"
#define ISAKIT_MANIFEST_VERSION 1
#define ISAKIT_SET_HELD 1 /* in `flags`: sources that are only held to a baseline */
#define ISAKIT_SET_ON_CALL \
  2 /* in `flags`: below its baseline it refuses a call, but not the start */

struct isakit_set {
  unsigned owner_size; /* of ISAKIT_MANIFEST_OWNER, with its NUL */
  unsigned size;       /* of everything after `owner` */
  unsigned version;
  char owner[8];
  /* Offsets count from the field that holds them, so the record needs no relocation at load time.
   * The choice is a byte: 0 before selection and below the baseline, else the ISA's position + 1.
   * In an ELF note the first offset leads instead to the copy of the record that the program uses.
   */
  int choice_offset;
  int start_offset; /* a void(void) function that makes the choice if it is not yet made */
  unsigned flags;
  /* Lines follow: the set's name, its id, each ISA's canonical name, and an empty one. */
};

ISAKIT_INLINE const char* isakit_set_name(const struct isakit_set* set) {
  return (const char*)(set + 1);
}

/* The name of the ISA at `position`, followed by the later ones; empty after the last. */
ISAKIT_INLINE const char* isakit_set_isa(const struct isakit_set* set, int position) {
  return isakit_line_at(isakit_set_name(set), position + 2);
}

ISAKIT_INLINE __UINTPTR_TYPE__ isakit_follow(const int* offset) {
  return (__UINTPTR_TYPE__)offset + (__UINTPTR_TYPE__)(__INTPTR_TYPE__)*offset;
}

ISAKIT_INLINE unsigned char* isakit_set_choice(const struct isakit_set* set) {
  return (unsigned char*)isakit_follow(&set->choice_offset);
}

#endif
