/* What the CPU has and the OS allows. Nothing is inferred from a vendor, a model number or another
 * feature, and CPUID sits behind a seam so that recorded CPUs go through the same code. */
#ifndef ISAKIT_DETAIL_DETECT_H
#define ISAKIT_DETAIL_DETECT_H

#include "features.h"

struct isakit_cpu {
  isakit_features present; /* what the CPU reports */
  isakit_features usable;  /* the part of it whose registers the OS saves */
};

/* Fills in EAX, EBX, ECX and EDX. */
typedef void isakit_cpuid_function(const void* source, unsigned leaf, unsigned subleaf,
                                   unsigned* registers);
typedef unsigned isakit_xcr0_function(const void* source);

/* `states` has one bit for each isakit_state that the OS provides. */
ISAKIT_INLINE void isakit_decode(const struct isakit_table* table, const unsigned* words,
                                 unsigned states, struct isakit_cpu* cpu) {
  int row = 0;
  cpu->present = 0;
  cpu->usable = 0;
  for (; row < table->count; ++row) {
    if ((words[table->rows[row].word] >> table->rows[row].bit & 1) == 0) continue;
    cpu->present |= ISAKIT_BIT(row);
    if (states >> table->rows[row].state & 1) cpu->usable |= ISAKIT_BIT(row);
  }
}

/* Runs five CPUIDs at most, since each costs microseconds in a virtual machine. */
ISAKIT_INLINE void isakit_x86_detect(isakit_cpuid_function* cpuid, isakit_xcr0_function* read_xcr0,
                                     const void* source, struct isakit_cpu* cpu) {
  const unsigned osxsave_bit = 27;
  const unsigned extended_features_leaf = 0x80000001; /* every x86-64 CPU has it */
  const unsigned ymm_state = 0x06, zmm_state = 0xE6, tile_state = 0x60000;
  struct isakit_table table;
  unsigned words[ISAKIT_WORDS];
  unsigned registers[4];
  unsigned states = 1U << ISAKIT_PLAIN;

  words[ISAKIT_L7_EBX] = words[ISAKIT_L7_ECX] = words[ISAKIT_L7_EDX] = words[ISAKIT_L71_EAX] = 0;
  cpuid(source, 0, 0, registers);
  if (registers[0] >= 7) { /* a leaf above the highest repeats the highest one's answer */
    cpuid(source, 7, 0, registers);
    words[ISAKIT_L7_EBX] = registers[1];
    words[ISAKIT_L7_ECX] = registers[2];
    words[ISAKIT_L7_EDX] = registers[3];
    if (registers[0] >= 1) {
      cpuid(source, 7, 1, registers);
      words[ISAKIT_L71_EAX] = registers[0];
    }
  }
  cpuid(source, extended_features_leaf, 0, registers);
  words[ISAKIT_EXT_ECX] = registers[2];
  cpuid(source, 1, 0, registers);
  words[ISAKIT_L1_ECX] = registers[2];

  if (registers[2] >> osxsave_bit & 1) { /* XGETBV traps without it */
    const unsigned xcr0 = read_xcr0(source);
    states |= 1U << ISAKIT_XSAVE;
    if ((xcr0 & ymm_state) == ymm_state) states |= 1U << ISAKIT_YMM;
    if ((xcr0 & zmm_state) == zmm_state) states |= 1U << ISAKIT_ZMM;
    if ((xcr0 & tile_state) == tile_state) states |= 1U << ISAKIT_TILE;
  }
  isakit_x86_table(&table);
  isakit_decode(&table, words, states, cpu);
}

ISAKIT_INLINE void isakit_arm_detect(unsigned long hwcap, unsigned long hwcap2,
                                     struct isakit_cpu* cpu) {
  struct isakit_table table;
  unsigned words[2];
  words[ISAKIT_HWCAP] = (unsigned)hwcap;
  words[ISAKIT_HWCAP2] = (unsigned)hwcap2;
  isakit_arm_table(&table);
  isakit_decode(&table, words, 1U << ISAKIT_PLAIN, cpu);
}

#if defined(__x86_64__)

#define ISAKIT_HOST_ALWAYS ISAKIT_X86_ALWAYS
#define isakit_host_table isakit_x86_table
#define ISAKIT_TILE_FEATURES                                           \
  (ISAKIT_BIT(isakit_x86_amx_tile) | ISAKIT_BIT(isakit_x86_amx_int8) | \
   ISAKIT_BIT(isakit_x86_amx_bf16))

ISAKIT_INLINE void isakit_host_cpuid(const void* source, unsigned leaf, unsigned subleaf,
                                     unsigned* registers) {
  (void)source;
  __asm__ volatile("cpuid"
                   : "=a"(registers[0]), "=b"(registers[1]), "=c"(registers[2]), "=d"(registers[3])
                   : "a"(leaf), "c"(subleaf));
}

ISAKIT_INLINE unsigned isakit_host_xcr0(const void* source) {
  unsigned low = 0;
  (void)source;
  __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

ISAKIT_INLINE void isakit_host_detect(struct isakit_cpu* cpu) {
  isakit_x86_detect(isakit_host_cpuid, isakit_host_xcr0, "", cpu);
}

/* Linux traps AMX instructions until the process has asked for their registers. Asking enlarges
 * every signal frame, so it is left until AMX is wanted. */
ISAKIT_INLINE int isakit_request_tiles(void) {
#if defined(__linux__)
  const long arch_prctl_call = 158, request_permission = 0x1023, tile_data = 18;
  long result = arch_prctl_call;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"(request_permission), "S"(tile_data)
                   : "rcx", "r11", "memory");
  return result == 0;
#else
  return 1;
#endif
}

#else

#define ISAKIT_HOST_ALWAYS ISAKIT_ARM_ALWAYS
#define isakit_host_table isakit_arm_table
#define ISAKIT_TILE_FEATURES ((isakit_features)0)

#if defined(__aarch64__) && defined(__linux__)
extern unsigned long isakit_getauxval(unsigned long) __asm__("getauxval");

/* The kernel's word is the only safe one: reading an ID register traps on some systems. */
ISAKIT_INLINE void isakit_host_detect(struct isakit_cpu* cpu) {
  const unsigned long hwcap_entry = 16, hwcap2_entry = 26;
  /* Through a pointer, because lazy binding would not preserve a caller's SVE arguments. */
  unsigned long (*volatile const read_entry)(unsigned long) = isakit_getauxval;
  isakit_arm_detect(read_entry(hwcap_entry), read_entry(hwcap2_entry), cpu);
}
#else
ISAKIT_INLINE void isakit_host_detect(struct isakit_cpu* cpu) { isakit_arm_detect(0, 0, cpu); }
#endif

ISAKIT_INLINE int isakit_request_tiles(void) { return 0; }

#endif

#endif
