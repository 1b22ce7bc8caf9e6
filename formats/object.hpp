// A relocatable object as editable values, whatever its format. A format converts to it and from
// it. Relocation types are those of the architecture's psABI.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/isakit/manifest.hpp"

namespace isakit {

using SectionId = std::uint32_t;
using SymbolId = std::uint32_t;
constexpr std::uint32_t no_id = ~std::uint32_t{0};

struct Relocation {
  /// Types from here on are a format's own, and its reader knows them.
  static constexpr std::uint32_t first_of_format = 0x10000;

  std::uint64_t offset = 0;
  std::uint32_t type = 0;
  SymbolId symbol = no_id;
  std::int64_t addend = 0;
};

struct Section {
  /// A format may use other types and flags, which travel unchanged.
  static constexpr std::uint32_t stored = 1, zeroed = 8, first_processor_type = 0x70000000;
  static constexpr std::uint64_t writable = 0x1, loaded = 0x2, executable = 0x4, pooled = 0x10,
                                 strings = 0x20, per_thread = 0x400, compressed = 0x800;

  std::string name;
  std::uint32_t type = stored;
  std::uint64_t flags = 0;
  std::uint64_t alignment = 1;
  std::uint64_t entry_size = 0;
  std::string bytes;
  std::uint64_t zeros = 0;              ///< the size of a section that stores no bytes
  std::vector<Relocation> relocations;  ///< in order of offset
  /// The section that this one describes, and is kept or dropped with. Each function's unwind
  /// record is such a section.
  SectionId owner = no_id;
  std::string group;  ///< the linker keeps one object's sections of each group; empty for none

  std::uint64_t size() const { return bytes.size() + zeros; }
  bool is_loaded() const { return (flags & loaded) != 0; }
  bool is_code() const { return is_loaded() && (flags & executable) != 0; }
};

struct Symbol {
  /// A format may use other values of these too.
  static constexpr std::uint8_t local = 0, global = 1, weak = 2;
  /// As global, for a symbol of a group, but `objcopy --localize-hidden` leaves it alone. Made
  /// local, it would be lost to the objects whose copies of the group this one displaces.
  static constexpr std::uint8_t of_group = 10;
  static constexpr std::uint8_t untyped = 0, variable = 1, function = 2, section_start = 3,
                                file = 4, thread_variable = 6, ifunc = 10;
  static constexpr std::uint8_t visible = 0, hidden = 2, visibility_mask = 3;
  static constexpr std::uint16_t absolute = 0xfff1, common = 0xfff2;

  std::string name;
  std::uint64_t value = 0;
  std::uint64_t size = 0;
  std::uint8_t binding = local;
  std::uint8_t type = untyped;
  std::uint8_t other = 0;     ///< the visibility, and the architecture's marks
  SectionId section = no_id;  ///< no_id when undefined or `special`
  std::uint16_t special = 0;  ///< absolute, common and the like

  bool is_local() const { return binding == local; }
  bool is_defined() const { return section != no_id || special != 0; }
  std::uint8_t visibility() const { return other & visibility_mask; }
  void hide() { other = static_cast<std::uint8_t>((other & ~visibility_mask) | hidden); }
};

struct Object {
  Container container = Container::elf;
  Arch arch{};
  std::vector<Section> sections;
  std::vector<Symbol> symbols;
  /// The GNU program properties by type, without those that tell of an ISA; or COFF's features.
  std::map<std::uint32_t, std::string> properties;
  bool has_landing_pads = false;  ///< indirect branches must land on ENDBR64 or BTI

  SectionId add(Section section) {
    sections.push_back(std::move(section));
    return static_cast<SectionId>(sections.size() - 1);
  }
  SymbolId add(Symbol symbol) {
    symbols.push_back(std::move(symbol));
    return static_cast<SymbolId>(symbols.size() - 1);
  }
};

/// What a format can do, and what its linkers and loaders expect. Each has one folder.
struct ObjectFormat {
  bool (*recognises)(std::string_view bytes) = nullptr;
  Object (*read)(std::string_view bytes) = nullptr;
  std::string (*write)(const Object& object) = nullptr;
  /// The names that the object itself tells the linker to export or to keep.
  std::vector<std::string> (*exported_names)(const Object& object) = nullptr;

  // A format may lack these.

  /// Makes one source's objects agree on what a format numbers or does once for each object.
  /// `is_optional` says that the program also runs on CPUs that run none of them.
  void (*reconcile)(const std::vector<Object*>& variants, bool is_optional) = nullptr;
  /// Makes the link fail if another object gives that key another value.
  void (*require_agreement)(Object& object, const std::string& key,
                            const std::string& value) = nullptr;
  /// Adds a section with no symbol or relocation, to an object that `read` need not understand.
  std::string (*add_section)(std::string bytes, const Section& section) = nullptr;

  bool can_interpose = false;         ///< another image's function can replace one of a library
  bool can_prelink = false;           ///< linkers can join objects into one
  bool has_link_warnings = false;     ///< a section's text is shown when a name is referred to
  bool searches_for_commons = false;  ///< a common symbol brings in a static library's member
  bool ranks_definitions = false;     ///< in groups too, a strong one wins over a weak one
  bool needs_unwind_records = false;  ///< of every function that calls another
  bool drops_grouped_lists = false;   ///< a start-up list is lost if it is in a group
  bool mixes_strings_and_pointers = false;  ///< in one read-only section
  std::string_view library_entry = {};  ///< a function that runs on loading, like an initialiser
  std::string_view library_entry_refusal = "skip";  ///< the loader's stand-in for it
};

const ObjectFormat& format_of(Container container);

/// Throws FormatError for what is damaged, or is no object of a supported kind.
Object read_object(std::string_view bytes);

/// The same, where two formats look alike and the compiler's is known.
Object read_object(std::string_view bytes, Container expected);

std::string write_object(const Object& object);

}  // namespace isakit
