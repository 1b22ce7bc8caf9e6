#pragma once

#include <array>
#include <cstdint>
#include <vector>

using Row = std::vector<std::int32_t>;
using Weights = std::array<std::int32_t, 5>;  // they add up to 256

/// `blurred` is four pixels shorter than `row`.
void blur(const Row& row, Weights weights, Row& blurred);
