/* Features, ISA names and selection as pure functions. This is C, with no library calls, because
 * the same text is compiled into users' programs and into the tools. */
#ifndef ISAKIT_DETAIL_FEATURES_H
#define ISAKIT_DETAIL_FEATURES_H

#include "table.h"

#define ISAKIT_INLINE static __inline__ __attribute__((unused))

/* The registers that the OS must save before a feature can be used. */
enum isakit_state { ISAKIT_PLAIN, ISAKIT_XSAVE, ISAKIT_YMM, ISAKIT_ZMM, ISAKIT_TILE, ISAKIT_EGPR };

enum { ISAKIT_EAX, ISAKIT_EBX, ISAKIT_ECX, ISAKIT_EDX, ISAKIT_HWCAP = 16, ISAKIT_HWCAP2 = 26 };

/* The CPU has the feature if `width` bits at `position` in its answer make at least `least`. */
struct isakit_row {
  unsigned leaf : 7, is_extended : 1, subleaf : 2, part : 2;
  unsigned position : 6, width : 4, least : 4;
  unsigned state : 3, level : 3;
};

#define ISAKIT_CPUID(leaf, subleaf, part) (leaf) & 0x7FFFFFFF, (leaf) >> 31, subleaf, ISAKIT_##part
#define ISAKIT_AUXV(entry) ISAKIT_##entry, 0, 0, 0
#define ISAKIT_FIELD_BIT(position) position, 1, 1
#define ISAKIT_FIELD_VERSION(position, width, least) position, width, least

/* Names are lists of lines: each line ends in NUL, and an empty line ends the list. */
struct isakit_table {
  const struct isakit_row* rows;
  const char* names;
  const char* implied; /* a line for each row, whose bytes are rows counted from 1 */
  const char* levels;
  int count;
};

#define ISAKIT_ROW_ID(id, ...) isakit_row_##id,
#define ISAKIT_ROW_NAMES(id, names, ...) names "\0"
#define ISAKIT_ROW_MARK(...) "."
#define ISAKIT_ROW(id, names, where, how, state, level, ...) \
  {ISAKIT_##where, ISAKIT_FIELD_##how, ISAKIT_##state, level},

/* The two macros take turns along a chain of parentheses. The name that is left over at its end is
 * one of these zeros, which ends the line. */
enum { ISAKIT_ALONE = 0, ISAKIT_WITH = 0, ISAKIT_AND_WITH = 0 };
#define ISAKIT_WITH(id) isakit_row_##id, ISAKIT_AND_WITH
#define ISAKIT_AND_WITH(id) isakit_row_##id, ISAKIT_WITH
#define ISAKIT_ROW_IMPLIED(id, names, where, how, state, level, implied, ...) ISAKIT_##implied,

/* Defines isakit_x86_64_table() and so on. They fill the table in at run time, since one of
 * pointers would need relocating before it could be read. */
#define ISAKIT_DEFINE_TABLE(arch, ARCH)                                                    \
  ISAKIT_INLINE void isakit_##arch##_table(struct isakit_table* table) {                   \
    enum { isakit_row_none, ISAKIT_##ARCH##_FEATURES(ISAKIT_ROW_ID) isakit_rows_end };     \
    static const struct isakit_row rows[] = {ISAKIT_##ARCH##_FEATURES(ISAKIT_ROW)};        \
    static const unsigned char implied[] = {ISAKIT_##ARCH##_FEATURES(ISAKIT_ROW_IMPLIED)}; \
    table->implied = (const char*)implied;                                                 \
    table->rows = rows;                                                                    \
    table->names = ISAKIT_##ARCH##_FEATURES(ISAKIT_ROW_NAMES);                             \
    table->levels = ISAKIT_##ARCH##_LEVELS;                                                \
    table->count = isakit_rows_end - 1;                                                    \
  }
ISAKIT_ARCHITECTURES(ISAKIT_DEFINE_TABLE)

#define ISAKIT_ROOM_FOR_ROWS(arch, ARCH) \
  char arch[sizeof ISAKIT_##ARCH##_FEATURES(ISAKIT_ROW_MARK)];
union isakit_longest_table {
  ISAKIT_ARCHITECTURES(ISAKIT_ROOM_FOR_ROWS)
};
#define ISAKIT_MOST_ROWS (sizeof(union isakit_longest_table) - 1)

/* The lowest bit says whether a feature can be used, so a status also serves as a flag. */
enum isakit_status { ISAKIT_ABSENT, ISAKIT_USABLE, ISAKIT_DISABLED /* by the OS */ };

/* A flag for each row of an architecture's table. Never stored: files hold names. */
struct isakit_features {
  unsigned char has[ISAKIT_MOST_ROWS];
};

/* Through a volatile, or the compiler would call memset. */
ISAKIT_INLINE void isakit_fill(struct isakit_features* features, unsigned char value) {
  volatile unsigned char* at = features->has;
  while (at != features->has + ISAKIT_MOST_ROWS) *at++ = value;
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

/* Adds the row's feature, and all that it implies. */
ISAKIT_INLINE void isakit_add_feature(const struct isakit_table* table, int row,
                                      struct isakit_features* features) {
  const char* implied = 0;
  if (row < 0 || features->has[row]) return;
  features->has[row] = 1;
  for (implied = isakit_line_at(table->implied, row); *implied != '\0'; ++implied)
    isakit_add_feature(table, (unsigned char)*implied - 1, features);
}

/* Reads a name such as "x86-64-v4+avx512vnni". Returns 0 if it is not understood. */
ISAKIT_INLINE int isakit_parse_isa(const struct isakit_table* table, const char* name,
                                   struct isakit_features* features) {
  const int level = isakit_find_line(table->levels, name) + 1;
  int row = 0;
  isakit_fill(features, 0);
  for (; row < table->count; ++row) {
    const int lowest = table->rows[row].level;
    if (lowest != 0 && lowest <= level) isakit_add_feature(table, row, features);
  }
  for (; *name != '\0' && row >= 0; ++name) {
    if (*name != '+') continue;
    row = isakit_find_line(table->names, name + 1);
    isakit_add_feature(table, row, features);
  }
  return level != 0 && row >= 0;
}

/* The position of the last of `isas`, a list of lines, whose features are all in both the CPU and
 * the cap. The cap cannot rule out the baseline. Returns -1 if the CPU is below the baseline. */
ISAKIT_INLINE int isakit_choose(const struct isakit_table* table, const char* isas,
                                const struct isakit_features* cpu,
                                const struct isakit_features* cap) {
  int chosen = -1;
  int position = 0;
  for (; *isas != '\0'; isas = isakit_next_line(isas), ++position) {
    struct isakit_features needed;
    int fits = isakit_parse_isa(table, isas, &needed);
    int row = 0;
    for (; row < table->count; ++row) {
      if (needed.has[row]) fits &= cpu->has[row] & ((position == 0) | cap->has[row]);
    }
    if (fits) chosen = position;
    if (chosen < 0) break;
  }
  return chosen;
}

#endif
