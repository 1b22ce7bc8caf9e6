#include "library.hpp"

extern "C" void RaiseException(unsigned, unsigned, unsigned, const void*);

namespace {

struct Counted {
  int* destructions;
  ~Counted() { ++*destructions; }
};

const char* isa() { return ISAKIT_ISA; }

const char* volatile own_isa = ISAKIT_ISA;
thread_local const char* thread_isa = own_isa;
thread_local int thread_count = 7;
int tickets;

}  // namespace

// Its filter is a function of its own, in this one's group.
template <class Code>
__declspec(noinline) const char* raise_and_survive(Code code) {
  __try {
    RaiseException(code, 0, 0, nullptr);
  } __except (_exception_code() == code) {
    return ISAKIT_ISA;
  }
  return "nothing";
}

const char* initialised_by = own_isa;
const char* (*isa_pointer)() = isa;

Shape::~Shape() = default;
const char* Shape::isa() const { return ISAKIT_ISA; }

int next_ticket() { return ++tickets; }
Shape* make_tile() { return new Tile; }

void throw_overflow(int* destructions) {
  const Counted counted{destructions};
  Overflow overflow;
  overflow.isa = isa_pointer();
  throw overflow;
}

const char* catch_from(void (*thrower)()) {
  try {
    thrower();
  } catch (int) {
    return "int";
  } catch (Failure) {
    return ISAKIT_ISA;
  }
  return "nothing";
}

const char* survive(unsigned code) { return raise_and_survive(code); }
int count_in_thread() { return ++thread_count; }
const char* thread_initialised_by() { return thread_isa; }
int ticket_in_library() { return ticket; }
int count_calls_in_library() { return count_calls(); }

float __vectorcall weigh(float a, float b, float c, float d, float e, float f) {
  return a + 10 * (b + 10 * (c + 10 * (d + 10 * (e + 10 * f))));
}

int choose(int which) {
  switch (which) {
    case 0:
      return puts("zero");
    case 1:
      return atoi("11");
    case 2:
      return atoi("20") + 2;
    case 3:
      return atoi("11") * 3;
    default:
      return -1;
  }
}
