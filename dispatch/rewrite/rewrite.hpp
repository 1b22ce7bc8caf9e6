// Merges the objects that one source gave for each ISA. The rule is: code is per variant, data is
// shared, and every code address that escapes is a stub. docs/architecture.md has the details.
#pragma once

#include <string>
#include <vector>

#include "formats/isakit/manifest.hpp"
#include "formats/object.hpp"
#include "support/words.hpp"

namespace isakit {

/// What the objects do not show.
struct SourceFacts {
  bool interposable = false;  ///< built for a shared library, whose exports can be overridden
  NameSet instantiated;       ///< explicitly instantiated functions
  NameSet wide;               ///< functions that pass a vector wider than the baseline's by value
};

/// `variants` has an object for each of the set's ISAs; it is empty where the source is not
/// compiled. The result still needs the loader. Throws Error for what cannot be made right.
Object rewrite(const ManifestSet& set, std::vector<Object> variants, const SourceFacts& facts);

/// The name of one of a set's own symbols in the loader, such as "choice".
std::string loader_symbol(const ManifestSet& set, std::string_view role);

/// Adds the loaded sections of `part` to `whole`, as a group that the linker keeps once.
void add_loader_part(Object& whole, const Object& part, const std::string& group);

}  // namespace isakit
