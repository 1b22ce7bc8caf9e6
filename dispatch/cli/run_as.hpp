// --run-as: a test under one ISA, for any build system.
#pragma once

#include "isa/isa.hpp"
#include "support/words.hpp"

namespace isakit {

/// Runs `command` capped to `isa` and returns its status, or 77 if this CPU lacks the ISA.
int run_as(const Isa& isa, const Words& command);

}  // namespace isakit
