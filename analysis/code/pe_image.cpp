#include <algorithm>

#include "analysis/code/function_tables.hpp"
#include "analysis/code/host_entries.hpp"
#include "analysis/code/instruction_set.hpp"
#include "formats/bytes.hpp"
#include "formats/coff/pe_file.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

void read_sections(const PeFile& file, Image& image) {
  for (const PeSection& section : file.sections()) {
    if (section.title == ".isakit") image.sets = read_manifest(section.bytes);
    if (section.title == pe_uses_section_name) image.uses = read_use_records(section.bytes);
  }
  for (const PeSection& section : file.sections()) {
    image.regions.push_back({image.base + section.address, section.size, section.bytes,
                             section.code, section.writable,
                             role_of_section(section.title, image.sets), ""});
  }
  image.sort_regions();
}

void read_functions(const PeFile& file, Image& image) {
  for (const PeFunction& function : file.functions()) {
    const std::uint64_t start = image.base + function.start, size = function.end - function.start;
    Extent* last = image.functions.empty() ? nullptr : &image.functions.back();
    if (!function.continues_another) {
      image.functions.push_back({start, size, {}});
    } else if (last != nullptr && last->address + last->size == start) {
      last->size += size;
    }
  }
  for (const PeSymbol& symbol : file.symbols()) {
    const std::uint64_t address = image.base + symbol.address;
    image.functions.push_back({address, 0, symbol.name});
    if (image.kind == Identity::program && (symbol.name == "main" || symbol.name == "wmain")) {
      image.entries.push_back({address, Entrance::start, symbol.name});
    }
  }
}

void read_linkage(const PeFile& file, Image& image) {
  for (const PeLibrary& library : file.imports()) {
    image.needed.emplace_back(library.name.substr(0, 1024));
    for (const PeSymbol& slot : library.slots) {
      image.imports.push_back({image.base + slot.address, slot.name});
    }
  }
  for (const PeSymbol& symbol : file.exports()) {
    image.entries.push_back({image.base + symbol.address, Entrance::exported, symbol.name});
    if (!image.sets.empty() && !image.is_code(image.base + symbol.address))
      image.variables.push_back({image.base + symbol.address, 0, symbol.name, true});
  }
  for (const std::uint32_t slot : file.pointer_slots()) {
    const std::string_view bytes = file.bytes_at(slot);
    if (bytes.size() >= 8)
      image.pointers.push_back({image.base + slot, load<std::uint64_t>(bytes, 0)});
  }
}

/// Adds the functions in the slots from `start` up to `end`, if those hold nothing else but zeros.
void add_initialisers(Image& image, std::uint64_t start, std::uint64_t end) {
  constexpr std::uint64_t longest = 1 << 20;
  const std::string_view bytes = image.bytes_at(start);
  if (end - start > std::min<std::uint64_t>(bytes.size(), longest) || (end - start) % 8 != 0)
    return;
  std::vector<Entry> found;
  for (std::uint64_t at = 0; at < end - start; at += 8) {
    const auto target = load<std::uint64_t>(bytes, at);
    if (target != 0 && !image.is_code(target)) return;
    if (target != 0) found.push_back({target, Entrance::initialiser, {}});
  }
  image.entries.insert(image.entries.end(), found.begin(), found.end());
}

using Bounds = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

/// lea rdx, [end]; lea rcx, [start]; call
Bounds address_pairs_by_pattern(const Region& region) {
  constexpr std::string_view lea_rdx = "\x48\x8D\x15", lea_rcx = "\x48\x8D\x0D";
  const std::string_view code = region.bytes;
  Bounds pairs;
  for (auto at = code.find(lea_rdx); at != code.npos; at = code.find(lea_rdx, at + 1)) {
    if (at + 15 > code.size() || code.substr(at + 7, 3) != lea_rcx || code[at + 14] != '\xE8')
      continue;
    pairs.emplace_back(region.address + at + 14 + load<std::int32_t>(code, at + 10),
                       region.address + at + 7 + load<std::int32_t>(code, at + 3));
  }
  return pairs;
}

/// Where all instructions have one length, a sweep finds the first two arguments of each call.
Bounds address_pairs_by_sweep(const Region& region, const InstructionSet& instructions) {
  const Convention convention = instructions.convention(Abi::windows);
  KnownRegisters known{};
  Bounds pairs;
  for (std::uint64_t at = 0; at < region.bytes.size();) {
    const Instruction each =
        instructions.decode(region.bytes.substr(at), region.address + at, known);
    at += each.length;
    const std::uint64_t start = known[convention.first_argument],
                        end = known[convention.second_argument];
    if (each.is_call() && start != 0 && end > start) pairs.emplace_back(start, end);
    if (each.flow != Flow::next) known = {};
  }
  return pairs;
}

/// No header names MSVC's tables of initialisers. Its run time passes each table's bounds, two null
/// slots, to _initterm.
void find_msvc_initialisers(Image& image) {
  const InstructionSet& instructions = instruction_set_of(image.arch);
  const auto is_null = [&](std::uint64_t slot) {
    return image.bytes_at(slot).size() >= 8 && load<std::uint64_t>(image.bytes_at(slot), 0) == 0;
  };
  int tables_left = 64;
  for (const Region& region : image.regions) {
    if (!region.code) continue;
    for (const auto& [start, end] : instructions.builds_addresses
                                        ? address_pairs_by_sweep(region, instructions)
                                        : address_pairs_by_pattern(region)) {
      if (is_null(start) && is_null(end) && !image.region_at(start)->writable && tables_left-- > 0)
        add_initialisers(image, start, end);
    }
  }
}

/// MinGW's list of constructors follows the code, or in newer releases the constants. It is -1, the
/// functions, and 0; then comes the list of destructors, which also starts with -1.
void find_mingw_initialisers(Image& image) {
  const auto holds = [&](std::uint64_t slot, std::int64_t value) {
    return image.bytes_at(slot).size() >= 8 && load<std::int64_t>(image.bytes_at(slot), 0) == value;
  };
  std::uint64_t end = 0;
  for (const Pointer& first : image.pointers) {
    if (first.slot < end || !holds(first.slot - 8, -1)) continue;
    for (end = first.slot; image.is_code(image.pointer_at(end));) end += 8;
    if (holds(end, 0) && holds(end + 8, -1)) add_initialisers(image, first.slot, end);
  }
}

}  // namespace

Image load_pe(const PeFile& file) {
  Image image;
  image.arch = file.arch().value();
  image.container = Container::coff;
  image.kind = file.is_library() ? Identity::library : Identity::program;
  image.base = file.base();
  image.signature = file.stub();
  read_sections(file, image);
  read_functions(file, image);
  read_linkage(file, image);
  image.entries.push_back(
      {image.base + file.entry(), file.is_library() ? Entrance::initialiser : Entrance::start, {}});
  for (const std::uint32_t callback : file.tls_callbacks()) {
    image.entries.push_back({image.base + callback, Entrance::initialiser, {}});
  }
  image.sort_tables();
  find_msvc_initialisers(image);
  find_mingw_initialisers(image);
  add_host_entries(image);
  add_go_functions(image);
  image.sort_tables();
  return image;
}

}  // namespace isakit
