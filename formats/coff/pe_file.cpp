// Offsets are those of Microsoft's "PE Format" specification.
#include "formats/coff/pe_file.hpp"

#include <algorithm>
#include <array>

#include "formats/bytes.hpp"
#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

enum DirectoryIndex : std::uint32_t {
  export_table = 0,
  import_table = 1,
  exception_table = 3,
  relocation_table = 5,
  tls_table = 9,
};

constexpr std::uint64_t signature_field = 0x3C, signature_size = 4, file_header_size = 20;

std::uint16_t load16(std::string_view bytes, std::uint64_t at) {
  return load<std::uint16_t>(bytes, at);
}

std::uint32_t load32(std::string_view bytes, std::uint64_t at) {
  return load<std::uint32_t>(bytes, at);
}

std::string_view short_name(std::string_view record) {
  return record.substr(0, std::min<std::size_t>(record.find('\0'), 8));
}

PeSection read_section(std::string_view file, std::string_view header) {
  constexpr std::uint32_t executable = 0x20000000, writable = 0x80000000;
  const auto [size, address, stored, offset] = load<std::array<std::uint32_t, 4>>(header, 8);
  PeSection section{short_name(header), address, size != 0 ? size : stored, {}};
  if (stored != 0) section.bytes = slice(file, offset, std::min(stored, section.size));
  section.code = (load32(header, 36) & executable) != 0;
  section.writable = (load32(header, 36) & writable) != 0;
  return section;
}

}  // namespace

std::uint16_t pe_machine(std::string_view bytes) {
  if (!starts_with(bytes, "MZ") || bytes.size() < signature_field + 4) return 0;
  const std::uint64_t at = load32(bytes, signature_field);
  if (at + signature_size + 2 > bytes.size()) return 0;
  return load32(bytes, at) == 0x4550 ? load16(bytes, at + signature_size) : 0;
}

std::optional<Arch> pe_arch(std::string_view bytes) {
  for (const Architecture& each : architectures()) {
    if (each.pe_machine == pe_machine(bytes)) return each.id;
  }
  return std::nullopt;
}

PeFile::PeFile(std::string_view bytes) : bytes_(bytes) {
  constexpr std::uint16_t pe32_plus = 0x20B;
  constexpr std::uint64_t section_header_size = 40;
  if (pe_machine(bytes) == 0) throw FormatError("it is not a PE file");
  std::uint64_t at = load32(bytes, signature_field) + signature_size;
  file_header_ = slice(bytes, at, file_header_size);
  optional_header_ = slice(bytes, at + file_header_size, load16(file_header_, 16));
  if (load16(optional_header_, 0) != pe32_plus) throw FormatError("it is not a 64-bit PE file");
  at += file_header_size + optional_header_.size();
  std::uint64_t end = 0, stored = 0;
  for (int left = load16(file_header_, 2); left > 0; --left, at += section_header_size) {
    const PeSection section = read_section(bytes, slice(bytes, at, section_header_size));
    stored += section.bytes.size();
    if (section.address < end || stored > bytes.size()) {
      throw FormatError("it is damaged: its sections overlap");
    }
    end = std::uint64_t{section.address} + section.size;
    sections_.push_back(section);
  }
}

bool PeFile::is_library() const { return (load16(file_header_, 18) & 0x2000) != 0; }

std::uint64_t PeFile::base() const { return load<std::uint64_t>(optional_header_, 24); }

std::uint32_t PeFile::entry() const { return load32(optional_header_, 16); }

PeFile::Directory PeFile::directory(std::uint32_t index) const {
  if (index >= load32(optional_header_, 108)) return {};
  const auto [address, size] =
      load<std::array<std::uint32_t, 2>>(optional_header_, 112 + 8 * index);
  return {address, address != 0 ? size : 0};
}

std::string_view PeFile::bytes_at(std::uint64_t address) const {
  const auto after =
      std::partition_point(sections_.begin(), sections_.end(),
                           [&](const auto& each) { return each.address <= address; });
  if (after == sections_.begin()) return {};
  const PeSection& section = after[-1];
  return section.bytes.substr(
      std::min<std::uint64_t>(address - section.address, section.bytes.size()));
}

std::vector<PeLibrary> PeFile::imports() const {
  constexpr std::size_t most_libraries = 4096;
  std::vector<PeLibrary> libraries;
  if (directory(import_table).size == 0) return libraries;
  const std::string_view table = bytes_at(directory(import_table).address);
  std::uint64_t total = 0;
  for (std::uint64_t at = 0; load32(table, at + 12) != 0; at += 20) {
    const auto [lookup, time, chain, name, slots] = load<std::array<std::uint32_t, 5>>(table, at);
    PeLibrary& library = libraries.emplace_back(PeLibrary{load_text(bytes_at(name), 0), {}});
    const std::string_view names = bytes_at(lookup != 0 ? lookup : slots);
    for (std::uint32_t row = 0; load<std::uint64_t>(names, row) != 0; row += 8) {
      const auto value = load<std::uint64_t>(names, row);
      library.slots.push_back({value >> 63 != 0 ? "" : load_text(bytes_at(value), 2), slots + row});
    }
    total += 8 * library.slots.size();
    if (total > bytes_.size() || libraries.size() > most_libraries) {
      throw FormatError("it is damaged: its import table has no end");
    }
  }
  return libraries;
}

