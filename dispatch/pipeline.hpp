// A dispatched source on its way: compiled, checked, rewritten and written.
#pragma once

#include "dispatch/compilers/job.hpp"

namespace isakit {

/// Compiles each variant and writes the merged object. Returns the compiler's exit status, and
/// throws Error for what is refused.
int dispatch_source(const Job& job);

/// Says that the job's ISA flags have no effect.
void note_ignored_flags(const Job& job);

}  // namespace isakit
