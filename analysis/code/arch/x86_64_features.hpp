#pragma once

#include <Zydis/Zydis.h>

#include "analysis/code/instruction.hpp"

namespace isakit {

/// What a CPU must have, beyond x86-64, to run a decoded instruction rightly.
FeatureSet features_needed(const ZydisDecodedInstruction& instruction);

}  // namespace isakit
