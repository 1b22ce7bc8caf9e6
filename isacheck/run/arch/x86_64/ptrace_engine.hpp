// Runs a program at native speed as an older x86-64 CPU. The kernel makes CPUID fault, the engine
// answers for it, and breakpoints stand on the instructions that the CPU lacks. Only an
// x86-64 host has these functions.
#pragma once

#include <memory>

#include "isacheck/cpu/cpu.hpp"
#include "isacheck/run/trace/engine.hpp"

namespace isakit::run {

/// Whether this CPU, kernel and hypervisor can make CPUID fault.
bool cpuid_can_fault();

/// `cpu` must have no feature that this machine lacks.
std::unique_ptr<Engine> make_ptrace_engine(const Cpu& cpu);

}  // namespace isakit::run
