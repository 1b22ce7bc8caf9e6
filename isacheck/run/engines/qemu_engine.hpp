// Runs a program under qemu-user. qemu alone would let the programs that it executes run natively,
// so the engine lets the kernel do each exec, and then executes qemu in the new program's place.
#pragma once

#include <memory>

#include "isacheck/run/target.hpp"

namespace isakit::run {

/// Such as "qemu-x86_64".
std::string emulator_name(Arch arch);

/// Nothing if there is no qemu-user for the CPU's architecture.
std::optional<QemuModel> find_qemu_model(const Cpu& cpu);

std::unique_ptr<Engine> make_qemu_engine(const Cpu& cpu, const QemuModel& model);

/// The emulated CPU's registers in a thread of qemu, if it runs a thread of the program.
std::optional<Registers> emulated_registers(Tracee& tracee, Arch arch);

}  // namespace isakit::run
