// Code under #if for a feature that no variant, or not every fit one, is compiled with.
#pragma once

#include "dispatch/compilers/job.hpp"

namespace isakit {

/// The features that no ISA of the set has, and whose macros are in a condition of those files.
/// `with_installed` counts the headers in the system's folders too.
FeatureSet lost_features(const Job& job, const Words& files, bool with_installed);

/// Gives a note for those, with the list of ISAs that would reach them.
void note_lost_features(const Job& job, const Words& files);

/// Gives a note if a real CPU would select an ISA that lacks a feature of an earlier one.
void note_gaps_in_list(const Options& options, Arch arch, Cache& cache);

}  // namespace isakit
