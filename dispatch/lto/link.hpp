// A link whose inputs carry intermediate code: each set's objects are replaced by one.
#pragma once

#include <optional>

#include "dispatch/cli/command.hpp"
#include "dispatch/cli/options.hpp"

namespace isakit {

/// Runs the link, and returns its status. `plain` is the whole command as it would run without
/// LTO. Whatever stops the optimisation gives a note, and that command's result.
int link_with_lto(const Options& options, const Command& command, const Words& plain);

}  // namespace isakit
