// Decides what a compiler's command line calls for, and does it.
#pragma once

#include "dispatch/cli/options.hpp"

namespace isakit {

/// Returns the exit status. Throws Error for what is refused.
int launch(const Options& options);

}  // namespace isakit
