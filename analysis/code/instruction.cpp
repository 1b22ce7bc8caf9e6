#include "analysis/code/instruction.hpp"

#include "analysis/code/instruction_set.hpp"

namespace isakit {

Instruction decode_instruction(Arch arch, std::string_view bytes, std::uint64_t address) {
  KnownRegisters none{};
  return instruction_set_of(arch).decode(bytes, address, none);
}

std::string instruction_text(Arch arch, std::string_view bytes, std::uint64_t address) {
  return instruction_set_of(arch).text(bytes, address);
}

bool is_deliberately_illegal(Arch arch, std::string_view bytes) {
  return instruction_set_of(arch).is_deliberately_illegal(bytes);
}

std::string telling_feature(Arch arch, FeatureSet lacking) {
  std::vector<std::string> names = feature_names(arch, lacking);
  // Later rows are more specific, but AVX512VL only tells the width of another extension.
  if (names.size() > 1 && names.back() == "avx512vl") names.pop_back();
  return names.empty() ? "unknown" : names.back();
}

}  // namespace isakit
