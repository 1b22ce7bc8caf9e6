#include "isacheck/cpu/cpu.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace isakit {

Cpu this_machine() { return {"this machine", host_cpu(), true}; }

Cpu cpu_of(const Isa& isa) { return {isa.name, {isa.arch, isa.features, isa.features}}; }

Cpu find_cpu(const std::string& argument) { return cpu_of(parse_isa(argument)); }

std::string cpu_report(const Cpu& cpu) {
  return fmt::format("{}: {}\n", printable(cpu.name), cpu.level().name);
}

std::string advice_for(const Cpu& cpu, FeatureSet needed) {
  const FeatureSet disabled = needed & cpu.features.present & ~cpu.features.usable;
  if (disabled == 0) return "";
  return fmt::format("The CPU has {}, but the OS does not enable the registers.",
                     join(feature_names(cpu.features.arch, disabled), ", "));
}

}  // namespace isakit
