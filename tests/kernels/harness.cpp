#include "tests/kernels/harness.hpp"

#include <cstdlib>

#include "kernels/common/threads.hpp"

namespace isakit::kernels::testing {
namespace {

Index setting(const char* name, Index fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoll(text) : fallback;
}

}  // namespace

void for_each_seed(const std::function<void(Random&)>& one_case) {
  const Index first = setting("KERNELS_SEED", 1);
  for (Index seed = first; seed < first + setting("KERNELS_CASES", 100); ++seed) {
    INFO(isa() << ", KERNELS_SEED=" << seed);
    Random random(seed);
    one_case(random);
  }
}

// Tiny caches make small cases cross the edges of blocks, and stream their results.
OtherSettings::OtherSettings(Random& random) {
  const Index l1 = random.pick({1024, 4096, 8192, 262144});
  caches() = {l1, l1 * random.pick({2, 16}), l1 * random.pick({16, 1024}), random.one_in(4)};
  thread_threshold() = 1e-4;
  set_num_threads(random.pick({1, 2, 3, 7}));
  set_jit(random.one_in(2));
}

OtherSettings::~OtherSettings() {
  caches() = real_;
  thread_threshold() = 1;
  set_num_threads(std::nullopt);
  set_jit(true);
}

}  // namespace isakit::kernels::testing
