// Which of a set's ISAs a source is compiled for, and what to say if it does not compile.
#pragma once

#include "dispatch/compilers/variants.hpp"

namespace isakit {

/// Compiles for each ISA, or under `auto` for those that the source can tell from a lower one.
/// Returns the ISA whose object serves each.
std::vector<std::size_t> climb(const Job& job, Variants& variants, Cleanup& on_failure);

/// Prints the compiler's errors, and which ISAs or flags would do.
void explain_failure(const Job& job, Variants& variants, Cleanup& on_failure);

}  // namespace isakit
