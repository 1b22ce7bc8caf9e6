// What the text and the JSON report both say about CPUs.
#pragma once

#include "analysis/verdicts.hpp"
#include "isacheck/cpu/cpu.hpp"

namespace isakit {

/// "x86-64-v3 (Intel Haswell, AMD Excavator)"
std::string with_example(const Isa& isa);

/// What the CPU's owner can do about a file that fails; empty for any other.
std::string advice_for_user(const FileReport& file, const Cpu& cpu);

}  // namespace isakit
