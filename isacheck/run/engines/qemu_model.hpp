// The installed qemu-user, and the -cpu value that comes nearest to a CPU.
#pragma once

#include <optional>
#include <string>

#include "isacheck/cpu/cpu.hpp"

namespace isakit::run {

struct QemuModel {
  std::string emulator;  ///< its path
  std::string option;    ///< for -cpu
  FeatureSet features = {};
};

/// "qemu-x86_64" or "qemu-aarch64".
std::string emulator_name(Arch arch);

/// Nothing if there is no qemu-user for the CPU's architecture.
std::optional<QemuModel> find_qemu_model(const Cpu& cpu);

}  // namespace isakit::run
