#include "isacheck/run/choice.hpp"

#include <fmt/format.h>

#include "analysis/verdicts.hpp"
#include "isacheck/run/engines/qemu_engine.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

std::string list(const Cpu& cpu, FeatureSet features) {
  return feature_list(cpu.features.arch, features);
}

/// Empty if there is none.
std::string obstacle_to_ptrace(const Cpu& cpu, const Means& means) {
  if (!target_of(cpu.features.arch).has_ptrace_engine() || means.host.arch != cpu.features.arch) {
    return "the ptrace engine only emulates x86-64 CPUs on x86-64 machines";
  }
  if (const FeatureSet lacking = essential_features(cpu) & ~means.host.usable; lacking.any()) {
    return "the ptrace engine can only take features away, and this machine lacks " +
           list(cpu, lacking);
  }
  return means.has_cpuid_faulting
             ? ""
             : "the ptrace engine needs CPUID faulting (cpuid_fault in /proc/cpuinfo), which this "
               "machine does not provide";
}

std::string obstacle_to_qemu(const Cpu& cpu, const Means& means) {
  const std::string qemu = emulator_name(cpu.features.arch);
  if (!means.qemu) return qemu + " is not on PATH: install qemu-user";
  const FeatureSet lacking = essential_features(cpu) & ~*means.qemu;
  return lacking.none() ? "" : fmt::format("{} does not emulate {}", qemu, list(cpu, lacking));
}

std::vector<std::string> limits_of(EngineKind engine, const Cpu& cpu, FeatureSet features) {
  std::vector<std::string> limits;
  if (engine == EngineKind::ptrace) {
    limits = {"It cannot see generated code.", "XGETBV shows this machine."};
  } else {
    limits = target_of(cpu.features.arch).qemu_limits();
  }
  if (const FeatureSet absent = cpu.features.usable & ~features; absent.any()) {
    limits.push_back(fmt::format("It cannot provide {}.", list(cpu, absent)));
  }
  if (const FeatureSet extra = features & ~cpu.features.likely(); extra.any()) {
    limits.push_back(fmt::format("It cannot take away {}.", list(cpu, extra)));
  }
  return limits;
}

}  // namespace

// To insist on the incidental ones would rule out most names on most machines. One that was added
// with '+' is insisted on.
FeatureSet essential_features(const Cpu& cpu) {
  const Arch arch = cpu.features.arch;
  FeatureSet essential = cpu.features.usable;
  for (const std::string_view name : split(architecture(arch).incidental_features, ' ')) {
    if (!contains(cpu.name, fmt::format("+{}", name))) essential &= ~features_named(arch, name);
  }
  return essential;
}

std::string engine_name(EngineKind engine) {
  return std::array{"native", "ptrace", "qemu"}.at(static_cast<std::size_t>(engine));
}

bool ptrace_will_do(const Cpu& cpu, const std::string& wanted, const Means& means) {
  return wanted != "qemu" && obstacle_to_ptrace(cpu, means).empty();
}

Choice choose_engine(const Cpu& cpu, const std::string& wanted, const Means& means) {
  const auto choice = [&](EngineKind engine, FeatureSet features) {
    return Choice{engine, features, limits_of(engine, cpu, features)};
  };
  if (ptrace_will_do(cpu, wanted, means)) {
    return choice(EngineKind::ptrace, cpu.features.usable & means.host.usable);
  }
  const std::string to_ptrace = obstacle_to_ptrace(cpu, means);
  const std::string to_qemu = obstacle_to_qemu(cpu, means);
  if (wanted != "ptrace" && to_qemu.empty()) return choice(EngineKind::qemu, *means.qemu);

  const std::string name = quoted(cpu.name);
  if (to_ptrace.empty() || to_qemu.empty()) {
    throw Error(fmt::format("cannot run as {}: {}. Without --engine, the {} engine would run it.",
                            name, to_ptrace + to_qemu, to_qemu.empty() ? "qemu" : "ptrace"));
  }
  throw Error(fmt::format(
      "no engine can provide {}: {}; and {}. `isacheck --cpu CPU FILE` checks files for any CPU.",
      name, to_ptrace, to_qemu));
}

}  // namespace isakit::run
