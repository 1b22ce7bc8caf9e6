// Extra compiler passes, for what the objects do not show. Each runs only if the text of the source
// or of its headers gives cause.
#pragma once

#include "dispatch/compilers/job.hpp"
#include "dispatch/compilers/variants.hpp"
#include "dispatch/rewrite/rewrite.hpp"

namespace isakit {

SourceFacts inspect_source(const Job& job, const Variants& variants);

/// Throws Error if the source uses a library whose types change their layout with the ISA.
void check_layouts(const Job& job, const Variants& variants);

}  // namespace isakit
