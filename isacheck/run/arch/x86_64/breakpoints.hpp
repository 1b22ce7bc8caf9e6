// Makes the instructions that a CPU lacks illegal on this one too, in a process's private copy of
// the code. The kernel then raises the very signal that the CPU would have caused.
#pragma once

#include <map>

#include "isacheck/run/trace/tracee.hpp"

namespace isakit::run {

/// `push es`, which 64-bit mode does not have. It replaces an instruction's first byte.
constexpr char breakpoint_byte = 0x06;

class Breakpoints {
 public:
  explicit Breakpoints(FeatureSet lacking) : lacking_(lacking) {}

  /// `file` opens what `mapping` shows, which must be private and not yet written to. Passes over
  /// anything but x86-64 ELF. Throws Error, whose text calls the file "it".
  void plant(Tracee& tracee, const Mapping& mapping, const std::string& file);

 private:
  /// Those of large files are kept in the user's cache, since finding them delays each start.
  const std::vector<std::uint64_t>& sites_of(const std::string& file, std::string_view bytes);

  FeatureSet lacking_;
  std::map<std::string, std::vector<std::uint64_t>> known_;  ///< by the file's version
};

}  // namespace isakit::run
