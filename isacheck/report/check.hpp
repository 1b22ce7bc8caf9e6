#pragma once

#include "isacheck/command_line.hpp"
#include "isacheck/cpu/cpu.hpp"

namespace isakit {

/// `isacheck PATH...`: prints the report, and returns the exit status.
int check_files(const CheckCommand& command, const Cpu& cpu);

}  // namespace isakit
