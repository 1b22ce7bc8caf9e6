#include "engine.hpp"

int start_count = 0;
thread_local int calls_in_thread = 0;

namespace {

struct Starter {
  Starter() noexcept { ++start_count; }
} starter;

class Square : public Shape {
 public:
  explicit Square(int side) : side_(side) {}
  int area() const override { return side_ * side_; }

 private:
  int side_;
};

}  // namespace

const char* engine_isa() {
#if defined(__AVX512F__)
  return "x86-64-v4";
#elif defined(__AVX2__)
  return "x86-64-v3";
#elif defined(__SSE4_2__)
  return "x86-64-v2";
#else
  return "x86-64";
#endif
}

Shape* make_square(int side) { return new Square(side); }

void fail_with(int code) { throw Failure{code}; }

int take_ticket() {
  ++calls_in_thread;
  return next_ticket();
}

float scaled_mean(float* values, int count) {
  for (int at = 0; at < count; ++at) values[at] = values[at] * 0.3F + 1.1F;
  return mean(values, count);
}

int twice(int value) { return 2 * value; }

Step favourite_step() { return twice; }

int apply(int operation, int value) {
  switch (operation) {
    case 0:
      return value + 3;
    case 1:
      return value * 5;
    case 2:
      return value / 7;
    case 3:
      return twice(value);
    case 4:
      return value ^ 9;
    case 5:
      return __builtin_popcount(static_cast<unsigned>(value));
    default:
      return -1;
  }
}
