#include "analysis/code/instruction.hpp"

namespace isakit {

std::string telling_feature(Arch arch, FeatureSet lacking) {
  std::vector<std::string> names = feature_names(arch, lacking);
  // Later rows are more specific, but AVX512VL only tells the width of another extension.
  if (names.size() > 1 && names.back() == "avx512vl") names.pop_back();
  return names.empty() ? "unknown" : names.back();
}

}  // namespace isakit
