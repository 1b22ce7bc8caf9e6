// The interface of library.cpp, which is dispatched, to program.cpp, which is not.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#if defined(EXPORTING)
#define API __declspec(dllexport)
#elif defined(IMPORTING)
#define API __declspec(dllimport)
#else
#define API
#endif

struct API Shape {
  virtual ~Shape();
  virtual const char* isa() const;
  __declspec(noinline) int sides() const { return count; }
  int count = 4;
};

struct Named {
  virtual const char* name() const { return "named"; }
};

struct Tile : virtual Shape, Named {
  const char* name() const override { return "tile"; }
};

struct Failure {
  const char* isa;
  virtual ~Failure() = default;
};

struct Overflow : Named, Failure {};

API int next_ticket();

// This ABI has no guard for it: the object whose copy the linker keeps initialises it.
inline int ticket = next_ticket();

__declspec(noinline) inline int count_calls() {
  static int calls = next_ticket() * 0;
  return ++calls;
}

API extern const char* initialised_by;
API extern const char* (*isa_pointer)();

API Shape* make_tile();
API void throw_overflow(int* destructions);
API const char* catch_from(void (*thrower)());
API const char* survive(unsigned code);
API int count_in_thread();
API const char* thread_initialised_by();
API int ticket_in_library();
API int count_calls_in_library();
API float __vectorcall weigh(float a, float b, float c, float d, float e, float f);
API int choose(int which);
