// Numbers and offsets are those of Apple's <mach-o/loader.h>, <mach-o/nlist.h> and <mach-o/fat.h>.
#include "formats/macho/file.hpp"

#include <algorithm>
#include <array>

#include "formats/bytes.hpp"
#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::uint32_t required = 0x80000000;
enum Command : std::uint32_t {
  symbol_table = 0x2,
  unix_thread = 0x5,
  load_library = 0xC,
  library_id = 0xD,
  load_weak_library = 0x18 | required,
  segment_64 = 0x19,
  run_path = 0x1C | required,
  reexport_library = 0x1F | required,
  load_upward_library = 0x23 | required,
  function_start_table = 0x26,
  main_entry = 0x28 | required,
  data_in_code_table = 0x29,
  encryption_64 = 0x2C,
};

constexpr std::uint64_t header_size = 32;
constexpr std::size_t most_sections = 255;  // a symbol has one byte for its section

std::uint32_t load32(std::string_view bytes, std::uint64_t at) {
  return load<std::uint32_t>(bytes, at);
}

std::uint64_t load_big_endian(std::string_view bytes, std::uint64_t at, std::uint64_t size) {
  std::uint64_t value = 0;
  for (const char byte : slice(bytes, at, size))
    value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

std::string_view fixed_name(std::string_view record, std::uint64_t at) {
  const std::string_view name = slice(record, at, 16);
  return name.substr(0, name.find('\0'));
}

std::string slice_name(std::uint64_t type, std::uint64_t subtype) {
  constexpr std::uint64_t x86_64 = 0x01000007, arm64 = 0x0100000C, haswell = 8,
                          with_signed_pointers = 2;
  subtype &= 0xFFFFFF;
  if (type == x86_64) return subtype == haswell ? "x86_64h" : "x86_64";
  if (type == arm64) return subtype == with_signed_pointers ? "arm64e" : "arm64";
  return "cpu-type-" + std::to_string(type);
}

MachOSection::Kind kind_of(std::uint32_t flags) {
  constexpr std::uint32_t has_instructions = 0x80000400;
  switch (flags & 0xFF) {
    case 0x6:
    case 0x7:
      return MachOSection::symbol_pointers;
    case 0x8:
      return MachOSection::stubs;
    case 0x9:
      return MachOSection::initialisers;
    case 0xA:
      return MachOSection::finalisers;
    case 0x11:
    case 0x12:
      return MachOSection::per_thread;
    case 0x16:
      return MachOSection::initialiser_offsets;
    default:
      return (flags & has_instructions) != 0 ? MachOSection::code : MachOSection::plain;
  }
}

bool is_zeroed(std::uint32_t flags) {
  return (flags & 0xFF) == 0x1 || (flags & 0xFF) == 0xC || (flags & 0xFF) == 0x12;
}

}  // namespace

bool is_macho(std::string_view head) {
  return starts_with(head, "\xCF\xFA\xED\xFE") || starts_with(head, "\xCE\xFA\xED\xFE");
}

// A Java class starts alike, but its version is above any count of architectures.
bool is_universal(std::string_view head) {
  constexpr std::uint64_t first_java_version = 45;
  return (starts_with(head, "\xCA\xFE\xBA\xBE") || starts_with(head, "\xCA\xFE\xBA\xBF")) &&
         head.size() >= 8 && load_big_endian(head, 4, 4) < first_java_version;
}

std::vector<MachOSlice> slices_of(std::string_view universal) {
  const std::uint64_t width = universal[3] == '\xBF' ? 8 : 4, row_size = width == 8 ? 32 : 20;
  std::vector<MachOSlice> slices;
  std::uint64_t total = 0;
  for (std::uint64_t row = 0; row < load_big_endian(universal, 4, 4); ++row) {
    const std::string_view record = slice(universal, 8 + row * row_size, row_size);
    slices.push_back({slice_name(load_big_endian(record, 0, 4), load_big_endian(record, 4, 4)),
                      slice(universal, load_big_endian(record, 8, width),
                            load_big_endian(record, 8 + width, width))});
    total += slices.back().bytes.size();
  }
  if (slices.empty() || total > universal.size())
    throw FormatError("it is damaged: its architectures are missing, or overlap");
  return slices;
}

std::uint64_t take_leb128(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = load<std::uint8_t>(bytes, 0);
    bytes.remove_prefix(1);
    if (shift < 64) value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
}

MachOFile::MachOFile(std::string_view bytes) : bytes_(bytes) {
  if (!starts_with(bytes, "\xCF\xFA\xED\xFE")) throw FormatError("it is not a 64-bit Mach-O file");
  std::string_view rest = slice(bytes, header_size, load32(bytes, 20));
  for (std::uint32_t left = load32(bytes, 16); left != 0; --left) {
    const std::string_view each = commands_.emplace_back(slice(rest, 0, load32(rest, 4)));
    if (load32(each, 0) == segment_64 && kind() != other) read_segment(each);
    rest.remove_prefix(each.size());
  }
  std::uint64_t stored = 0;
  for (const MachOSection& section : sections_) stored += section.bytes.size();
  if (stored > bytes.size()) throw FormatError("it is damaged: its sections overlap");
}

