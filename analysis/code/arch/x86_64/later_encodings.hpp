// The encodings that came after Zydis 4.0: APX, AVX10.2 and the later VEX extensions. Each is read
// through a stand-in: an older instruction with the same length, operand bytes and control flow.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/code/instruction.hpp"
#include "analysis/code/operation.hpp"

namespace isakit {

struct LaterEncoding {
  std::string stand_in;
  FeatureSet needs;  ///< besides what the stand-in does
  std::string_view name;
  /// The low bits of the one vector register that it writes; nothing if it may write any other.
  std::optional<unsigned> vector;
};

/// Also where a later Zydis would take it for the older instruction that it extends.
std::optional<LaterEncoding> read_apx(std::string_view bytes);

/// For bytes that Zydis has refused.
std::optional<LaterEncoding> read_later_vector(std::string_view bytes);

/// Forgets whatever the instruction may have changed.
void add_later_operations(const LaterEncoding& encoding, std::vector<Operation>& operations);

}  // namespace isakit
