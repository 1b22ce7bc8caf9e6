/* Features, ISA names and selection as pure functions. This is C, with no library calls, because
 * the same text is compiled into users' programs and into the tools. */
#ifndef ISAKIT_DETAIL_FEATURES_H
#define ISAKIT_DETAIL_FEATURES_H

#include "table.h"

#define ISAKIT_INLINE static __inline__ __attribute__((unused))

/* One bit for each row of an architecture's table. Never stored: files hold names. */
typedef __UINT64_TYPE__ isakit_features;
#define ISAKIT_BIT(row) ((isakit_features)1 << (row))

enum isakit_word {
  ISAKIT_L1_ECX,
  ISAKIT_L7_EBX,
  ISAKIT_L7_ECX,
  ISAKIT_L7_EDX,
  ISAKIT_L71_EAX,
  ISAKIT_EXT_ECX,
  ISAKIT_WORDS,
  ISAKIT_HWCAP = 0,
  ISAKIT_HWCAP2 = 1
};

/* The registers that the OS must save before a feature can be used. */
enum isakit_state { ISAKIT_PLAIN, ISAKIT_XSAVE, ISAKIT_YMM, ISAKIT_ZMM, ISAKIT_TILE };

#define ISAKIT_ROW_BITS 6
#define ISAKIT_NO_ROW 63
#define ISAKIT_X86_ID(id, ...) isakit_x86_##id,
#define ISAKIT_ARM_ID(id, ...) isakit_arm_##id,
enum { ISAKIT_X86_FEATURES(ISAKIT_X86_ID) ISAKIT_X86_ROWS, isakit_x86_none = ISAKIT_NO_ROW };
enum { ISAKIT_ARM_FEATURES(ISAKIT_ARM_ID) ISAKIT_ARM_ROWS, isakit_arm_none = ISAKIT_NO_ROW };

struct isakit_row {
  unsigned bit : 5, word : 3, level : 3, state : 3;
  unsigned implies : 3 * ISAKIT_ROW_BITS;
};

/* Names are lists of lines: each line ends in NUL, and an empty line ends the list. */
struct isakit_table {
  const struct isakit_row* rows;
  const char* names;
  const char* levels;
  int count;
};

#define ISAKIT_NAMES(id, names, ...) names "\0"
#define ISAKIT_ROW(arch, word, bit, state, level, a, b, c) \
  {bit, ISAKIT_##word, level, ISAKIT_##state,              \
   (arch##a << ISAKIT_ROW_BITS | arch##b) << ISAKIT_ROW_BITS | arch##c},
#define ISAKIT_X86_ROW(id, names, word, bit, state, level, a, b, c, ...) \
  ISAKIT_ROW(isakit_x86_, word, bit, state, level, a, b, c)
#define ISAKIT_ARM_ROW(id, names, word, bit, state, level, a, b, c, ...) \
  ISAKIT_ROW(isakit_arm_, word, bit, state, level, a, b, c)

/* Built at run time, since a table of pointers would need relocating before it could be read. */
ISAKIT_INLINE void isakit_x86_table(struct isakit_table* table) {
  static const struct isakit_row rows[] = {ISAKIT_X86_FEATURES(ISAKIT_X86_ROW)};
  table->rows = rows;
  table->names = ISAKIT_X86_FEATURES(ISAKIT_NAMES);
  table->levels = ISAKIT_X86_LEVELS;
  table->count = ISAKIT_X86_ROWS;
}

ISAKIT_INLINE void isakit_arm_table(struct isakit_table* table) {
  static const struct isakit_row rows[] = {ISAKIT_ARM_FEATURES(ISAKIT_ARM_ROW)};
  table->rows = rows;
  table->names = ISAKIT_ARM_FEATURES(ISAKIT_NAMES);
  table->levels = ISAKIT_ARM_LEVELS;
  table->count = ISAKIT_ARM_ROWS;
}

ISAKIT_INLINE const char* isakit_next_line(const char* line) {
  while (*line++ != '\0') {
  }
  return line;
}

ISAKIT_INLINE const char* isakit_line_at(const char* lines, int position) {
  for (; position > 0; --position) lines = isakit_next_line(lines);
  return lines;
}

ISAKIT_INLINE int isakit_is_punctuation(char letter) {
  return letter == '-' || letter == '_' || letter == '.';
}

/* Whether `text`, up to a '+' or its end, is the first word of `word`. */
ISAKIT_INLINE int isakit_spells(const char* text, const char* word) {
  for (;; ++text, ++word) {
    while (isakit_is_punctuation(*text)) ++text;
    while (isakit_is_punctuation(*word)) ++word;
    if (*word == ' ' || *word == '\0') return *text == '+' || *text == '\0';
    if ((*text >= 'A' && *text <= 'Z' ? *text + ('a' - 'A') : *text) != *word) return 0;
  }
}

/* The number of the line that has `text` among its words, or -1. */
ISAKIT_INLINE int isakit_find_line(const char* lines, const char* text) {
  int number = 0;
  for (; *lines != '\0'; ++lines, ++number) {
    char before = ' ';
    for (; *lines != '\0'; before = *lines++) {
      if (before == ' ' && isakit_spells(text, lines)) return number;
    }
  }
  return -1;
}

ISAKIT_INLINE isakit_features isakit_with_implied(const struct isakit_table* table,
                                                  isakit_features features) {
  isakit_features before = 0;
  while (before != features) {
    int row = 0;
    for (before = features; row < table->count; ++row) {
      const unsigned implied = table->rows[row].implies;
      if ((before >> row & 1) == 0) continue;
      features |= ISAKIT_BIT(implied & ISAKIT_NO_ROW) |
                  ISAKIT_BIT(implied >> ISAKIT_ROW_BITS & ISAKIT_NO_ROW) |
                  ISAKIT_BIT(implied >> 2 * ISAKIT_ROW_BITS);
    }
  }
  return features & ~ISAKIT_BIT(ISAKIT_NO_ROW);
}

/* Reads a name such as "x86-64-v4+avx512vnni". Returns 0 if it is not understood. */
ISAKIT_INLINE int isakit_parse_isa(const struct isakit_table* table, const char* name,
                                   isakit_features* features) {
  const int level = isakit_find_line(table->levels, name) + 1;
  isakit_features listed = 0;
  int row = 0;
  if (level == 0) return 0;
  for (; row < table->count; ++row) {
    if (table->rows[row].level != 0 && table->rows[row].level <= level) listed |= ISAKIT_BIT(row);
  }
  for (; *name != '\0'; ++name) {
    if (*name != '+') continue;
    row = isakit_find_line(table->names, name + 1);
    if (row < 0) return 0;
    listed |= ISAKIT_BIT(row);
  }
  *features = isakit_with_implied(table, listed);
  return 1;
}

/* The position of the last of `isas`, a list of lines, whose features are all in both the CPU and
 * the cap. The cap cannot rule out the baseline. Returns -1 if the CPU is below the baseline. */
ISAKIT_INLINE int isakit_choose(const struct isakit_table* table, const char* isas,
                                isakit_features cpu, isakit_features cap) {
  int chosen = -1;
  int position = 0;
  for (; *isas != '\0'; isas = isakit_next_line(isas), ++position) {
    isakit_features needed = 0;
    if (isakit_parse_isa(table, isas, &needed) && (needed & ~cpu) == 0) chosen = position;
    if (chosen < 0) break;
    cpu &= cap;
  }
  return chosen;
}

#endif
