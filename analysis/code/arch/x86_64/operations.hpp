#pragma once

#include <Zydis/Zydis.h>

#include "analysis/code/operation.hpp"

namespace isakit {

/// An instruction that has no rule of its own mixes all that it reads into all that it writes.
void add_x86_64_operations(const ZydisDecodedInstruction& instruction,
                           const ZydisDecodedOperand* operands, std::uint64_t address,
                           std::vector<Operation>& operations);

}  // namespace isakit
