// A family of command lines. isacc thinks in GCC's words: a dialect reads a command into those, and
// spells them out again for the compiler.
#pragma once

#include <filesystem>

#include "dispatch/cli/command.hpp"

namespace isakit {

struct Dialect {
  /// The arguments, with any that the compiler would take from the environment, which loses them.
  Words (*with_environment)(const Words& arguments);

  /// With each @FILE replaced by its words.
  Words (*expand)(const Words& arguments);

  Command (*parse)(const Words& arguments);

  /// From GCC's words, and those that `parse` gave.
  Words (*spell)(const Words& arguments);

  /// Make a compile tell every file that it reads, in a way that a compiler cache repeats.
  Words (*listing_flags)(const std::filesystem::path& scratch);

  /// Those files, from `scratch` or out of what the compiler said. The source is the first.
  Words (*take_listing)(const std::string& source, const std::filesystem::path& scratch,
                        std::string& output);
};

/// Told from the compiler's name, or from its --driver-mode.
const Dialect& dialect_of(const std::string& compiler, const Words& arguments);

const Dialect& gcc_dialect();
const Dialect& cl_dialect();

}  // namespace isakit
