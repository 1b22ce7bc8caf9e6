// Packed executables: a launcher, then the builds of one program for several ISAs.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/elf/file.hpp"
#include "isa/isa.hpp"

namespace isakit {

struct PackedExe {
  struct Frame {
    std::string_view stored;
    std::uint64_t size = 0;
  };

  std::vector<Isa> isas;  ///< the baseline first
  std::vector<Frame> frames;
  bool in_place = false;

  /// The executable that was packed for isas[position]. Damage throws FormatError.
  std::string build(std::size_t position) const;
};

/// Nothing for a file that is not packed. Throws FormatError on damage and on a newer format.
std::optional<PackedExe> read_packed_exe(const ElfFile& file);

/// The stored form of a build, as a delta from `baseline` unless that is empty.
std::string compress_build(std::string_view build, std::string_view baseline, int level);

/// The whole file.
std::string write_packed_exe(std::string_view launcher, const PackedExe& exe);

}  // namespace isakit
