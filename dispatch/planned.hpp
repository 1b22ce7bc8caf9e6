// What a plan asks of one source.
#pragma once

#include "dispatch/checks/sameness.hpp"
#include "dispatch/compilers/variants.hpp"
#include "dispatch/rewrite/rewrite.hpp"

namespace isakit {

/// Whether there is a plan, and the source has variants for it to save. One of --from has not.
bool follows_plan(const Job& job);

/// By position in the set, whether the plan lists the source for that ISA, or a function that it
/// has been seen to define. The baseline is always listed.
std::vector<bool> planned_isas(const Job& job, const Variants& variants);

/// By position in the set, the functions that need a copy of their own there.
std::vector<NeededCopies> needed_copies(const Job& job, const Variants& variants,
                                        const std::vector<std::size_t>& servers,
                                        const Sameness& sameness);

}  // namespace isakit
