// One source on its way to one object.
#pragma once

#include <filesystem>
#include <vector>

#include "dispatch/cli/command.hpp"
#include "dispatch/cli/options.hpp"
#include "dispatch/compilers/cache.hpp"
#include "dispatch/compilers/compiler.hpp"
#include "support/process.hpp"

namespace isakit {

struct Job {
  const Options& options;
  const Compiler& compiler;
  Cache& cache;
  ManifestSet set;
  std::vector<Words> inherited;  ///< the command's options, without those that choose an ISA
  Argument source;
  std::filesystem::path output;
  DependencyRequest dependencies;    ///< with its file and targets filled in
  std::filesystem::path input = {};  ///< a copy of a source that can be read only once
  Words isa_flags = {};              ///< the user's, which `inherited` lacks
  std::string ignored = {};          ///< what a user would miss of those, for a note

  /// The set that the options describe, which `set` may differ from.
  ManifestSet listed_set() const {
    return set_for(options, compiler.target().arch, Role::dispatched);
  }

  /// `command`, with the source, as the compiler takes it.
  Words with_source(const Words& command) const;

  /// The compiler and the options for the ISA at that position in the set.
  Words command_for(std::size_t isa) const;

  /// The same, for a pass of isacc's own: with no warning and no side file.
  Words pass_for(std::size_t isa) const;

  std::string source_text() const;

  /// Without its folder.
  std::string source_name() const {
    return std::filesystem::u8path(source.text()).filename().u8string();
  }

  /// Why the object cannot take part in link-time optimisation, to follow "since"; else empty.
  std::string reason_against_lto() const;

  bool keeps_intermediate_code() const;

  /// Runs `command` on the source.
  Outcome run(const Words& command) const;
};

/// The options that `isa` adds to the inherited ones.
Words options_for(const Options& options, const Compiler& compiler,
                  const std::vector<Words>& inherited, const Isa& isa, bool is_held);

/// Prints the paths, if the request is for that.
void show_dependencies(const DependencyRequest& request, const Words& paths);

/// Writes the dependency file for these paths, if one is wanted.
void write_dependencies(const Job& job, const Words& paths);

}  // namespace isakit
