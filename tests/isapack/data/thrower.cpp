// With LIBRARY, a library that throws. Otherwise one that catches what it throws.
#include "level.h"

struct Thrown {
  virtual ~Thrown();
  const char* text = level();
};
void throw_level();

#ifdef LIBRARY
Thrown::~Thrown() = default;
void throw_level() { throw Thrown(); }
#else
extern "C" const char* caught_level() {
  try {
    throw_level();
  } catch (const Thrown& thrown) {
    return thrown.text;
  }
  return "nothing";
}
#endif
