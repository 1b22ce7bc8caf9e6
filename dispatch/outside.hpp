// Sources outside a set: held, observed, or built with flags of their own. Their objects record
// what the link must compare with the set's.
#pragma once

#include "dispatch/compilers/job.hpp"
#include "formats/isakit/uses.hpp"

namespace isakit {

/// `files` are all that the source read.
UseRecord uses_from_outside(const Job& job, const Words& files);

/// For an object that the compiler has written, which is left as it is if there is nothing to
/// record. `compile` writes it again, with more flags.
int mark_outside_source(const Job& job, const std::function<int(const Words&)>& compile);

}  // namespace isakit
