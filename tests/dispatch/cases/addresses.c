/* A function has one address, whoever takes it, and a call through it reaches the right variant. */
#include "case.h"

typedef const char* (*Getter)(void);
const char* exported(void);
const char* other_name(void);
const char* replaceable(void);
const char* call_replaceable(void);
Getter address_of_exported(void);
Getter address_of_local(void);
void* recursive(int depth);
int interpret(const unsigned char* program);
extern const Getter table[2];

#ifdef INSIDE
OPAQUE const char* exported(void) { return THIS_ISA; }
const char* other_name(void) __attribute__((alias("exported")));
static OPAQUE const char* local(void) { return &THIS_ISA[0]; }
const Getter table[2] = {exported, local};
Getter address_of_exported(void) { return exported; }
Getter address_of_local(void) { return local; }

static OPAQUE void* own_address(int depth) {
  USE_THE_ISA();
  return depth > 0 ? own_address(depth - 1) : (void*)own_address;
}
void* (*const stored_own_address)(int) = own_address;
void* recursive(int depth) { return own_address(depth); }

__attribute__((weak)) const char* replaceable(void) { return THIS_ISA; }
const char* call_replaceable(void) { return replaceable(); }

int interpret(const unsigned char* program) {
  static const void* const steps[] = {&&stop, &&add, &&twice};
  int value = 0;
  goto* steps[*program++];
add:
  USE_THE_ISA();
  value += 1 + IS_HIGH;
  goto* steps[*program++];
twice:
  value *= 2;
  goto* steps[*program++];
stop:
  return value;
}
#else
extern void* (*const stored_own_address)(int);
const char* replaceable(void) { return "replaced"; }

int main(void) {
  const unsigned char program[] = {1, 2, 2, 0};
  volatile Getter by_name = exported, by_alias = other_name;
  EXPECT_SELECTED(exported());
  EXPECT_SELECTED(other_name());
  EXPECT_SELECTED(table[0]());
  EXPECT_SELECTED(table[1]());
  EXPECT(by_name == by_alias && by_name == table[0] && by_name == address_of_exported());
  EXPECT(table[1] == address_of_local());
  EXPECT(recursive(2) == (void*)stored_own_address);
  EXPECT(strcmp(call_replaceable(), "replaced") == 0);
  EXPECT(interpret(program) == (RUNS_HIGH ? 8 : 4));
  return 0;
}
#endif
