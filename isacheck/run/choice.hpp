// Which engine emulates a CPU, and what the user must know about it. Pure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isacheck/cpu/cpu.hpp"

namespace isakit::run {

enum class EngineKind : std::uint8_t { native, ptrace, qemu };

std::string engine_name(EngineKind engine);

/// Those that an engine must provide.
FeatureSet essential_features(const Cpu& cpu);

/// What this machine can do for one CPU.
struct Means {
  CpuFeatures host;
  bool has_cpuid_faulting = false;
  std::optional<FeatureSet> qemu;  ///< of its nearest model, if qemu is installed
};

struct Choice {
  EngineKind engine = EngineKind::native;
  FeatureSet features = {};  ///< what the program gets
  std::vector<std::string> limits;
};

/// `wanted` is "auto" or an engine's name. Throws Error if no engine can provide the CPU.
Choice choose_engine(const Cpu& cpu, const std::string& wanted, const Means& means);

/// Whether the choice does not depend on qemu, which takes time to ask.
bool ptrace_will_do(const Cpu& cpu, const std::string& wanted, const Means& means);

}  // namespace isakit::run
