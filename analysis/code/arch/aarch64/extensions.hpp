// Which AArch64 encodings need more than Armv8.0. Debian's decoders know too few of them, or are
// too large to ship, so these are masks; a test holds them to LLVM's disassembler.
#pragma once

#include "isa/isa.hpp"

namespace isakit {

struct ArmExtension {
  std::uint32_t mask, value;
  FeatureSet needs;
  std::string_view name;
};

/// Null for most instructions of the baseline.
const ArmExtension* extension_of(std::uint32_t word);

}  // namespace isakit
