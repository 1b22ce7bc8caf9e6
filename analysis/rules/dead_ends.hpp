// The routes of a dispatched file that end badly on a CPU: at a function that was not compiled for
// the selected ISA, in a variant that the CPU cannot run, or at a set that refuses the call.
#pragma once

#include <functional>

#include "analysis/graph/module.hpp"
#include "analysis/rules/verdict.hpp"

namespace isakit {

struct DeadEnd {
  Cause cause = Cause::not_compiled;
  Finding finding;
  FeatureSet missing = {};
  std::string stub;  ///< the symbol of the function that is missing, if the file has it
  std::uint32_t function = 0;
};

struct Trace {
  std::vector<DeadEnd> dead_ends;
  /// The stubs of on-call sets that need more than the CPU has. Such code is there for the
  /// program's own dispatch, so a route to it is no fault in itself.
  std::vector<DeadEnd> refused_calls;
  std::vector<std::string_view> imports;  ///< all that the file may use on this CPU
  /// The missing functions that only other files can reach, as their reports name them.
  std::vector<std::string> absent_exports;
};

/// A file in its own right. One that is not dispatched has only imports.
Trace trace_file(const Module& module, FeatureSet cpu);

/// A file as others use it: what loading it and the public names that they use lead to.
Trace trace_use(const Module& module, FeatureSet cpu,
                const std::function<bool(std::string_view)>& is_used);

/// The public names of the functions that are missing, or whose stand-ins would refuse.
std::vector<std::string_view> absent_names(const Module& module, FeatureSet cpu);

/// Makes the verdict `review`, unless it is worse or there is no dead end.
void weigh_dead_ends(const std::vector<DeadEnd>& dead_ends, Judgement& judgement);

}  // namespace isakit
