// Prints what it sees of the library, one fact a line.
#include <isakit/isakit.h>

#include <cstdio>
#include <memory>
#include <thread>

#include "library.hpp"

namespace {

void show(const char* name, const char* value) { std::printf("%s %s\n", name, value); }
void show(const char* name, int value) { std::printf("%s %d\n", name, value); }

void fail() { step(-1); }

void show_exceptions() {
  int destructions = 0;
  try {
    throw_through(fail, &destructions);
  } catch (const Failure& failure) {
    show("thrown_by", failure.what());
  }
  show("destructions", destructions);
  show("caught_by", catch_from([] { throw Failure("program"); }));
}

void show_thread_locals() {
  *thread_counter() = 100;
  std::thread([] { show("other_thread", count_in_thread()); }).join();
  show("this_thread", count_in_thread());
}

}  // namespace

int main() {
  show("selected", isakit_selected("main"));
  show("unknown_set", isakit_selected("other") == nullptr ? "null" : "found");
  show("library", library_isa());
  show("initialised_by", initialised_by);
  show("pointer", isa_pointer());
  show("virtual", std::make_unique<Shape>()->isa());
  show("own_inline", inline_isa());
  const IsaFunction volatile own_address = escaping_name;
  show("one_inline_address", escaping_address() == own_address ? "yes" : "no");
  show("sides", Shape().sides() + sides_of(Shape()));
  show("greeting", greeting);
  counter = 20;
  step(1);
  show("counter", counter);
  show("weight", static_cast<int>(weigh(1, 2, 3, 4, 5)));
  show("buffer", large_buffer()[12345]);
  show_exceptions();
  show_thread_locals();
}
