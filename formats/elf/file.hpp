// A read-only, bounds-checked view of a 64-bit little-endian ELF file. Damage throws FormatError.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "formats/elf/records.hpp"
#include "isa/isa.hpp"

namespace isakit {

struct ElfSection : elf::SectionHeader {
  std::string_view title;
};

struct ElfSymbol {
  std::string_view name;
  std::uint64_t value = 0, size = 0;
  std::uint8_t binding = 0, type = 0, other = 0;
  std::uint32_t section = 0;  ///< 0 when undefined or `special`
  std::uint16_t special = 0;  ///< shn_abs, shn_common and the like, or 0

  bool is_defined() const { return section != 0 || special != 0; }
};

ElfSymbol read_symbol(const elf::SymbolRecord& record, std::string_view names);

struct ElfNote {
  std::string_view owner;
  std::uint32_t type = 0;
  std::string_view contents;
};

/// Any ELF file, also of a class or byte order that ElfFile refuses.
bool is_elf(std::string_view bytes);

class ElfFile {
 public:
  /// `bytes` must outlive this and every view that it returns.
  explicit ElfFile(std::string_view bytes);

  std::string_view bytes() const { return bytes_; }
  const elf::Header& header() const { return header_; }
  std::optional<Arch> arch() const;
  const std::vector<ElfSection>& sections() const { return sections_; }
  const std::vector<elf::ProgramHeader>& segments() const { return segments_; }

  const ElfSection& section(std::uint64_t index) const;
  const ElfSection* find_section(std::string_view name) const;
  const ElfSection* section_of_type(std::uint32_t type) const;
  const elf::ProgramHeader* segment_of_type(std::uint32_t type) const;
  std::string_view contents(const ElfSection& section) const;
  std::vector<ElfSymbol> symbols(const ElfSection& table) const;
  std::vector<elf::Rela> relocations(const ElfSection& table) const;

  /// From the sections, or from the segments of a file without sections.
  std::vector<ElfNote> notes() const;

 private:
  std::string_view bytes_;
  elf::Header header_;
  std::vector<ElfSection> sections_;
  std::vector<elf::ProgramHeader> segments_;
};

}  // namespace isakit
