#include <algorithm>
#include <unordered_map>

#include "analysis/code/function_tables.hpp"
#include "analysis/code/host_entries.hpp"
#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::size_t longest_path = 1024;

void read_sections(const MachOFile& file, Image& image) {
  for (const MachOSection& section : file.sections()) {
    if (section.segment == "__DWARF") continue;
    const bool is_stub = section.kind == MachOSection::stubs || section.title == "__stub_helper";
    Region& region = image.regions.emplace_back();
    region.address = section.address;
    region.size = section.size;
    region.bytes = section.bytes;
    region.code = is_stub || section.kind == MachOSection::code;
    region.writable = section.writable;
    region.is_linkage = is_stub || section.kind == MachOSection::symbol_pointers;
    region.is_fixed =
        section.writable && (ends_with(section.segment, "_CONST") || section.title == "__const");
    // Objective-C's run time finds classes and methods by the names of their sections.
    region.use = section.kind == MachOSection::per_thread ? Region::per_thread
                 : starts_with(section.title, "__objc_")  ? Region::as_list
                                                          : Region::by_address;
  }
  image.sort_regions();
}

// A function ends where the next starts, or where its jump tables do.
void read_functions(const MachOFile& file, const std::vector<MachOSymbol>& symbols, Image& image) {
  const std::vector<std::uint64_t> starts = file.function_starts(), data = file.data_in_code();
  for (std::size_t at = 0; at < starts.size(); ++at) {
    std::uint64_t end = at + 1 < starts.size() ? starts[at + 1] : ~std::uint64_t{0};
    const auto table = std::lower_bound(data.begin(), data.end(), starts[at]);
    if (table != data.end()) end = std::min(end, *table);
    if (end != starts[at]) image.functions.push_back({starts[at], end - starts[at], {}});
  }
  for (const MachOSymbol& symbol : symbols) {
    if (symbol.address == 0 || std::binary_search(data.begin(), data.end(), symbol.address))
      continue;
    image.functions.push_back({symbol.address, 0, symbol.name});
    if (symbol.is_exported)
      image.entries.push_back({symbol.address, Entrance::exported, symbol.name});
  }
}

// A file binds its own inline functions and vtables by name, since another may have them too.
void read_fixups(const MachOFile& file, const std::vector<MachOSymbol>& symbols, Image& image) {
  std::unordered_map<std::string_view, std::uint64_t> defined;
  for (const MachOSymbol& symbol : symbols) {
    if (symbol.address != 0 && (symbol.is_exported || defined.count(symbol.name) == 0))
      defined[symbol.name] = symbol.address;
  }
  for (const MachOFixup& fixup : file.fixups()) {
    const auto own = defined.find(fixup.name);
    if (!fixup.name.empty() && own == defined.end()) {
      image.imports.push_back({fixup.slot, fixup.name});
      continue;
    }
    const std::uint64_t target = fixup.target + (fixup.name.empty() ? 0 : own->second);
    // Until its first call, a lazy slot leads to the code that binds it.
    const Region* const region = image.region_at(target);
    const Region* const home = image.region_at(fixup.slot);
    if (region != nullptr && home != nullptr &&
        !(region->is_linkage && region->code && home->is_linkage))
      image.pointers.push_back({fixup.slot, target});
  }
}

void read_start_up(const MachOFile& file, Image& image) {
  if (file.entry() != 0) image.entries.push_back({file.entry(), Entrance::start, "main"});
  for (const MachOSection& section : file.sections()) {
    const bool has_offsets = section.kind == MachOSection::initialiser_offsets;
    const bool is_at_exit = section.kind == MachOSection::finalisers;
    if (!has_offsets && !is_at_exit && section.kind != MachOSection::initialisers) continue;
    const std::uint64_t step = has_offsets ? 4 : 8;
    for (std::uint64_t at = 0; at + step <= section.bytes.size(); at += step) {
      image.entries.push_back({has_offsets ? file.base() + load<std::uint32_t>(section.bytes, at)
                                           : image.pointer_at(section.address + at),
                               is_at_exit ? Entrance::finaliser : Entrance::initialiser,
                               {}});
    }
  }
}

}  // namespace

Image load_macho(const MachOFile& file) {
  Image image;
  image.arch = file.arch().value();
  image.container = Container::macho;
  image.kind = file.kind() == MachOFile::program ? Identity::program : Identity::library;
  image.soname = file.install_name().substr(0, longest_path);
  for (const std::string_view name : file.libraries())
    image.needed.emplace_back(name.substr(0, longest_path));
  for (const std::string_view path : file.run_paths())
    image.search_path.emplace_back(path.substr(0, longest_path));
  image.search_path_is_inherited = true;
  const std::vector<MachOSymbol> symbols = file.symbols();
  read_sections(file, image);
  read_functions(file, symbols, image);
  read_fixups(file, symbols, image);
  image.sort_tables();
  read_start_up(file, image);
  add_host_entries(image);
  add_go_functions(image);
  image.sort_tables();
  return image;
}

}  // namespace isakit
