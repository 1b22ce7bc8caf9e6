/* A CPU as something that answers questions: a leaf of CPUID, or an entry of the auxiliary vector.
 * Each is asked only when a feature needs it, and only once, since CPUID costs microseconds in a
 * virtual machine. Recorded CPUs go through the same code. */
#ifndef ISAKIT_DETAIL_CPU_H
#define ISAKIT_DETAIL_CPU_H

#include "features.h"

struct isakit_answer {
  unsigned leaf, subleaf;
  unsigned parts[4];
};

/* Fills in the answer's parts. */
typedef void isakit_ask_function(const void* source, struct isakit_answer* answer);

#define ISAKIT_KEPT_ANSWERS 12

struct isakit_cpu {
  isakit_ask_function* ask; /* null for the CPU that runs this */
  const void* source;
  unsigned count;
  struct isakit_answer answers[ISAKIT_KEPT_ANSWERS];
};

ISAKIT_INLINE void isakit_meet_cpu(struct isakit_cpu* cpu, isakit_ask_function* ask,
                                   const void* source) {
  cpu->ask = ask;
  cpu->source = source;
  cpu->count = 0;
}

ISAKIT_INLINE void isakit_ask_host(const void* source, struct isakit_answer* answer);

/* Valid until the next question. */
ISAKIT_INLINE const unsigned* isakit_ask(struct isakit_cpu* cpu, unsigned leaf, unsigned subleaf) {
  struct isakit_answer* answer = cpu->answers;
  for (; answer != cpu->answers + cpu->count; ++answer) {
    if (answer->leaf == leaf && answer->subleaf == subleaf) return answer->parts;
  }
  if (cpu->count == ISAKIT_KEPT_ANSWERS) --cpu->count;
  answer = cpu->answers + cpu->count++;
  answer->leaf = leaf;
  answer->subleaf = subleaf;
  if (cpu->ask) {
    cpu->ask(cpu->source, answer);
  } else {
    isakit_ask_host(cpu->source, answer);
  }
  return answer->parts;
}

ISAKIT_INLINE unsigned isakit_leaf_of(const struct isakit_row* row) {
  return (unsigned)row->is_extended << 31 | row->leaf;
}

ISAKIT_INLINE int isakit_reports(struct isakit_cpu* cpu, const struct isakit_row* row) {
  const unsigned* const parts = isakit_ask(cpu, isakit_leaf_of(row), row->subleaf);
  const unsigned word = parts[row->part + row->position / 32];
  return (word >> row->position % 32 & ((1U << row->width) - 1)) >= row->least;
}

#endif
