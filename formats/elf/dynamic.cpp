#include "formats/elf/dynamic.hpp"

#include <algorithm>

#include "formats/bytes.hpp"

namespace isakit {

ElfDynamic::ElfDynamic(const ElfFile& file) : file_(file) {
  constexpr std::size_t most_segments = 1000, most_needed = 4096;
  for (const elf::ProgramHeader& each : file.segments()) {
    if (each.type != elf::pt_load) continue;
    if (each.file_size != 0) slice(file.bytes(), each.offset, each.file_size);
    loads_.push_back(each);
  }
  if (loads_.empty() || loads_.size() > most_segments) {
    throw FormatError("it is damaged: its segments cannot be loaded");
  }
  if (const elf::ProgramHeader* dynamic = file.segment_of_type(elf::pt_dynamic)) {
    const std::string_view bytes = mapped(dynamic->address).substr(0, dynamic->file_size);
    for (std::uint64_t at = 0; at + 16 <= bytes.size(); at += 16) {
      const auto [tag, content] = load<std::array<std::uint64_t, 2>>(bytes, at);
      if (tag == 0) break;
      if (tag == elf::dt_needed) needed_.push_back(content);
      values_[tag] = content;
    }
  }
  if (needed_.size() > most_needed) throw FormatError("it is damaged: it needs too many libraries");
  names_ = mapped(value(elf::dt_strtab));
  symbols_ = mapped(value(elf::dt_symtab));
}

std::string_view ElfDynamic::mapped(std::uint64_t address) const {
  for (const elf::ProgramHeader& each : loads_) {
    if (address - each.address < each.file_size) {
      return file_.bytes().substr(each.offset, each.file_size).substr(address - each.address);
    }
  }
  return {};
}

std::string_view ElfDynamic::table(std::uint64_t address_tag, std::uint64_t size_tag) const {
  return slice(mapped(value(address_tag)), 0, value(size_tag));
}

std::string_view ElfDynamic::path_at(std::uint64_t offset) const {
  constexpr std::size_t longest = 1 << 16;
  return load_text(names_, offset).substr(0, longest);
}

std::vector<std::string> ElfDynamic::needed() const {
  std::vector<std::string> names;
  names.reserve(needed_.size());
  for (const std::uint64_t offset : needed_) names.emplace_back(path_at(offset));
  return names;
}

// No entry tells the count, but the hash tables do.
std::uint64_t ElfDynamic::symbol_count() const {
  if (value(elf::dt_hash) != 0) return load<std::uint32_t>(mapped(value(elf::dt_hash)), 4);
  if (value(elf::dt_gnu_hash) == 0) return 0;
  const std::string_view hash = mapped(value(elf::dt_gnu_hash));
  const auto [buckets, first, filter_words] = load<std::array<std::uint32_t, 3>>(hash, 0);
  const std::uint64_t start = 16 + std::uint64_t{8} * filter_words;
  std::uint64_t last = 0;
  for (std::uint64_t bucket = 0; bucket < buckets; ++bucket) {
    last = std::max<std::uint64_t>(last, load<std::uint32_t>(hash, start + 4 * bucket));
  }
  if (last < first || last == 0) {
    // For a file that defines nothing, GNU ld writes a table that does not count the imports.
    const ElfSection* section = file_.section_of_type(elf::sht_dynsym);
    return section != nullptr ? section->size / sizeof(elf::SymbolRecord) : first;
  }
  while ((load<std::uint32_t>(hash, start + 4 * (buckets + last - first)) & 1) == 0) ++last;
  return last + 1;
}

ElfSymbol ElfDynamic::symbol(std::uint64_t index) const {
  return read_symbol(load<elf::SymbolRecord>(symbols_, index * sizeof(elf::SymbolRecord)), names_);
}

std::vector<ElfSymbol> ElfDynamic::symbols() const {
  std::vector<ElfSymbol> all;
  for (const std::uint64_t count = symbol_count(); all.size() < count;)
    all.push_back(symbol(all.size()));
  return all;
}

std::vector<SymbolVersion> ElfDynamic::versions() const {
  struct Definition {
    std::uint16_t revision, flags, number, name_count;
    std::uint32_t hash, names, next;
  };
  std::map<int, std::string_view> names;
  const std::string_view records = mapped(value(elf::dt_verdef));
  for (std::uint64_t at = 0; has(elf::dt_verdef);) {
    const auto definition = load<Definition>(records, at);
    if (definition.number > 1) {  // the first stands for the file itself
      names[definition.number] =
          load_text(names_, load<std::uint32_t>(records, at + definition.names));
    }
    if (definition.next == 0) break;
    at += definition.next;
  }
  const std::string_view numbers = mapped(value(elf::dt_versym));
  std::vector<SymbolVersion> all;
  for (const std::uint64_t count = symbols().size(); all.size() < count;) {
    const int number = has(elf::dt_versym) ? load<std::uint16_t>(numbers, 2 * all.size()) : 0;
    all.push_back({names[number & ~elf::versym_hidden], (number & elf::versym_hidden) != 0});
  }
  return all;
}

}  // namespace isakit
