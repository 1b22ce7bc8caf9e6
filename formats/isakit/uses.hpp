// The ISA-dependent declarations that each source of a file uses. isacc sees one source at a time,
// so it records them, and the linker and isacheck compare. docs/formats.md gives the layout.
#pragma once

#include <string>
#include <vector>

#include "formats/object.hpp"

namespace isakit {

struct SharedUse {
  std::string family;  ///< the outermost namespace, or else the header
  std::string key;     ///< within the family; empty for all of it
  std::string declaration, header;
  std::string macro;    ///< that it follows; empty if it holds a wide vector
  std::string through;  ///< the declaration that the source itself names, if that is another
};

struct UseRecord {
  std::string isas;    ///< of the source's set, with commas between; empty outside any set
  std::string source;  ///< its file's name; empty for whoever includes an exported header
  std::vector<SharedUse> uses;
};

/// The same uses in families of their own. A source that is built with its own flags, and a held
/// one that has lost such flags, are both outside the set; through these they meet each other.
std::vector<SharedUse> of_flagged_sources(std::vector<SharedUse> uses);

/// A declaration that two sources use, which are not always run for the same ISA.
struct Crossing {
  SharedUse use;
  std::string inside;   ///< a dispatched source, if it is known
  std::string outside;  ///< as UseRecord::source
};

/// How a dispatched source refers to the warnings of sources outside.
struct References {
  bool weak = true;     ///< reaches gold, and out of a shared library
  bool common = false;  ///< GNU ld without a plugin misses a weak one that comes before the warning
};

/// Adds the records, and what makes GNU ld and gold warn of a crossing.
void add_use_records(Object& object, const std::vector<UseRecord>& records, References kinds = {});

/// These throw FormatError on damage, and on a format that only a newer isakit knows.
std::vector<UseRecord> read_use_records(const ElfFile& file);

/// From the contents of a section of this name, as PE files have.
std::vector<UseRecord> read_use_records(std::string_view records);
constexpr std::string_view pe_uses_section_name = ".isauses";

/// One for each declaration and source outside.
std::vector<Crossing> find_crossings(const std::vector<UseRecord>& records);

/// What happened and what to do, in whole sentences.
std::string describe(const Crossing& crossing);

}  // namespace isakit
