// Calls into on-call sets: code that was built with the project's own flags. On a CPU that lacks
// their ISA the file starts, their initialisers are left out, and only a call is refused. The
// routes tell whether there is such a call, and the reach whether the program's own test stands
// before it.
#pragma once

#include "analysis/rules/judge.hpp"

namespace isakit {

/// Of a file in its own right. The verdict can only get worse.
void weigh_refused_calls(const CallGraph& graph, FeatureSet cpu, Ruling& ruling);

/// Of a dependency.
void weigh_refused_calls(const CallGraph& graph, FeatureSet cpu, const Use& use, Ruling& ruling);

}  // namespace isakit
