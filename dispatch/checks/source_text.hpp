// A quick look at the files that a source read, which decides whether a slower pass is needed. It
// may say yes in error, but must not say no.
#pragma once

#include <string_view>

#include "dispatch/compilers/job.hpp"

namespace isakit {

struct SourceText {
  NameSet tested;             ///< the macros that it spells, of those that differ between the ISAs
  bool headers_test = false;  ///< some are outside the source itself
  bool may_emit_for_others = false;
  bool may_use_wide_vectors = false;
  bool stops_optimisation = false;  ///< of some function's callers, as `noipa` does
  /// About the ISA, with no macro: as `is_always_lock_free` does. Looked for only under a plan.
  bool asks_the_compiler = false;
  NameSet wide_types = {};  ///< the toolchain's vector types that are wider than the baseline's
};

/// The macros that the compiler and isacc define for the ISA at that position in the set.
Macros macros_at(const Job& job, std::size_t isa);

/// What the source sees of that ISA: the value of each macro that it tests.
Words tested_values(const Job& job, const SourceText& text, std::size_t isa);

/// All that the source can tell of that ISA: those values, the width of a vector argument, the
/// flags of --for, and whether it is compiled there at all.
Words view_of(const Job& job, const SourceText& text, std::size_t isa);

/// `files` are all that the source read.
SourceText read_source_text(const Job& job, const Words& files);

/// The toolchain's headers test ISA macros, but keep their ABI. Those of `std::simd` do not.
bool is_never_a_cause(const CompilerTarget& target, std::string_view path);

/// Whether it has `template` with no `<` after it and no `extern` before it.
bool may_instantiate_explicitly(std::string_view text);

}  // namespace isakit
