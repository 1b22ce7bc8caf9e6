// The sentences that explain a verdict, for isacheck's reports and isapack's refusals.
#pragma once

#include "analysis/rules/verdict.hpp"

namespace isakit {

/// "1 file", "2 files"
std::string counted(std::size_t count, std::string_view noun);

/// "avx, avx2 and fma"
std::string feature_list(Arch arch, FeatureSet features);

/// Why the file has its verdict.
std::string reason_for(const FileReport& file);

/// On CPU tests that were not followed to their ends, with no full stop; empty if there are none.
std::string note_on_evaluation(const FileReport& file);

/// On the public functions that the selected ISA lacks, with no full stop; empty if there are none.
std::string note_on_exports(const FileReport& file);

/// How to make the file run on CPUs of that level; empty where there is nothing to say.
std::string advice_for_maintainer(const FileReport& file, const Isa& level);

}  // namespace isakit
