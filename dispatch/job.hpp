// One source on its way to one object.
#pragma once

#include <filesystem>
#include <vector>

#include "dispatch/cache.hpp"
#include "dispatch/command.hpp"
#include "dispatch/options.hpp"
#include "dispatch/process.hpp"
#include "dispatch/toolchain.hpp"

namespace isakit {

struct Job {
  const Options& options;
  const Toolchain& toolchain;
  Cache& cache;
  ManifestSet set;
  std::vector<Words> inherited;  ///< the command's options, without those that choose an ISA
  Argument source;
  std::filesystem::path output;
  DependencyRequest dependencies;    ///< with its file and targets filled in
  std::filesystem::path input = {};  ///< a copy of standard input, if that is the source

  /// The compiler and the options for the ISA at that position in the set.
  Words command_for(std::size_t isa) const;

  /// Runs `command` on the source.
  Outcome run(const Words& command) const;
};

/// The options that `isa` adds to the inherited ones.
Words options_for(const Options& options, const Toolchain& toolchain,
                  const std::vector<Words>& inherited, const Isa& isa, bool is_held);

/// Compiles each variant and writes the merged object. Returns the compiler's exit status, and
/// throws Error for what is refused.
int dispatch_source(const Job& job);

/// Writes the dependency file for these paths, if one is wanted.
void write_dependencies(const Job& job, const Words& paths);

}  // namespace isakit
