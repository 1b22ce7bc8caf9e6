// Prints the nanoseconds that one call costs, for each kind of dispatch in callee.cpp.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

extern "C" {
unsigned directly(unsigned, unsigned), through_ifunc(unsigned, unsigned),
    through_isakit(unsigned, unsigned), through_highway(unsigned, unsigned);
}

namespace {

template <unsigned (*callee)(unsigned, unsigned)>
[[gnu::noinline, gnu::aligned(64)]] double time_calls() {
  constexpr unsigned calls = 100000;
  const auto start = std::chrono::steady_clock::now();
  for (unsigned call = 0; call < calls; ++call) callee(call, 3);
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  return time.count() / calls;
}

}  // namespace

int main() {
  const std::array timers = {time_calls<directly>, time_calls<through_ifunc>,
                             time_calls<through_highway>, time_calls<through_isakit>};
  std::array<double, timers.size()> best{};
  best.fill(1e9);
  for (int round = 0; round < 1000; ++round) {
    for (std::size_t at = 0; at < timers.size(); ++at) best[at] = std::min(best[at], timers[at]());
  }
  for (const double time : best) std::printf("%.3f\n", time);
}
