#include "library.hpp"

#include <array>
#include <cstdio>

namespace {

const char* initialise() {
  std::puts("initialising");
  return ISAKIT_ISA;
}

class CountsDestruction {
 public:
  explicit CountsDestruction(int* count) : count_(count) {}
  ~CountsDestruction() { ++*count_; }

 private:
  int* count_;
};

thread_local int per_thread = 7;
std::array<char, 1 << 24> buffer;

}  // namespace

int counter = 10;
const char* const greeting = "hello";
const char* initialised_by = initialise();
IsaFunction isa_pointer = library_isa;

Shape::~Shape() = default;
const char* Shape::isa() const { return ISAKIT_ISA; }

const char* library_isa() { return inline_isa(); }
IsaFunction escaping_address() { return escaping_name; }
int sides_of(const Shape& shape) { return shape.sides(); }
int* thread_counter() { return &per_thread; }
int count_in_thread() { return ++per_thread; }
char* large_buffer() { return buffer.data(); }
double weigh(double a, int b, double c, int d, double e) {
  return a + 10 * b + 100 * c + 1000 * d + 10000 * e;
}

// Its jump table shares a section with the greeting's text.
int step(int operation) {
  switch (operation) {
    case 0:
      return counter += 1;
    case 1:
      return counter *= 3;
    case 2:
      return counter ^= 5;
    case 3:
      return counter /= 2;
    case 4:
      return counter = 77;
    case 5:
      return counter <<= 2;
    default:
      throw Failure(ISAKIT_ISA);
  }
}

void throw_through(void (*thrower)(), int* destructions) {
  const CountsDestruction guard(destructions);
  thrower();
}

const char* catch_from(void (*thrower)()) {
  try {
    thrower();
  } catch (const Failure&) {
    return ISAKIT_ISA;
  }
  return "nothing";
}
