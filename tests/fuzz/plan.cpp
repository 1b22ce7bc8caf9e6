#include "formats/isakit/plan.hpp"

#include <cstdlib>

#include "tests/fuzz/entry.hpp"

void isakit::try_input(std::string_view bytes) {
  // Whatever a symbol is called, what `tune` writes must be read.
  DispatchPlan plan;
  plan.sources["a.c"][name_in_plan(bytes.substr(0, 200))] = {{parse_isa("avx2"), true}};
  try {
    parse_plan(write_plan(plan));
  } catch (const Error&) {
    std::abort();
  }
  write_plan(parse_plan(bytes));
}
