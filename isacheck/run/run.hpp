#pragma once

#include "isacheck/command_line.hpp"

namespace isakit::run {

/// `isacheck run`. Gives the exit status, or dies of the signal that the program died of.
int run_program(const RunCommand& command);

}  // namespace isakit::run
