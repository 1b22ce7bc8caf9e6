#include "isa/cpu_models.hpp"

#include <algorithm>

#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {

const std::vector<CpuModel>& cpu_models() {
  static const std::vector<CpuModel> all = [] {
    std::vector<CpuModel> models;
    for (const Architecture& each : architectures()) {
      for (const CpuModelRow& row : each.cpu_models) {
        const auto base = std::find_if(models.begin(), models.end(), [&](const CpuModel& model) {
          return model.names.front() == row.base;
        });
        const FeatureSet inherited =
            base == models.end() ? parse_isa(row.base).features : base->features;
        models.push_back({split(row.names, ' '), row.maker, row.signature, each.id,
                          inherited | features_named(each.id, row.added)});
      }
    }
    return models;
  }();
  return all;
}

FeatureSet found_with(Arch arch, FeatureSet features) {
  std::optional<FeatureSet> common;
  for (const CpuModel& model : cpu_models()) {
    if (model.arch == arch && includes(model.features, features))
      common = common.value_or(all_features) & model.features;
  }
  return common.value_or(features);
}

}  // namespace isakit
