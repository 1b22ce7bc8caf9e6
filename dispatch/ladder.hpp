// Which of a set's ISAs a source is compiled for, and what to say if it does not compile.
#pragma once

#include <memory>

#include "dispatch/checks/survey.hpp"
#include "dispatch/compilers/variants.hpp"
#include "dispatch/rewrite/rewrite.hpp"

namespace isakit {

struct Rungs {
  std::vector<std::size_t> served_by;  ///< for each ISA, the one whose object serves it; or empty
  std::vector<NeededCopies> needed_copies = {};  ///< under a plan, as is the next
  std::shared_ptr<const Survey> survey = {};
};

/// Compiles for each ISA. Under `auto` or a plan, that is only for the usual or the planned ones,
/// and for those that the source can tell from a lower one.
Rungs climb(const Job& job, Variants& variants, Cleanup& on_failure);

/// Prints the compiler's errors, and which ISAs or flags would do.
void explain_failure(const Job& job, Variants& variants, Cleanup& on_failure);

}  // namespace isakit
