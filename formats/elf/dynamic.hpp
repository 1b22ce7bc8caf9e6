// What the dynamic loader reads of a linked ELF file, and as it does: through the segments, so that
// a file without section headers gives the same answers. Damage throws FormatError.
#pragma once

#include <map>

#include "formats/elf/file.hpp"

namespace isakit {

struct SymbolVersion {
  std::string_view name;  ///< empty unless the file defines it
  bool is_hidden = false;
};

class ElfDynamic {
 public:
  /// `file` must outlive this.
  explicit ElfDynamic(const ElfFile& file);

  const std::vector<elf::ProgramHeader>& loads() const { return loads_; }
  /// From `address` to the end of its segment.
  std::string_view mapped(std::uint64_t address) const;

  /// True of a static program.
  bool is_empty() const { return values_.empty(); }
  bool has(std::uint64_t tag) const { return values_.count(tag) != 0; }
  /// Of the last DT_* entry with that tag, or 0.
  std::uint64_t value(std::uint64_t tag) const { return has(tag) ? values_.at(tag) : 0; }
  std::string_view text(std::uint64_t tag) const { return path_at(value(tag)); }
  std::string_view table(std::uint64_t address_tag, std::uint64_t size_tag) const;
  std::vector<std::string> needed() const;

  std::uint64_t symbol_count() const;
  ElfSymbol symbol(std::uint64_t index) const;
  std::vector<ElfSymbol> symbols() const;
  /// One for each symbol.
  std::vector<SymbolVersion> versions() const;

 private:
  std::string_view path_at(std::uint64_t offset) const;

  const ElfFile& file_;
  std::vector<elf::ProgramHeader> loads_;
  std::map<std::uint64_t, std::uint64_t> values_;
  std::vector<std::uint64_t> needed_;
  std::string_view names_, symbols_;
};

}  // namespace isakit
