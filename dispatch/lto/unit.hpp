// Under -flto an object is complete, as it is without, and also carries each variant's intermediate
// code in a section that linkers drop. docs/formats.md gives the layout.
#pragma once

#include <optional>

#include "dispatch/checks/inspect.hpp"
#include "formats/isakit/uses.hpp"

namespace isakit {

struct LtoUnit {
  std::string source;    ///< its file's name
  std::string compiler;  ///< the version, since no other can read the code
  ManifestSet set, listed_set;
  SourceFacts facts;
  DeclaredNames declared;
  Words code;  ///< by ISA; empty where the source was not compiled

  // These are read from the object around it.
  std::string id = {};
  NameSet defined = {};
  std::vector<UseRecord> records = {};
};

/// The object's file, with the unit in it.
std::string write_with_unit(Object object, const LtoUnit& unit);

/// Nothing if the file carries none. Throws FormatError if it carries one that cannot be used.
std::optional<LtoUnit> read_unit(std::string_view file);

/// The ids of the units whose own objects went into a linked file.
NameSet units_linked_into(std::string_view file);

}  // namespace isakit
