// isacc drops -mavx2, so that CXXFLAGS=-march=native is harmless. But a project with its own
// dispatch gives such a flag to one file on purpose. What the source does without it tells the two
// apart.
#pragma once

#include "dispatch/compilers/variants.hpp"

namespace isakit {

/// The job of compiling the source once with its own flags, as a set of its own. Nothing if it has
/// none, but for -march=native, which means another thing on each machine.
std::optional<Job> with_own_flags(const Job& job);

/// Gives a note for each way in which a set of its own differs from the source's ordinary build, or
/// from the dispatched sources.
void note_limits_of_own_set(const Job& flagged, const Variants& variants);

/// Gives a note if a held source has code that only its own flags would turn on.
void note_path_lost_by_holding(const Job& job, const Words& files);

/// Whether the flags are for a whole build on one machine, and so mean nothing for this source.
bool has_native_flags(const Job& job);

/// The job with more ISAs, so that a CPU which has the flags' features never selects a variant
/// without them. Nothing if the source, which read those files, would see no difference.
std::optional<Job> with_flag_rungs(const Job& job, const Job& flagged, const Words& files);

/// The same variants, at their places in the set of `to`.
Variants carried_over(const Variants& variants, const Job& from, const Job& to);

/// Whether the variants define different global functions.
bool has_uneven_names(const Variants& variants);

/// Whether some variant has only names that the flags would not give. The project then compiles the
/// source several times, and with variants its objects would clash.
bool is_named_after_flags(const Variants& variants, const Object& flagged);

}  // namespace isakit
