// Packs the builds of one program into one executable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "isa/isa.hpp"

namespace isakit {

struct ProgramBuild {
  Isa isa;
  std::string_view bytes;
  std::string name;  ///< for messages, quoted
};

enum class ExeMode : std::uint8_t { automatic, exec, in_place };

struct ExeOptions {
  ExeMode mode = ExeMode::automatic;
  int level = 19;  ///< zstd's
};

/// Throws Refusal unless the build is an executable that the launcher can start.
void check_program(const ProgramBuild& build);

/// The baseline comes first. Throws Refusal.
std::string pack_exe(const std::vector<ProgramBuild>& builds, const ExeOptions& options);

/// Throws Refusal if the file gives its process privileges, which packing would lose.
void check_unprivileged(const std::string& path);

}  // namespace isakit
