#include "isacheck/run/explain/finding.hpp"

#include "analysis/decoding.hpp"
#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

bool is_deliberate(Arch arch, std::string_view code) {
  if (arch == Arch::x86_64) return starts_with(x86_text(code, 0), "ud");
  return code.size() >= 4 && load<std::uint32_t>(code, 0) >> 16 == 0;  // UDF
}

}  // namespace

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
  if (is_deliberate(arch, code)) return Diagnosis{Fault::trap};
  KnownRegisters registers{};
  const FeatureSet needs =
      (arch == Arch::x86_64 ? decode_x86(code, 0) : decode_aarch64(code, 0, registers)).needs;
  const FeatureSet known = needs & ~unknown_feature;
  if (const FeatureSet missing = known & ~cpu.present; missing.any()) {
    return Diagnosis{Fault::missing, missing, feature_names(arch, missing).front() == "lzcnt"};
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
