/* The choice for this process, and the lines that explain it. Everything that selects uses these,
 * so that the cap and the messages are the same everywhere. `isas` is a list of lines. */
#ifndef ISAKIT_DETAIL_EXPLAIN_H
#define ISAKIT_DETAIL_EXPLAIN_H

#include "detect.h"

#define ISAKIT_CAP_VARIABLE "ISAKIT_MAX_ISA"
#define ISAKIT_VERBOSE_VARIABLE "ISAKIT_VERBOSE"
#define ISAKIT_REFUSAL_STATUS 126

struct isakit_decision {
  struct isakit_cpu cpu;
  isakit_features cap;
  int cap_understood;
  int chosen; /* a position in `isas`, or -1 below the baseline */
};

/* Set `size` to 0 before use. What does not fit is dropped; one byte stays free for an ending. */
struct isakit_text {
  unsigned size;
  char bytes[1020];
};

ISAKIT_INLINE int isakit_is_verbose(const char* value) {
  return value && *value != '\0' && *value != '0';
}

/* Fills in `decision`, whose `cpu` the caller has set. `cap` is the variable's value, or null. */
ISAKIT_INLINE void isakit_decide(const char* isas, const char* cap,
                                 struct isakit_decision* decision) {
  struct isakit_table table;
  isakit_host_table(&table);
  decision->cap = ~(isakit_features)0;
  decision->cap_understood = !cap || *cap == '\0' || isakit_parse_isa(&table, cap, &decision->cap);
  if (!decision->cap_understood) decision->cap = 0;
  for (;;) {
    isakit_features needed = 0;
    decision->chosen = isakit_choose(&table, isas, decision->cpu.usable, decision->cap);
    isakit_parse_isa(&table, isakit_line_at(isas, decision->chosen), &needed);
    if (decision->chosen < 0 || !(needed & ISAKIT_TILE_FEATURES) || isakit_request_tiles()) return;
    decision->cpu.usable &= ~ISAKIT_TILE_FEATURES;
  }
}

/* Appends up to `end`. Control characters could steer a terminal, so they become '?'. */
ISAKIT_INLINE void isakit_say_until(struct isakit_text* text, const char* words, char end) {
  for (; *words != '\0' && *words != end && text->size + 1 < sizeof text->bytes; ++words) {
    text->bytes[text->size++] = (char)((unsigned char)*words < ' ' ? '?' : *words);
  }
}

ISAKIT_INLINE void isakit_say(struct isakit_text* text, const char* words) {
  isakit_say_until(text, words, '\0');
}

ISAKIT_INLINE void isakit_say_features(struct isakit_text* text, const char* lead,
                                       isakit_features features) {
  struct isakit_table table;
  isakit_host_table(&table);
  for (; features != 0; features >>= 1, table.names = isakit_next_line(table.names)) {
    if ((features & 1) == 0) continue;
    isakit_say(text, lead);
    isakit_say_until(text, table.names, ' ');
    lead = ", ";
  }
}

/* Names the ISA, then what keeps this process from it. */
ISAKIT_INLINE void isakit_say_obstacles(struct isakit_text* text, const char* isa,
                                        const struct isakit_decision* decision) {
  struct isakit_table table;
  isakit_features needed = 0;
  isakit_host_table(&table);
  isakit_parse_isa(&table, isa, &needed);
  isakit_say(text, isa);
  isakit_say_features(text, ": this CPU lacks ", needed & ~decision->cpu.present);
  isakit_say_features(text, ": the OS has not enabled ",
                      needed & decision->cpu.present & ~decision->cpu.usable);
  if ((needed & ~decision->cpu.usable) == 0) {
    isakit_say(text, ": " ISAKIT_CAP_VARIABLE " rules it out");
  }
}

ISAKIT_INLINE void isakit_say_subject(struct isakit_text* text, const char* name) {
  isakit_say(text, "isakit: ");
  isakit_say(text, name);
}

ISAKIT_INLINE void isakit_say_bad_cap(struct isakit_text* text, const char* cap) {
  isakit_say_subject(text, ISAKIT_CAP_VARIABLE "=");
  isakit_say(text, cap);
  isakit_say(text, " is no known ISA, so the baseline runs");
}

/* The verbose line, for a decision that chose something. */
ISAKIT_INLINE void isakit_say_choice(struct isakit_text* text, const char* name, const char* isas,
                                     const struct isakit_decision* decision) {
  const char* chosen = isakit_line_at(isas, decision->chosen);
  isakit_say_subject(text, name);
  isakit_say(text, " runs ");
  isakit_say(text, chosen);
  if (*isakit_next_line(chosen) == '\0') return;
  isakit_say(text, "; not ");
  isakit_say_obstacles(text, isakit_next_line(chosen), decision);
}

ISAKIT_INLINE void isakit_say_refusal(struct isakit_text* text, const char* name, const char* isas,
                                      const struct isakit_decision* decision) {
  isakit_say_subject(text, name);
  isakit_say(text, " needs ");
  isakit_say_obstacles(text, isas, decision);
  isakit_say(text, ". Use a build for older CPUs or, in a VM, a newer CPU model such as 'host'.");
}

#endif
