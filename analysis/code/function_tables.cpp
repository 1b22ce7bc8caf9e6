#include "analysis/code/function_tables.hpp"

#include <algorithm>
#include <unordered_map>

#include "formats/bytes.hpp"
#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// Reads the variable-length fields of DWARF's call frame records.
struct FrameReader {
  std::string_view bytes;
  std::uint64_t address = 0;
  std::uint64_t at = 0;

  template <class Value>
  std::uint64_t fixed() {
    at += sizeof(Value);
    return static_cast<std::uint64_t>(load<Value>(bytes, at - sizeof(Value)));
  }

  void skip_leb128() {
    while ((fixed<std::uint8_t>() & 0x80) != 0) {
    }
  }

  std::uint64_t number(std::uint64_t encoding) {
    switch (encoding & 0xF) {
      case 0x2:
        return fixed<std::uint16_t>();
      case 0x3:
        return fixed<std::uint32_t>();
      case 0xA:
        return fixed<std::int16_t>();
      case 0xB:
        return fixed<std::int32_t>();
      default:
        return fixed<std::uint64_t>();
    }
  }

  std::uint64_t pointer(std::uint64_t encoding) {
    constexpr std::uint64_t pc_relative = 0x10;
    const std::uint64_t base = (encoding & 0x70) == pc_relative ? address + at : 0;
    return base + number(encoding);
  }
};

/// How the functions under a common information entry encode their addresses. Nothing for signal
/// frames, whose records start a byte before their code.
std::optional<std::uint64_t> read_encoding(FrameReader& reader) {
  reader.fixed<std::uint8_t>();  // version
  const std::string_view augmentation = load_text(reader.bytes, reader.at);
  reader.at += augmentation.size() + 1;
  if (contains(augmentation, "S")) return std::nullopt;
  if (!starts_with(augmentation, "z")) return 0;
  for (int field = 0; field < 4; ++field) reader.skip_leb128();
  for (const char letter : augmentation) {
    if (letter == 'R') return reader.fixed<std::uint8_t>();
    if (letter == 'L') reader.fixed<std::uint8_t>();
    if (letter == 'P') reader.number(reader.fixed<std::uint8_t>());
  }
  return 0;
}

/// Where the offsets of Go 1.18 and later count from. Newer linkers leave the header's field empty,
/// but the run time's module record, which starts with the table's address, always has it.
std::uint64_t go_text_start(const Image& image, std::uint64_t table) {
  constexpr std::uint64_t header_field = 24, module_field = 176;
  if (const std::uint64_t start = image.pointer_at(table + header_field)) return start;
  for (const Pointer& pointer : image.pointers) {
    if (pointer.target != table) continue;
    const std::uint64_t start = image.pointer_at(pointer.slot + module_field);
    if (image.is_code(start)) return start;
  }
  return 0;
}

bool read_go_table(Image& image, std::uint64_t address) {
  const std::string_view table = image.bytes_at(address);
  const bool has_offsets = table[0] != '\xFA';
  const std::uint64_t width = has_offsets ? 4 : 8;
  const auto field = [&](std::uint64_t at) {
    return has_offsets ? load<std::uint32_t>(table, at) : load<std::uint64_t>(table, at);
  };
  std::vector<Extent> found;
  try {
    const auto count = load<std::uint64_t>(table, 8);
    const auto names = load<std::uint64_t>(table, has_offsets ? 32 : 24);
    const auto list = load<std::uint64_t>(table, has_offsets ? 64 : 56);
    if (count == 0 || count > table.size() || list > table.size()) return false;
    const std::uint64_t text = has_offsets ? go_text_start(image, address) : 0;
    for (std::uint64_t row = 0, at = list; row < count; ++row, at += 2 * width) {
      const std::uint64_t start = field(at), end = field(at + 2 * width);
      if (end < start || !image.is_code(text + start)) return true;
      const auto name = load<std::uint32_t>(table, list + field(at + width) + width);
      found.push_back({text + start, end - start, load_text(table, names + name)});
    }
  } catch (const FormatError&) {
    return !found.empty();  // if not even one row was there, the magic number was a coincidence
  }
  image.makers.toolchain = Makers::go;
  for (const Extent& function : found) {
    image.functions.push_back(function);
    if (function.name == "main.main") {
      image.entries.push_back({function.address, Entrance::start, function.name});
    }
  }
  return true;
}

/// Go's run time refuses a CPU below the level that the program was built for.
void read_go_level(Image& image) {
  constexpr std::string_view setting = "\nbuild\tGOAMD64=v";
  const std::vector<Isa>& levels = levels_of(image.arch);
  for (const Region& region : image.regions) {
    const std::size_t at = region.code ? std::string_view::npos : region.bytes.find(setting);
    if (at == std::string_view::npos || at + setting.size() == region.bytes.size()) continue;
    const auto level = static_cast<std::size_t>(region.bytes[at + setting.size()] - '1');
    if (level < levels.size()) image.noted |= levels[level].features;
  }
}

}  // namespace

void add_unwound_functions(Image& image, std::uint64_t address) {
  FrameReader reader{image.bytes_at(address), address};
  std::unordered_map<std::uint64_t, std::optional<std::uint64_t>> encodings;
  while (reader.at + 8 <= reader.bytes.size()) {
    const std::uint64_t start = reader.at;
    const std::uint64_t length = reader.fixed<std::uint32_t>();
    if (length == 0 || length > reader.bytes.size() - reader.at) return;
    const std::uint64_t parent = reader.fixed<std::uint32_t>();
    if (parent == 0) {
      encodings[start] = read_encoding(reader);
    } else if (const auto encoding = encodings[start + 4 - parent]) {
      const std::uint64_t function = reader.pointer(*encoding);
      image.functions.push_back({function, reader.number(*encoding), {}});
    }
    reader.at = start + 4 + length;
  }
}

void add_indexed_functions(Image& image, std::uint64_t header_address) {
  FrameReader reader{image.bytes_at(header_address), header_address, 4};
  if (reader.bytes.size() < 8) return;
  add_unwound_functions(image, reader.pointer(load<std::uint8_t>(reader.bytes, 1)));
}

void add_go_functions(Image& image) {
  // After the byte that tells the version: the rest of the magic number, two zeros, the size of the
  // shortest instruction and that of a pointer.
  const std::array<std::uint8_t, 7> mark = {
      0xFF, 0xFF, 0xFF, 0, 0, architecture(image.arch).instruction_alignment, 8};
  for (const Region& region : image.regions) {
    for (std::size_t at = 0; at + 8 <= region.bytes.size(); at += 8) {
      if (std::memcmp(&region.bytes[at + 1], mark.data(), mark.size()) != 0) continue;
      const bool known = contains("\xFA\xF0\xF1", region.bytes.substr(at, 1));
      if (known && read_go_table(image, region.address + at)) return read_go_level(image);
    }
  }
}

bool is_go_function(const Image& image, std::string_view name) {
  return image.makers.toolchain == Makers::go && contains(name, ".") && !starts_with(name, "_");
}

}  // namespace isakit
