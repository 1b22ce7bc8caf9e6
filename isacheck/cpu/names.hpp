// CPUs by name: compilers' names for -march, and hypervisors' models.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isacheck/cpu/cpu.hpp"

namespace isakit {

struct NamedCpu {
  Cpu cpu;
  std::vector<std::string> aliases;
};

const std::vector<NamedCpu>& named_cpus();

/// A name or an ISA, in any case and punctuation.
std::optional<Cpu> find_named_cpu(std::string_view name);

/// `changes` is a series such as "+sha" or ",-fma,+aes". Throws Error for an unknown feature.
Cpu with_changes(Cpu cpu, std::string_view changes);

/// Throws the Error for a value of --cpu that is no name, ISA or file.
[[noreturn]] void refuse_cpu_name(std::string_view text);

}  // namespace isakit
