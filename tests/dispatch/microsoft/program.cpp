// Prints one fact about library.cpp on each line.
#include <isakit/isakit.h>

#include <typeinfo>

#include "library.hpp"

extern "C" {
void* CreateThread(void*, size_t, unsigned (*)(void*), void*, unsigned, unsigned*);
unsigned WaitForSingleObject(void*, unsigned);
}

namespace {

void show(const char* fact, const char* value) { printf("%s %s\n", fact, value); }
void show(const char* fact, int value) { printf("%s %d\n", fact, value); }

unsigned in_other_thread(void*) {
  show("other_thread", count_in_thread());
  show("thread_initialised_by", thread_initialised_by());
  return 0;
}

}  // namespace

int main() {
  show("selected", isakit_selected("main"));
  show("initialised_by", initialised_by);
  show("pointer", isa_pointer());

  Shape* const shape = make_tile();
  show("virtual", shape->isa());
  show("cross_cast", dynamic_cast<Named*>(shape)->name());
  show("same_type", typeid(*shape) == typeid(Tile));
  show("sides", shape->sides());
  delete shape;

  int destructions = 0;
  try {
    throw_overflow(&destructions);
  } catch (const Failure& failure) {
    show("thrown_by", failure.isa);
  }
  show("destructions", destructions);
  show("caught_by", catch_from([] { throw Overflow(); }));
  show("survived_by", survive(0xe0000001));

  count_in_thread();
  WaitForSingleObject(CreateThread(nullptr, 0, in_other_thread, nullptr, 0, nullptr), ~0U);
  show("this_thread", count_in_thread());

  show("tickets", 10 * ticket_in_library() + ticket);
  count_calls_in_library();
  show("calls", count_calls());
  show("weight", static_cast<int>(weigh(1, 2, 3, 4, 5, 6)));
  show("chosen", choose(1) + choose(2) + choose(3));
}
