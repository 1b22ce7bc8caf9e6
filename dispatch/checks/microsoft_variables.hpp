// Variables that Microsoft's names would split or confuse. A name holds the variable's type, so two
// types make two variables, where the rewriter would otherwise compare one. And the guard of a
// function's static variable is known only by its number.
#pragma once

#include "dispatch/rewrite/rewrite.hpp"

namespace isakit {

/// Throws Error for such a variable. `is_whole_program` says that no other code has the function.
void check_microsoft_variables(const std::vector<Object>& variants, const ManifestSet& set,
                               const SourceFacts& facts, bool is_whole_program);

}  // namespace isakit
