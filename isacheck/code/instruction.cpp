#include "isacheck/code/instruction.hpp"

#include <stdexcept>

#include "support/text.hpp"

namespace isakit {

FeatureSet features_named(Arch arch, std::string_view names) {
  FeatureSet features = 0;
  for (const std::string_view name : split(names, ' ')) {
    const Feature* feature = find_feature(arch, name);
    if (feature == nullptr && name != "?") throw std::logic_error("no feature " + quoted(name));
    features |= feature != nullptr ? feature->bit : unknown_feature;
  }
  return features;
}

std::string telling_feature(Arch arch, FeatureSet lacking) {
  std::vector<std::string> names = feature_names(arch, lacking);
  // Later rows are more specific, but AVX512VL only tells the width of another extension.
  if (names.size() > 1 && names.back() == "avx512vl") names.pop_back();
  return names.empty() ? "unknown" : names.back();
}

}  // namespace isakit
