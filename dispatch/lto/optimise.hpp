// One link-time optimisation for each ISA, over all the sources of a set. Each gives machine code,
// which goes through the rewriter as one source's variants do.
#pragma once

#include "dispatch/lto/unit.hpp"

namespace isakit {

struct LtoLink {
  const Options& options;
  const Compiler& compiler;
  Cache& cache;
  std::vector<Words> inherited;  ///< the link's options, without those that choose an ISA
  bool makes_library = false;
};

/// The file of one object that stands for all the units, which are of one set. Throws Error if the
/// compiler or the rewriter refuses.
std::string optimise_together(const LtoLink& link, const std::vector<const LtoUnit*>& units);

}  // namespace isakit
