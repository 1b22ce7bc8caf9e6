// The formats that only x86-64 CPUs are described in. Each reader is as in description.hpp.
#pragma once

#include "isacheck/cpu/description.hpp"

namespace isakit {

/// libcpuid's, AIDA64's and `cpuid -r`'s dumps.
std::optional<Cpu> read_raw_dump(std::string_view text);

/// One feature a line, each with a yes or a no.
std::optional<Cpu> read_coreinfo(std::string_view text);

/// `gcc -march=native -Q --help=target`.
std::optional<Cpu> read_gcc_options(std::string_view text);

}  // namespace isakit
