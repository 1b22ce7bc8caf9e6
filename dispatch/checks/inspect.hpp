// What the rewriter must know that the objects do not show.
#pragma once

#include "dispatch/checks/survey.hpp"
#include "dispatch/compilers/variants.hpp"
#include "dispatch/rewrite/rewrite.hpp"

namespace isakit {

/// Whether some variant has a symbol of which every file that uses it has a copy.
bool has_merged_symbols(const Variants& variants);

/// Runs one more compiler pass, if the survey gives cause. Throws Error if its dump cannot be read.
SourceFacts inspect_source(const Job& job, const Variants& variants, const Survey& survey);

}  // namespace isakit
