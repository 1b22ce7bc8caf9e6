#pragma once

#include "isacheck/command_line.hpp"

namespace isakit::tune {

/// Returns the exit status. Throws Error, and the plan is then as it was.
int tune_program(const TuneCommand& command);

}  // namespace isakit::tune
