#pragma once

#include "isapack/wheel/wheel.hpp"

namespace isakit {

struct MergedWheel {
  WheelFiles files;
  std::size_t selected = 0;  ///< how many of the inputs' files now depend on the CPU
};

/// For wheels that passed check_same_release(), the baseline first. Throws Refusal.
MergedWheel merge_wheels(const std::vector<Wheel>& wheels);

}  // namespace isakit
