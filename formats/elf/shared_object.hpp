// Lays out and writes a small shared library from sections whose contents are ready.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "isa/isa.hpp"

namespace isakit {

struct OutputSection {
  std::string name;  ///< empty to leave the section out
  std::uint32_t type = 0;
  bool writable = false;  ///< these come last
  bool executable = false;
  std::string contents;
  std::string link = {};  ///< another section's name
  std::uint32_t info = 0;
  std::uint64_t entry_size = 0;
};

/// The address of each section. It depends on their sizes alone, so contents that hold addresses
/// can be made twice: once to measure, and once for real.
std::vector<std::uint64_t> lay_out(Arch arch, const std::vector<OutputSection>& sections);

/// The section's number in the file that write_shared_object() makes.
std::uint16_t section_number(const std::vector<OutputSection>& sections, const std::string& name);

std::string write_shared_object(Arch arch, const std::vector<OutputSection>& sections);

}  // namespace isakit
