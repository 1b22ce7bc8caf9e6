// C++20 modules. An interface is compiled into one file that every importer reads, whatever its
// ISA.
#pragma once

#include <vector>

#include "dispatch/cli/command.hpp"

namespace isakit {

/// Whether compiling the source with these options also writes a module's compiled interface.
bool is_module_interface(const Argument& source, const std::vector<Words>& options);

}  // namespace isakit