void MachOFile::read_segment(std::string_view command) {
  constexpr std::uint64_t segment_size = 72, section_size = 80, may_write = 2;
  const auto [address, size, offset, stored] = load<std::array<std::uint64_t, 4>>(command, 24);
  segments_.push_back({address, slice(bytes_, offset, stored)});
  if (fixed_name(command, 8) == "__TEXT") base_ = address;
  for (std::uint64_t row = 0; row < load32(command, 64) && size != 0; ++row) {
    if (sections_.size() == most_sections)
      throw FormatError("it is damaged: it has over 255 sections");
    const std::string_view record = slice(command, segment_size + row * section_size, section_size);
    const std::uint32_t flags = load32(record, 64);
    MachOSection& section = sections_.emplace_back();
    section = {fixed_name(record, 16),
               fixed_name(record, 0),
               load<std::uint64_t>(record, 32),
               load<std::uint64_t>(record, 40),
               {},
               kind_of(flags),
               (load32(command, 60) & may_write) != 0,
               load32(record, 68)};
    if (!is_zeroed(flags)) section.bytes = slice(bytes_, load32(record, 48), section.size);
  }
}

std::optional<Arch> MachOFile::arch() const {
  for (const Architecture& each : architectures()) {
    if (each.macho_cpu_type == load32(bytes_, 4)) return each.id;
  }
  return std::nullopt;
}

MachOFile::Kind MachOFile::kind() const {
  constexpr std::uint32_t executable = 2, dynamic_library = 6, dynamic_linker = 7, bundle = 8;
  const std::uint32_t type = load32(bytes_, 12);
  if (type == executable || type == dynamic_linker) return program;
  return type == dynamic_library || type == bundle ? library : other;
}

bool MachOFile::is_encrypted() const {
  return !command(encryption_64).empty() && load32(command(encryption_64), 16) != 0;
}

std::string_view MachOFile::command(std::uint32_t type) const {
  const auto found = std::find_if(commands_.begin(), commands_.end(),
                                  [&](std::string_view each) { return load32(each, 0) == type; });
  return found != commands_.end() ? *found : std::string_view();
}

std::string_view MachOFile::table(std::uint32_t type, std::uint64_t field,
                                  std::uint64_t unit) const {
  const std::string_view found = command(type);
  return found.empty() ? found
                       : slice(bytes_, load32(found, field), unit * load32(found, field + 4));
}

std::vector<std::string_view> MachOFile::names_in(
    std::initializer_list<std::uint32_t> types) const {
  std::vector<std::string_view> names;
  for (const std::string_view each : commands_) {
    if (std::count(types.begin(), types.end(), load32(each, 0)) != 0)
      names.push_back(load_text(each, load32(each, 8)));
  }
  return names;
}

std::uint64_t MachOFile::entry() const {
  if (!command(main_entry).empty()) return base_ + load<std::uint64_t>(command(main_entry), 8);
  const std::optional<Arch> own = arch();
  if (command(unix_thread).empty() || !own) return 0;
  return load<std::uint64_t>(command(unix_thread), 16 + 8 * architecture(*own).macho_thread_pc);
}

std::string_view MachOFile::install_name() const {
  const std::vector<std::string_view> names = names_in({library_id});
  return names.empty() ? "" : names.front();
}

std::vector<std::string_view> MachOFile::libraries() const {
  return names_in({load_library, load_weak_library, reexport_library, load_upward_library});
}

std::vector<std::string_view> MachOFile::run_paths() const { return names_in({run_path}); }

std::vector<MachOSymbol> MachOFile::symbols() const {
  constexpr std::uint64_t row_size = 16;
  constexpr std::uint8_t for_debuggers = 0xE0, hidden = 0x10, in_section = 0x0E, external = 1;
  const std::string_view rows = table(symbol_table, 8, row_size), names = table(symbol_table, 16);
  std::vector<MachOSymbol> symbols(rows.size() / row_size);
  for (std::size_t row = 0; row < symbols.size(); ++row) {
    const auto type = load<std::uint8_t>(rows, row * row_size + 4);
    if ((type & for_debuggers) != 0) continue;
    const std::string_view name = load_text(names, load32(rows, row * row_size));
    const bool is_defined = (type & in_section) == in_section;
    symbols[row] = {name.substr(starts_with(name, "_") ? 1 : 0),
                    is_defined ? load<std::uint64_t>(rows, row * row_size + 8) : 0,
                    is_defined && (type & (hidden | external)) == external};
  }
  return symbols;
}

std::vector<std::uint64_t> MachOFile::function_starts() const {
  std::vector<std::uint64_t> starts;
  std::uint64_t address = base_;
  for (std::string_view rest = table(function_start_table); !rest.empty() && rest.front() != '\0';)
    starts.push_back(address += take_leb128(rest));
  std::sort(starts.begin(), starts.end());
  return starts;
}

std::vector<std::uint64_t> MachOFile::data_in_code() const {
  const std::string_view rows = table(data_in_code_table);
  std::vector<std::uint64_t> starts;
  for (std::uint64_t at = 0; at + 8 <= rows.size(); at += 8)
    starts.push_back(base_ + load32(rows, at));
  std::sort(starts.begin(), starts.end());
  return starts;
}

}  // namespace isakit
