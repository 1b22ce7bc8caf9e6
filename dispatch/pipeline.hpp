// A dispatched source on its way: compiled, checked, rewritten and written.
#pragma once

#include "dispatch/compilers/job.hpp"

namespace isakit {

/// Compiles each variant and writes the merged object. Returns the compiler's exit status, and
/// throws Error for what is refused.
int dispatch_source(const Job& job);

/// For a source that is compiled once, by `compile` with any more flags. Its object is left as it
/// is, unless the link must compare something in it with a set.
int mark_outside_source(const Job& job, const std::function<int(const Words&)>& compile);

}  // namespace isakit
