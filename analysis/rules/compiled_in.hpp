// In a file with a CPU test, any branch or pointer may be dispatch, so paths prove little. But a
// compiler flag and a hand-written kernel distribute their instructions in different ways. Kernels
// lie together, call little, and have baseline twins. A flag puts them into functions that do all
// sorts of things, between functions that happened not to need them.
#pragma once

#include "analysis/rules/hits.hpp"

namespace isakit {

/// The hits that need a feature with which ordinary code was compiled; empty if there is none.
std::vector<Hit> compiled_in(const CallGraph& graph, const Reach& reach,
                             const std::vector<Hit>& hits);

}  // namespace isakit
