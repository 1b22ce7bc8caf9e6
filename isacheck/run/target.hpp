// All that `isacheck run` knows about the programs of one architecture, on any host.
#pragma once

#include <memory>

#include "isacheck/cpu/cpu.hpp"
#include "isacheck/run/trace/engine.hpp"

namespace isakit::run {

/// The installed qemu-user, and the -cpu value that comes nearest to a CPU.
struct QemuModel {
  std::string emulator;  ///< its path
  std::string option;
  FeatureSet features = {};
};

class Target {
 public:
  virtual ~Target() = default;

  /// If `bytes`, which lie at `address`, start with the kernel's struct sigcontext.
  virtual std::optional<Registers> signal_context(std::string_view bytes,
                                                  std::uint64_t address) const = 0;

  /// If `bytes` start with qemu's state of an emulated CPU.
  virtual std::optional<Registers> qemu_state(std::string_view bytes) const = 0;
  virtual QemuModel qemu_model(const std::string& emulator, const Cpu& cpu) const = 0;
  virtual std::vector<std::string> qemu_limits() const { return {}; }

  /// With the vendor and model that programs are shown, where its description has none.
  virtual Cpu identified(const Cpu& cpu) const { return cpu; }

  // The ptrace engine, for an architecture on which the question for the CPU's features can be made
  // to fault. It needs a host of that architecture.
  virtual bool has_ptrace_engine() const { return false; }
  virtual bool has_cpuid_faulting() const { return false; }
  virtual std::unique_ptr<Engine> ptrace_engine(const Cpu&) const { return nullptr; }
  virtual bool may_be_breakpoint(char /*first_byte*/) const { return false; }
};

/// Each file in arch/ defines one of these.
#define ISAKIT_TARGET(arch, ARCH) const Target& arch##_target();
ISAKIT_ARCHITECTURES(ISAKIT_TARGET)
#undef ISAKIT_TARGET

inline const Target& target_of(Arch arch) {
#define ISAKIT_TARGET(arch, ARCH) &arch##_target(),
  const Target* const all[] = {ISAKIT_ARCHITECTURES(ISAKIT_TARGET)};
#undef ISAKIT_TARGET
  return *all[static_cast<std::size_t>(arch)];
}

}  // namespace isakit::run
