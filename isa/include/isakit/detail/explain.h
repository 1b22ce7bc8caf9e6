/* The choice for this process, and the lines that explain it. Everything that selects uses these,
 * so that the cap and the messages are the same everywhere. `isas` is a list of lines. */
#ifndef ISAKIT_DETAIL_EXPLAIN_H
#define ISAKIT_DETAIL_EXPLAIN_H

#include "detect.h"

#define ISAKIT_CAP_VARIABLE "ISAKIT_MAX_ISA"
#define ISAKIT_VERBOSE_VARIABLE "ISAKIT_VERBOSE"
#define ISAKIT_REFUSAL_STATUS 126

struct isakit_decision {
  struct isakit_features cpu; /* an isakit_status for each feature that the ISAs name */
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

/* `cap` is the variable's value, or null. */
ISAKIT_INLINE void isakit_decide(struct isakit_cpu* cpu, const char* isas, const char* cap,
                                 struct isakit_decision* decision) {
  struct isakit_table table;
  struct isakit_features allowed, needed;
  const char* isa = isas;
  int row = 0;
  ISAKIT_HOST(table)(&table);
  isakit_fill(&decision->cpu, ISAKIT_ABSENT);
  isakit_fill(&allowed, 1);
  decision->cap_understood = !cap || *cap == '\0' || isakit_parse_isa(&table, cap, &allowed);
  if (!decision->cap_understood) isakit_fill(&allowed, 0);
  for (; *isa != '\0'; isa = isakit_next_line(isa)) {
    isakit_parse_isa(&table, isa, &needed);
    for (row = 0; row < table.count; ++row) {
      if (needed.has[row])
        decision->cpu.has[row] = (unsigned char)ISAKIT_HOST(status)(cpu, table.rows + row);
    }
  }
  /* What the OS allows only on request is requested only once it is chosen. */
  for (;;) {
    decision->chosen = isakit_choose(&table, isas, &decision->cpu, &allowed);
    if (decision->chosen < 0) return;
    isakit_parse_isa(&table, isakit_line_at(isas, decision->chosen), &needed);
    row = 0;
    while (row < table.count && (!needed.has[row] || isakit_is_permitted(table.rows + row))) ++row;
    if (row == table.count) return;
    decision->cpu.has[row] = ISAKIT_DISABLED;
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

/* Names the ISA, then what keeps this process from it. */
ISAKIT_INLINE void isakit_say_obstacles(struct isakit_text* text, const char* isa,
                                        const struct isakit_decision* decision) {
  struct isakit_table table;
  struct isakit_features needed;
  const char* last_words = ": " ISAKIT_CAP_VARIABLE " rules it out";
  int status = ISAKIT_ABSENT;
  ISAKIT_HOST(table)(&table);
  isakit_parse_isa(&table, isa, &needed);
  isakit_say(text, isa);
  for (; status <= ISAKIT_DISABLED; status += ISAKIT_DISABLED) {
    const char* lead = status == ISAKIT_ABSENT ? ": this CPU lacks " : ": the OS has not enabled ";
    const char* name = table.names;
    int row = 0;
    for (; row < table.count; ++row, name = isakit_next_line(name)) {
      if (!needed.has[row] || decision->cpu.has[row] != status) continue;
      isakit_say(text, lead);
      isakit_say_until(text, name, ' ');
      lead = ", ";
      last_words = "";
    }
  }
  isakit_say(text, last_words);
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
