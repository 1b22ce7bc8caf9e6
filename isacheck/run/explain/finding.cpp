#include "isacheck/run/explain/finding.hpp"

#include "analysis/decoding.hpp"
#include "support/text.hpp"

namespace isakit::run {

std::vector<std::string> overrides_for(const std::string& file,
                                       const std::vector<std::string>& environment) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> overrides = {{
      {"OPENBLAS_CORETYPE=", "blas"},
      {"BLIS_ARCH_TYPE=", "blis"},
      {"MKL_DEBUG_CPU_TYPE=", "mkl"},
      {"ATEN_CPU_CAPABILITY=", "torch"},
      {"FAISS_OPT_LEVEL=", "faiss"},
      {"OPENSSL_ia32cap=", "crypto"},
  }};
  std::vector<std::string> found;
  for (const std::string& variable : environment) {
    for (const auto& [start, library] : overrides) {
      if (starts_with(variable, start) && contains(file, library)) found.push_back(variable);
    }
  }
  return found;
}

std::optional<Diagnosis> diagnose(Arch arch, std::string_view code, const CpuFeatures& cpu,
                                  FeatureSet provided) {
  if (code.empty()) return std::nullopt;
  if (is_deliberately_illegal(arch, code)) return Diagnosis{Fault::trap};
  const FeatureSet needs = decode_instruction(arch, code, 0).needs;
  const FeatureSet known = needs & ~unknown_feature;
  if (const FeatureSet missing = known & ~cpu.present; missing.any()) {
    const FeatureSet silent = features_named(arch, architecture(arch).silent_features);
    return Diagnosis{Fault::missing, missing, includes(silent, missing)};
  }
  if (const FeatureSet off = known & ~cpu.usable; off.any()) return Diagnosis{Fault::disabled, off};
  if (const FeatureSet absent = known & ~provided; absent.any())
    return Diagnosis{Fault::not_provided, absent};
  if (needs != known) return Diagnosis{Fault::unknown};
  if (starts_with(telling_feature(arch, known), "amx")) {
    return Diagnosis{Fault::not_requested, known};
  }
  return std::nullopt;
}

}  // namespace isakit::run
