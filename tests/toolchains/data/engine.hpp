// A little of everything that a rewritten object must keep: inline functions, virtual calls,
// exceptions, thread-locals, initialisers, jump tables and function pointers.
#pragma once

struct Shape {
  virtual ~Shape() = default;
  virtual int area() const { return 1; }
};

struct Failure {
  int code;
};

inline int next_ticket() {
  static int last = 0;
  return ++last;
}

inline float mean(const float* values, int count) {
  float sum = 0;
  for (int at = 0; at < count; ++at) sum += values[at];
  return sum / static_cast<float>(count);
}

using Step = int (*)(int);

extern int start_count;
extern thread_local int calls_in_thread;

const char* engine_isa();
Shape* make_square(int side);
void fail_with(int code);
int take_ticket();
float scaled_mean(float* values, int count);
int twice(int value);
Step favourite_step();
int apply(int operation, int value);

extern "C" {
const char* sum_isa();
int sum_above(const int* values, int count, int floor);
int never_called(int value);
}
