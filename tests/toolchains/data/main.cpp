#include <pthread.h>

#include <cstdio>

#include "engine.hpp"

namespace {

void* in_thread(void* /*unused*/) {
  const int ticket = take_ticket();
  std::printf("thread %d %d\n", ticket, calls_in_thread);
  return nullptr;
}

int caught() {
  try {
    fail_with(42);
  } catch (const Failure& failure) {
    return failure.code;
  }
  return 0;
}

// A dispatched call from the earliest constructor that a program can have.
const char* early_isa = nullptr;
__attribute__((constructor(101))) void call_early() { early_isa = sum_isa(); }

}  // namespace

int main() {
  std::printf("%s %s %s\n", engine_isa(), sum_isa(), early_isa);
  const Shape* square = make_square(7);
  std::printf("starts %d area %d caught %d\n", start_count, square->area(), caught());
  delete square;

  next_ticket();
  take_ticket();
  pthread_t thread{};
  pthread_create(&thread, nullptr, in_thread, nullptr);
  pthread_join(thread, nullptr);
  std::printf("ticket %d same %d\n", next_ticket(), favourite_step() == twice ? 1 : 0);

  constexpr int count = 100;
  float reals[count];
  int integers[count];
  for (int at = 0; at < count; ++at) {
    integers[at] = apply(at % 7, at);
    reals[at] = static_cast<float>(integers[at]);
  }
  const float scaled = scaled_mean(reals, count);
  std::printf("%a %a %d\n", scaled, mean(reals, count), sum_above(integers, count, 20));
}
