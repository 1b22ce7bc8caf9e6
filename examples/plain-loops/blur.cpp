#include "blur.hpp"

#include <algorithm>

void blur(const Row& row, Weights weights, Row& blurred) {
  for (std::size_t x = 0; x < blurred.size(); ++x) {
    std::int32_t sum = 128;
    for (std::size_t tap = 0; tap < weights.size(); ++tap) sum += row[x + tap] * weights[tap];
    blurred[x] = std::min(std::max(sum >> 8, 0), 255);
  }
}
