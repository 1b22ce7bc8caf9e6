// The sentences that explain a verdict, for the text and the JSON report alike.
#pragma once

#include "isacheck/audit/verdict.hpp"
#include "isacheck/cpu/cpu.hpp"

namespace isakit {

/// "1 file", "2 files"
std::string counted(std::size_t count, std::string_view noun);

/// "avx, avx2 and fma"
std::string feature_list(Arch arch, FeatureSet features);

/// "x86-64-v3 (Intel Haswell, AMD Excavator)"
std::string with_example(const Isa& isa);

/// Why the file has its verdict.
std::string reason_for(const FileReport& file);

/// What can be done about a verdict of `review` or worse; empty where there is nothing to say.
std::string advice_for_user(const FileReport& file, const Cpu& cpu);
std::string advice_for_maintainer(const FileReport& file, const Cpu& cpu);

}  // namespace isakit
