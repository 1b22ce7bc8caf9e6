// The ways in which the launcher becomes an unpacked build. Each returns if the system forbids it.
#pragma once

#include "isapack/launcher/system.hpp"

namespace isakit::launcher {

struct Unpacked {
  Bytes build;
  Bytes memory;  ///< the allocation that holds it
  Bytes launcher;
};

/// Executes the build from a file that has no name: in memory, or else in a temporary folder.
void execute(const Process& process, Bytes build);

/// Loads the build into this process as the kernel would, so that /proc/self/exe and $ORIGIN go on
/// naming the packed file. Needs no file at all.
void load_in_place(const Process& process, const Unpacked& unpacked);

}  // namespace isakit::launcher
