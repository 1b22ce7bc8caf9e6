// Code under #if for a feature that no variant, or not every fit one, is compiled with.
#pragma once

#include "dispatch/compilers/job.hpp"

namespace isakit {

/// Gives a note for the features that those files test and no ISA of the set has, with the way to
/// reach them.
void note_lost_features(const Job& job, const Words& files);

/// Gives a note if a real CPU would select an ISA that lacks a feature of an earlier one.
void note_gaps_in_list(const Options& options, Arch arch, Cache& cache);

}  // namespace isakit