std::vector<PeSymbol> PeFile::exports() const {
  const Directory where = directory(export_table);
  if (where.size == 0) return {};
  const auto [count, named, addresses, names, ordinals] =
      load<std::array<std::uint32_t, 5>>(bytes_at(where.address), 20);
  std::vector<PeSymbol> symbols;
  for (std::uint64_t row = 0; row < count; ++row) {
    const std::uint32_t address = load32(bytes_at(addresses), 4 * row);
    const bool is_forwarded = address - where.address < where.size;
    symbols.push_back({"", is_forwarded ? 0 : address});
  }
  for (std::uint64_t row = 0; row < named; ++row) {
    const std::uint16_t ordinal = load16(bytes_at(ordinals), 2 * row);
    if (ordinal >= count) throw FormatError("it is damaged: it exports a function that it lacks");
    symbols.push_back(
        {load_text(bytes_at(load32(bytes_at(names), 4 * row)), 0), symbols[ordinal].address});
    symbols[ordinal].name = "-";
  }
  const auto is_spare = [](const PeSymbol& each) { return each.address == 0 || each.name == "-"; };
  symbols.erase(std::remove_if(symbols.begin(), symbols.end(), is_spare), symbols.end());
  return symbols;
}

std::vector<PeSymbol> PeFile::symbols() const {
  constexpr std::uint64_t record_size = 18;
  constexpr std::uint16_t function_type = 0x20;
  const std::uint64_t start = load32(file_header_, 8);
  const std::uint64_t end = start + record_size * load32(file_header_, 12);
  std::vector<PeSymbol> symbols;
  if (start == 0 || end > bytes_.size()) return symbols;
  for (std::uint64_t at = start; at < end; at += record_size) {
    const std::string_view record = slice(bytes_, at, record_size);
    at += record_size * load<std::uint8_t>(record, 17);
    const std::size_t section = load16(record, 12) - 1U;
    if (load16(record, 14) != function_type || section >= sections_.size()) continue;
    symbols.push_back(
        {load32(record, 0) != 0 ? short_name(record) : load_text(bytes_, end + load32(record, 4)),
         sections_[section].address + load32(record, 8)});
  }
  return symbols;
}

// A row has the start, and either the length among packed unwind codes or the place of a record
// that starts with it.
std::vector<PeFunction> PeFile::arm_functions(std::string_view table) const {
  constexpr std::uint32_t in_a_record = 0, fragment = 2;
  std::vector<PeFunction> functions;
  for (std::uint64_t at = 0; at + 8 <= table.size(); at += 8) {
    const auto [start, unwind] = load<std::array<std::uint32_t, 2>>(table, at);
    if (start == 0) continue;
    const std::uint32_t words =
        unwind % 4 == in_a_record ? load32(bytes_at(unwind), 0) & 0x3FFFF : unwind >> 2 & 0x7FF;
    if (start < start + 4 * words)
      functions.push_back({start, start + 4 * words, unwind % 4 == fragment});
  }
  return functions;
}

std::vector<PeFunction> PeFile::functions() const {
  constexpr int chained = 0x20;
  const Directory where = directory(exception_table);
  const std::string_view table = bytes_at(where.address).substr(0, where.size);
  if (arch() == Arch::aarch64) return arm_functions(table);
  std::vector<PeFunction> functions;
  for (std::uint64_t at = 0; at + 12 <= table.size(); at += 12) {
    const auto [start, end, unwind] = load<std::array<std::uint32_t, 3>>(table, at);
    const std::string_view record = bytes_at(unwind);
    const bool continues = (unwind & 1) != 0 || (!record.empty() && (record[0] & chained) != 0);
    if (start < end) functions.push_back({start, end, continues});
  }
  return functions;
}

std::vector<std::uint32_t> PeFile::pointer_slots() const {
  constexpr int dir64 = 10;
  const Directory where = directory(relocation_table);
  const std::string_view table = bytes_at(where.address).substr(0, where.size);
  std::vector<std::uint32_t> slots;
  for (std::uint64_t at = 0; at + 8 <= table.size() && load32(table, at + 4) >= 8;) {
    const std::string_view block = slice(table, at, load32(table, at + 4));
    for (std::uint64_t row = 8; row + 2 <= block.size(); row += 2) {
      const std::uint16_t entry = load16(block, row);
      if (entry >> 12 == dir64) slots.push_back(load32(block, 0) + (entry & 0xFFFU));
    }
    at += block.size();
  }
  return slots;
}

std::vector<std::uint32_t> PeFile::tls_callbacks() const {
  std::vector<std::uint32_t> callbacks;
  if (directory(tls_table).size == 0) return callbacks;
  const std::string_view list =
      bytes_at(load<std::uint64_t>(bytes_at(directory(tls_table).address), 24) - base());
  for (std::uint64_t at = 0; at + 8 <= list.size() && load<std::uint64_t>(list, at) != 0; at += 8) {
    callbacks.push_back(static_cast<std::uint32_t>(load<std::uint64_t>(list, at) - base()));
  }
  return callbacks;
}

}  // namespace isakit
