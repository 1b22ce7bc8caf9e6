// A relocatable object as editable values. The model uses ELF's words and numbers; a back end for
// another format converts to it and from it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/elf.hpp"
#include "formats/manifest.hpp"

namespace isakit {

using SectionId = std::uint32_t;
using SymbolId = std::uint32_t;
constexpr std::uint32_t no_id = ~std::uint32_t{0};

struct Relocation {
  std::uint64_t offset = 0;
  std::uint32_t type = 0;
  SymbolId symbol = no_id;
  std::int64_t addend = 0;
};

struct Section {
  std::string name;
  std::uint32_t type = elf::sht_progbits;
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
  bool is_loaded() const { return (flags & elf::shf_alloc) != 0; }
  bool is_code() const { return is_loaded() && (flags & elf::shf_execinstr) != 0; }
};

struct Symbol {
  std::string name;
  std::uint64_t value = 0;
  std::uint64_t size = 0;
  std::uint8_t binding = elf::stb_local;
  std::uint8_t type = elf::stt_notype;
  std::uint8_t other = 0;     ///< the visibility, and the architecture's marks
  SectionId section = no_id;  ///< no_id when undefined or `special`
  std::uint16_t special = 0;  ///< shn_abs, shn_common and the like

  bool is_local() const { return binding == elf::stb_local; }
  bool is_defined() const { return section != no_id || special != 0; }
  std::uint8_t visibility() const { return other & elf::stv_mask; }
  void hide() { other = static_cast<std::uint8_t>((other & ~elf::stv_mask) | elf::stv_hidden); }
};

struct Object {
  Container container = Container::elf;
  Arch arch = Arch::x86_64;
  std::vector<Section> sections;
  std::vector<Symbol> symbols;
  /// The GNU program properties by type, without those that tell of an ISA.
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

/// Throws FormatError for what is damaged, or is no object of a supported kind.
Object read_object(std::string_view bytes);

std::string write_object(const Object& object);

}  // namespace isakit
