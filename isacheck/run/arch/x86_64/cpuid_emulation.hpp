// The answers to CPUID that make a program believe in another x86-64 CPU.
#pragma once

#include <functional>

#include "isacheck/cpu/arch/x86_64/cpuid.hpp"

namespace isakit::run {

using CpuidSource = std::function<CpuidAnswer(std::uint32_t leaf, std::uint32_t subleaf)>;

/// `cpu` with a vendor and a signature: its own, or those of the named CPU that is most like it.
/// Libraries such as OpenBLAS choose their code by those.
Cpu with_identity(Cpu cpu);

/// Features, identity and name are `cpu`'s. Caches, topology and the layout of saved registers are
/// the host's. Whatever the table of features does not know is absent.
CpuidAnswer emulated_answer(const Cpu& cpu, const CpuidSource& host, std::uint32_t leaf,
                            std::uint32_t subleaf);

}  // namespace isakit::run
