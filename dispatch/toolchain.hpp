// What the compiler is, what it builds for, and the flags that make it build for an ISA.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "dispatch/cache.hpp"
#include "dispatch/words.hpp"
#include "formats/manifest.hpp"

namespace isakit {

using Macros = std::map<std::string, std::string, std::less<>>;

/// The object-like macros in the output of -dM -E.
Macros read_macros(std::string_view listing);

class Toolchain {
 public:
  /// `options` are the command's, without ISA flags. Throws Error for an unsupported target.
  Toolchain(Words compiler, const std::vector<Words>& options, const Cache& cache);

  bool is_clang() const { return is_clang_; }
  Arch arch() const { return arch_; }
  Container container() const { return container_; }
  const Words& system_folders() const { return system_folders_; }

  /// The compiler with only the options that choose its target.
  const Words& bare_command() const { return bare_command_; }

  /// Changes when the compiler or its target does.
  const std::string& identity() const { return identity_; }

  /// Throws Error unless the compiler's macros then show exactly the ISA's features.
  Words flags_for(const Isa& isa) const;

 private:
  std::string find_flags(const Isa& isa) const;

  const Cache& cache_;
  Words bare_command_;
  Words machine_options_;  // the rest of what could turn a feature on or off
  std::string identity_;
  bool is_clang_ = false;
  Arch arch_ = Arch::x86_64;
  Container container_ = Container::elf;
  Words system_folders_;
};

}  // namespace isakit
