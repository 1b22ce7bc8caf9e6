// A project that is built by Microsoft's cl, which has no flag for most ISAs. clang-cl makes the
// same ABI, so it compiles what needs variants or gates, and cl the rest.
#pragma once

#include "dispatch/compilers/job.hpp"

namespace isakit {

/// The same options, but with clang-cl in place of cl. Throws UsageError if none is named.
Options with_clang_cl(Options options);

/// The command's options, for the compiler that `options` has.
std::vector<Words> inherited_options(const Options& options, const Command& command);

/// What cl puts before each path under /showIncludes. It is in the user's language, and the build
/// system looks for it.
std::string includes_prefix_of_cl(const Options& options, const Cache& cache);

/// Compiles the job's source with cl. Unless it is only observed, that is for the baseline.
int compile_with_cl(const Job& job, const Command& command, bool is_observed, bool without_ltcg);

}  // namespace isakit
