#include "formats/elf/file.hpp"

#include <algorithm>

#include "formats/bytes.hpp"
#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

template <class Record>
std::vector<Record> load_table(std::string_view bytes, std::uint64_t offset, std::uint64_t count) {
  if (count == 0) return {};
  // Clamping keeps the product from wrapping, and is still too much for slice().
  const std::string_view table =
      slice(bytes, offset, std::min<std::uint64_t>(count, bytes.size()) * sizeof(Record));
  std::vector<Record> records(count);
  std::memcpy(records.data(), table.data(), table.size());
  return records;
}

template <class Record>
std::vector<Record> load_table(std::string_view bytes) {
  return load_table<Record>(bytes, 0, bytes.size() / sizeof(Record));
}

void read_notes(std::string_view bytes, std::uint64_t alignment, std::vector<ElfNote>& notes) {
  constexpr std::uint64_t header_size = 12;
  alignment = alignment == 8 ? 8 : 4;
  for (std::uint64_t at = 0; at + header_size <= bytes.size();) {
    const auto owner_size = load<std::uint32_t>(bytes, at);
    const auto size = load<std::uint32_t>(bytes, at + 4);
    const std::uint64_t start = align_up(at + header_size + owner_size, alignment);
    // Some tools write note sections in formats of their own, which is no harm to the rest.
    if (start + size > bytes.size()) return;
    const std::string_view owner = slice(bytes, at + header_size, owner_size);
    notes.push_back({owner.substr(0, owner.find('\0')), load<std::uint32_t>(bytes, at + 8),
                     slice(bytes, start, size)});
    at = align_up(start + size, alignment);
  }
}

template <class Record>
const Record* first_of_type(const std::vector<Record>& all, std::uint32_t type) {
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const Record& each) { return each.type == type; });
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

ElfSymbol read_symbol(const elf::SymbolRecord& record, std::string_view names) {
  ElfSymbol symbol{load_text(names, record.name), record.value, record.size};
  symbol.binding = record.info >> 4;
  symbol.type = record.info & 0xF;
  symbol.other = record.other;
  if (record.section >= elf::shn_loreserve) {
    symbol.special = record.section;
  } else {
    symbol.section = record.section;
  }
  return symbol;
}

bool is_elf(std::string_view bytes) { return starts_with(bytes, "\177ELF"); }

ElfFile::ElfFile(std::string_view bytes) : bytes_(bytes), header_(load<elf::Header>(bytes, 0)) {
  if (!starts_with(bytes, "\177ELF\2\1")) throw FormatError("it is not 64-bit little-endian ELF");
  segments_ = load_table<elf::ProgramHeader>(bytes, header_.phoff, header_.phnum);
  if (header_.shoff == 0) return;

  // Counts that do not fit the file header are kept in the first section's.
  const auto first = load<elf::SectionHeader>(bytes, header_.shoff);
  const std::uint64_t count = header_.shnum != 0 ? header_.shnum : first.size;
  for (const auto& record : load_table<elf::SectionHeader>(bytes, header_.shoff, count)) {
    sections_.push_back({record, {}});
  }
  const std::uint32_t names = header_.shstrndx == elf::shn_xindex ? first.link : header_.shstrndx;
  if (names == 0) return;
  const std::string_view text = contents(section(names));
  for (ElfSection& each : sections_) each.title = load_text(text, each.name);
}

std::optional<Arch> ElfFile::arch() const {
  for (const Architecture& each : architectures()) {
    if (header_.machine == each.elf_machine) return each.id;
  }
  return std::nullopt;
}

const ElfSection& ElfFile::section(std::uint64_t index) const {
  if (index >= sections_.size())
    throw FormatError("it is damaged: it names a section that it lacks");
  return sections_[index];
}

const ElfSection* ElfFile::find_section(std::string_view name) const {
  const auto found = std::find_if(sections_.begin(), sections_.end(),
                                  [&](const ElfSection& each) { return each.title == name; });
  return found == sections_.end() ? nullptr : &*found;
}

const ElfSection* ElfFile::section_of_type(std::uint32_t type) const {
  return first_of_type(sections_, type);
}

const elf::ProgramHeader* ElfFile::segment_of_type(std::uint32_t type) const {
  return first_of_type(segments_, type);
}

std::string_view ElfFile::contents(const ElfSection& section) const {
  if (section.type == elf::sht_nobits || section.type == elf::sht_null) return {};
  return slice(bytes_, section.offset, section.size);
}

std::vector<ElfSymbol> ElfFile::symbols(const ElfSection& table) const {
  const std::string_view names = contents(section(table.link));
  std::string_view long_indices;
  for (const ElfSection& each : sections_) {
    if (each.type == elf::sht_symtab_shndx && &section(each.link) == &table) {
      long_indices = contents(each);
    }
  }
  const auto records = load_table<elf::SymbolRecord>(contents(table));
  std::vector<ElfSymbol> symbols;
  symbols.reserve(records.size());
  for (const elf::SymbolRecord& record : records) {
    ElfSymbol symbol = read_symbol(record, names);
    if (record.section == elf::shn_xindex) {
      symbol.section = load<std::uint32_t>(long_indices, 4 * symbols.size());
      symbol.special = 0;
    }
    symbols.push_back(symbol);
  }
  return symbols;
}

std::vector<elf::Rela> ElfFile::relocations(const ElfSection& table) const {
  return load_table<elf::Rela>(contents(table));
}

std::vector<ElfNote> ElfFile::notes() const {
  std::vector<ElfNote> notes;
  for (const ElfSection& each : sections_) {
    if (each.type == elf::sht_note) read_notes(contents(each), each.alignment, notes);
  }
  if (!sections_.empty()) return notes;
  for (const elf::ProgramHeader& each : segments_) {
    if (each.type == elf::pt_note) {
      read_notes(slice(bytes_, each.offset, each.file_size), each.alignment, notes);
    }
  }
  return notes;
}

}  // namespace isakit
