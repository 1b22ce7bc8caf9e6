// Dispatched twice: by the released isacc with -DPART=old_part, and by today's.
#include "parts.hpp"

#ifndef PART
#define PART new_part
#endif

namespace PART {

static const int level_at_start_up = running_level();

Report report() {
  Report made{running_level(), level_at_start_up, inline_level(),
              next_ticket(),   addressed_level,   {}};
  while (made.numbers.size() < 100) made.numbers.push_back(made.level);
  return made;
}

void throw_shape() { throw Shape(); }

int level_caught_from(void (*thrower)()) {
  try {
    thrower();
  } catch (const Shape& shape) {
    return shape.level();
  }
  return 0;
}

}  // namespace PART
