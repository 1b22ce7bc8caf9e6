// The interface of library.cpp, which is dispatched, to program.cpp, which is not.
#pragma once

#include <stdexcept>

#if defined(EXPORTING)
#define API __declspec(dllexport)
#elif defined(IMPORTING)
#define API __declspec(dllimport)
#else
#define API
#endif

#ifndef ISAKIT_ISA
#define ISAKIT_ISA "ordinary"
#endif

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct API Shape {
  virtual ~Shape();
  virtual const char* isa() const;
  __attribute__((noinline)) int sides() const { return count; }
  int count = 4;
};

using IsaFunction = const char* (*)();

__attribute__((noinline)) inline const char* inline_isa() { return ISAKIT_ISA; }
__attribute__((noinline)) inline const char* escaping_name() { return "escaping"; }

extern "C" {
API extern int counter;
API extern const char* const greeting;
API extern const char* initialised_by;
API extern IsaFunction isa_pointer;

API const char* library_isa();
API IsaFunction escaping_address();
API int step(int operation);
API int sides_of(const Shape& shape);
API void throw_through(void (*thrower)(), int* destructions);
API const char* catch_from(void (*thrower)());
API int* thread_counter();
API int count_in_thread();
API double weigh(double a, int b, double c, int d, double e);
API char* large_buffer();
}
