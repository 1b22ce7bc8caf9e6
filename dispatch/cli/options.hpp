// isacc's own options: what comes before the compiler's name.
#pragma once

#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "formats/isakit/manifest.hpp"
#include "formats/isakit/plan.hpp"
#include "support/error.hpp"
#include "support/words.hpp"

namespace isakit {

/// A wrong call, as opposed to a build that fails.
class UsageError : public Error {
 public:
  using Error::Error;
};

struct Options {
  enum Action : std::uint8_t { compile, help, version, list_features, print_isas, run_as };
  Action action = compile;
  std::vector<Isa> isas;      ///< of any architecture
  bool is_automatic = false;  ///< the list is `auto`
  bool is_link = false;       ///< isacc was called by a compiler's name
  std::size_t jobs = 0;
  Isa run_isa;
  std::string set = "main";
  std::vector<std::pair<Isa, std::string>> from;  ///< with the glob of the sources that it is for
  std::vector<std::pair<Isa, std::string>> flags_for;
  Words keep, only, hold, observe, allow_wide, allow_shared;  ///< globs
  Words exports;
  std::optional<DispatchPlan> plan;
  bool whole_program = false;
  bool no_cmake_pch = false;
  std::filesystem::path work_dir;
  Words extra_dependencies;
  Words launcher;  ///< such as ccache
  Words compiler;
  std::string clang_cl;  ///< that stands in for Microsoft's cl
  Words replaced;        ///< that cl, once `compiler` is the stand-in
  Words arguments;       ///< for --run-as, the whole command
};

/// Throws UsageError.
Options parse_options(const Words& words);

std::string usage();

/// How to give that list of ISAs, in the build system that is in use.
std::string way_to_list(const Options& options, const std::string& isas);

enum class Role : std::uint8_t { dispatched, held, observed, kept };

/// Whether a glob matches the path as it is given, the full path, or the file's name.
bool names_file(const Words& globs, const std::string& path);

Role role_of(const Options& options, const std::string& source);

/// The listed ISAs of that architecture, or its default ones.
std::vector<Isa> isas_for(const Options& options, Arch arch);

/// The set that a source in that role belongs to.
ManifestSet set_for(const Options& options, Arch arch, Role role);

/// The positions of the set's ISAs that the source is compiled for.
std::vector<std::size_t> compiled_isas(const Options& options, const ManifestSet& set,
                                       const std::string& source);

/// The --for flags that apply.
Words flags_for(const Options& options, const Isa& isa);

}  // namespace isakit
