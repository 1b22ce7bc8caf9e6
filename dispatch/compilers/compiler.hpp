// A compiler: what it builds for, the flags that isacc needs of it, and what it can tell about a
// source. Each family has one file, and one row in compiler.cpp.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "dispatch/cli/dialect.hpp"
#include "dispatch/compilers/cache.hpp"
#include "formats/isakit/manifest.hpp"
#include "support/process.hpp"

namespace isakit {

using Macros = std::map<std::string, std::string, std::less<>>;

/// The object-like macros in the output of -dM -E.
Macros read_macros(std::string_view listing);

/// The line of a compiler's output that says most about its failure, in quotes.
std::string first_error(std::string_view output);

/// What a compiler builds for, as one command calls it.
struct CompilerTarget {
  Arch arch{};
  Container container = Container::elf;
  Words system_folders;
  Words bare_command;     ///< the compiler with only the options that choose its target
  Words machine_options;  ///< the rest of what could turn a feature on or off
  std::string version;
  std::string identity;  ///< changes when the compiler or its target does
  const Dialect* dialect = &gcc_dialect();

  /// `command` as the compiler takes it. A launcher may come before the compiler's name.
  Words spelled(const Words& command) const;

  Outcome run(const Words& command) const { return run_captured(spelled(command)); }
};

/// What an object file does not show.
struct Inspection {
  NameSet instantiated;  ///< emitted for other files: explicitly instantiated, or marked `used`
  NameSet wide;          ///< functions, defined or called, that pass a wide vector by value
};

struct InspectionRequest {
  bool instantiations = false;
  int widest_vector = 0;  ///< in bytes; a wider one is reported. 0 not to look
  std::filesystem::path folder;
  /// Compiles the source once more, with these flags. Throws Error if that fails.
  std::function<void(const Words& flags)> compile;
};

/// The text is the compiler's own, for a probe that reads it.
class RejectedFlags : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Compiler {
 public:
  Compiler(CompilerTarget target, const Cache& cache) : target_(std::move(target)), cache_(cache) {}
  virtual ~Compiler() = default;

  const CompilerTarget& target() const { return target_; }

  /// Throws Error unless the compiler's macros then show exactly the ISA's features.
  Words flags_for(const Isa& isa) const;

  /// The ISA that the user's own flags ask for. Throws RejectedFlags.
  Isa isa_with_flags(const Isa& baseline, const Words& flags) const;

  /// What it predefines under those flags.
  Macros macros_for(const Isa& isa) const;

  /// The options, changed so that no precompiled header is used and the object can be rewritten.
  virtual std::vector<Words> for_rewriting(std::vector<Words> options) const = 0;

  /// For the smallest code.
  virtual std::string size_flag() const = 0;

  /// For a command that holds options which it does not use, such as a linker's.
  virtual Words unused_option_flags() const { return {}; }

  /// For coverage or profile counters that every variant shares. `seed` is a digest of the source.
  virtual Words counter_flags(const std::vector<Words>& /*options*/,
                              const std::string& /*seed*/) const {
    return {};
  }

  /// What Highway needs, with this compiler, for its static target to follow the ISA.
  virtual Words highway_macros() const { return {}; }

  /// Whether its links load a plugin into the linker, even without LTO.
  virtual bool links_with_plugin() const { return false; }

  /// Whether -ffat-lto-objects gives intermediate code and machine code in one compile.
  virtual bool makes_fat_lto_objects() const { return true; }

  /// What its link-time optimisation reads, from such an object.
  virtual std::string intermediate_code(std::string object) const { return object; }

  /// For a partial link that turns intermediate code into machine code.
  virtual Words partial_link_flags() const { return {}; }

  virtual Inspection inspect(const InspectionRequest& request) const = 0;

 private:
  /// Against the compiler's own faults at that ISA.
  virtual Words workarounds(const Isa& /*isa*/) const { return {}; }

  /// A line of flags, and then the macros that they give.
  const std::string& answer_for(const Isa& isa) const;
  std::string try_flags(const Isa& isa) const;
  Words tuning_for(const Isa& isa) const;
  Outcome list_macros(const Words& flags) const;

  CompilerTarget target_;
  const Cache& cache_;
  mutable std::map<std::string, std::string> answers_;
};

/// `options` are the command's, without ISA flags. Throws Error for an unsupported compiler or
/// target.
std::unique_ptr<Compiler> identify_compiler(Words command, const std::vector<Words>& options,
                                            const Cache& cache);

/// Whether the header is the compiler's own, the C++ library's, or one of the C library's insides.
bool is_toolchain_header(const CompilerTarget& target, std::string_view path);

/// Whether it is in one of the folders that the compiler searches by itself.
bool is_installed_header(const CompilerTarget& target, std::string_view path);

std::unique_ptr<Compiler> make_clang(CompilerTarget target, const Cache& cache);
std::unique_ptr<Compiler> make_clang_cl(CompilerTarget target, const Cache& cache);
std::unique_ptr<Compiler> make_gcc(CompilerTarget target, const Cache& cache);

}  // namespace isakit
