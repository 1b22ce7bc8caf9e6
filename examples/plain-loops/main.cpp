// Prints the variant that runs and a checksum; with --speed, the pixels per nanosecond too.
#include <isakit/isakit.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <string>

#include "blur.hpp"

namespace {

const Weights gaussian = {16, 64, 96, 64, 16};

double best_speed(const Row& row, Row& blurred) {
  constexpr int repeats = 100;
  double best = 0;
  for (int round = 0; round < 500; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int repeat = 0; repeat < repeats; ++repeat) blur(row, gaussian, blurred);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, repeats * static_cast<double>(blurred.size()) / time.count());
  }
  return best;
}

}  // namespace

int main(int count, char** arguments) {
  Row row(2052), blurred(2048);
  for (std::size_t x = 0; x < row.size(); ++x) row[x] = static_cast<std::int32_t>(x * x % 251);
  blur(row, gaussian, blurred);

  const char* const variant = isakit_selected("blur");
  std::printf("%-9s  checksum %d", variant != nullptr ? variant : "ordinary",
              std::accumulate(blurred.begin(), blurred.end(), 0));
  if (count > 1 && std::string(arguments[1]) == "--speed") {
    std::printf("  %5.2f pixels/ns", best_speed(row, blurred));
  }
  std::puts("");
}
