// What an object does not show, read from Clang's LLVM IR before any optimisation.
#pragma once

#include "dispatch/compilers/compiler.hpp"

namespace isakit {

Inspection inspect_llvm_ir(const InspectionRequest& request);

}  // namespace isakit
