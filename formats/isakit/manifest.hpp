// The manifest: which sets an object or image holds, and where their code lies. docs/formats.md
// gives the layout, and <isakit/detail/manifest.h> is the running program's view of it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/isa.hpp"

namespace isakit {

class ElfFile;

struct ManifestSet {
  std::string name;
  std::vector<Isa> isas;  ///< the baseline first
  /// Sources that are only held to a baseline: they refuse older CPUs, but are no set of the
  /// user's.
  bool held = false;
  std::string id;  ///< set_id(name, isas, held)
  /// Code that is built with the project's own flags, for its own dispatch. Below the set's one ISA
  /// the program starts, and only a call into the set is refused.
  bool is_on_call = false;
};

/// The sets of a file, without repeats; empty for a file that was not built with isakit.
/// Throws FormatError on damage, and on a format or ISA that only a newer isakit knows.
std::vector<ManifestSet> read_manifest(const ElfFile& file);

/// As above, from records laid end to end: the contents of a PE or COFF section named ".isakit".
std::vector<ManifestSet> read_manifest(std::string_view records);

/// Eight hexadecimal digits that tell sets apart. Two ISA lists under one name are two sets.
std::string set_id(std::string_view name, const std::vector<Isa>& isas, bool held);

/// What a code section of a dispatched file is for.
struct CodeRole {
  enum Kind : std::uint8_t {
    loader,   ///< detection and selection: baseline code, and no CPU test for anything else
    stubs,    ///< the set's public functions and gates, which branch to variants
    variant,  ///< code of sets[set].isas[isa], entered only where that ISA's features are present
  };
  Kind kind = loader;
  std::size_t set = 0;
  std::size_t isa = 0;
};

/// Nothing for a section that is not isakit's.
std::optional<CodeRole> role_of_section(std::string_view name,
                                        const std::vector<ManifestSet>& sets);

/// `msvc` is a COFF object for Microsoft's ABI and linkers. An image of either ABI is `coff`. Only
/// the audit reads `macho`.
enum class Container : std::uint8_t { elf, coff, msvc, macho };

/// The names that role_of_section() reads. PE allows a section's name only eight bytes.
std::string loader_section_name(Container container);
std::string stub_section_name(Container container, std::string_view id);
std::string variant_section_name(Container container, std::string_view id, std::size_t isa);

}  // namespace isakit
