/* Data that others can reach exists once; file-local data may follow the ISA. */
#include <stdint.h>

#include "case.h"

extern int counter, zeroed[100];
extern _Thread_local int per_thread;
extern int* const pointer_to_local;
extern const char* const names[2];
const char* advance(void);
int local_value(void);
int lanes(void);
int aligned_as_needed(void);
int count_entries(void);

#ifdef INSIDE
int counter = 40, zeroed[100];
_Thread_local int per_thread = 7;
static int local = 1;
int* const pointer_to_local = &local;
const char* const names[2] = {"first", "second"};
static volatile int private_buffer[IS_HIGH ? 8 : 4];
char padding = 1;
char wants_alignment[3] __attribute__((aligned(IS_HIGH ? 256 : 1))) = {1};

const char* advance(void) {
  ++counter, ++per_thread, ++zeroed[99], ++local, ++private_buffer[0];
  return THIS_ISA;
}
int local_value(void) { return local; }
int lanes(void) { return sizeof private_buffer / sizeof(int) + private_buffer[0]; }
int aligned_as_needed(void) {
  char* volatile address = wants_alignment;
  return (uintptr_t)address % 256 == 0;
}

__attribute__((used, section("registry"))) static const int entry = 5;
extern const int __start_registry[], __stop_registry[];
int count_entries(void) { return (int)(__stop_registry - __start_registry); }
#else
int main(void) {
  counter += 1, per_thread += 1, *pointer_to_local += 10;
  EXPECT_SELECTED(advance());
  EXPECT(counter == 42 && per_thread == 9 && zeroed[99] == 1);
  EXPECT(*pointer_to_local == 12 && local_value() == 12);
  EXPECT(strcmp(names[1], "second") == 0);
  EXPECT(lanes() == (RUNS_HIGH ? 9 : 5));
  EXPECT(aligned_as_needed());
  EXPECT(count_entries() == 1);
  return 0;
}
#endif
