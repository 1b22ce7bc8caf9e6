// isacc drops -mavx2, so that CXXFLAGS=-march=native is harmless. But a project with its own
// dispatch gives such a flag to one file on purpose. What the source does without it tells the two
// apart.
#pragma once

#include "dispatch/compilers/variants.hpp"

namespace isakit {

/// The job of compiling the source once with its own flags, as a set of its own. Nothing if it has
/// none, but for -march=native, which means another thing on each machine.
std::optional<Job> with_own_flags(const Job& job);

/// Gives a note if the source has a CPU test that its own set would keep from running.
void note_refused_chooser(const Job& flagged);

/// Whether the flags are for a whole build on one machine, and so mean nothing for this source.
bool has_native_flags(const Job& job);

/// The job, with more ISAs for the features that its flags add and its text tests. `variants`
/// follows.
std::optional<Job> with_tested_features(const Job& job, const Job& flagged, Variants& variants);

/// Whether the variants define different global functions.
bool has_uneven_names(const Variants& variants);

/// Whether some variant has only names that the flags would not give. The project then compiles the
/// source several times, and with variants its objects would clash.
bool is_named_after_flags(const Variants& variants, const Object& flagged);

}  // namespace isakit
