// Microsoft's name mangling, which has no specification. This follows what Clang writes, and reads
// only the names: types are passed over.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isakit {

struct MicrosoftName {
  /// The namespaces, classes and functions around it, outermost first, and then its own name.
  std::vector<std::string_view> path;
  std::string readable;    ///< "ns::Table<...>::find"
  std::string_view start;  ///< of the symbol, before its type
  /// All that it spells, in its type and template arguments too. Empty if some cannot be read.
  std::vector<std::string_view> identifiers;
};

/// Without the size of the arguments, which __vectorcall adds to a C function's name.
std::string_view undecorated(std::string_view symbol);

/// Nothing for a symbol of another kind, or one whose name cannot be read.
std::optional<MicrosoftName> read_microsoft_name(std::string_view symbol);

}  // namespace isakit
