#pragma once

#include "analysis/code/arch/aarch64/word.hpp"
#include "analysis/code/operation.hpp"

namespace isakit {

/// An instruction that has no rule of its own mixes its sources into its destination.
void add_aarch64_operations(ArmWord word, std::uint64_t address,
                            std::vector<Operation>& operations);

}  // namespace isakit
