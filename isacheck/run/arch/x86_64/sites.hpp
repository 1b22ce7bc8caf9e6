// Where a file's code needs more than a CPU has. A breakpoint on data would change what a program
// computes, so whatever may be data is left out: to miss an instruction is the lesser fault.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "isa/isa.hpp"

namespace isakit::run {

/// The sorted file offsets of the instructions that need any of `lacking`, in an x86-64 ELF file.
/// Throws FormatError on damage.
std::vector<std::uint64_t> breakpoint_sites(std::string_view elf_file, FeatureSet lacking);

}  // namespace isakit::run
