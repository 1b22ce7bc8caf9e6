// The names that a set gives to functions. Suffixes use only what demanglers show as "[clone ...]".
#pragma once

#include <string>
#include <vector>

#include "dispatch/rewrite/plan.hpp"

namespace isakit {

/// For the copy of a function that is built with its source's own flags.
inline std::string stand_in_name(const std::string& name) { return name + ".with_flags"; }

class Names {
 public:
  explicit Names(const ManifestSet& set);

  /// "blur.mylib.x86_64_v3", for a local symbol.
  std::string local(std::string_view name, VariantId variant) const;

  /// For a symbol that the linker matches between objects, which must be of the same set and serve
  /// the same ISAs.
  std::string linked(std::string_view name, VariantId variant, VariantMask serves) const;

  /// For something of the whole set, such as "stub".
  std::string of_set(std::string_view name, std::string_view role) const;

  /// For an inline function or a constant that the set must not share with other code: because it
  /// follows the ISA, or else because some variant lacks it.
  std::string own(std::string_view name, bool is_dependent) const {
    return of_set(name, is_dependent ? "own" : "address");
  }

 private:
  std::string set_;
  std::string identity_;  // empty where the set's name says it all
  std::vector<std::string> isas_;
};

}  // namespace isakit
