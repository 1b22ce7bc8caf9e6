// Linked ELF files. What the dynamic loader reads is read as it does, through the segments, so a
// file without section headers gives the same answer.
#include <algorithm>
#include <map>

#include "analysis/code/function_tables.hpp"
#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// clang-format off
enum Tag : std::uint64_t {
  dt_needed = 1, dt_pltrelsz = 2, dt_hash = 4, dt_strtab = 5, dt_symtab = 6, dt_rela = 7,
  dt_relasz = 8, dt_init = 12, dt_fini = 13, dt_soname = 14, dt_rpath = 15, dt_jmprel = 23,
  dt_init_array = 25, dt_fini_array = 26, dt_init_arraysz = 27, dt_fini_arraysz = 28,
  dt_runpath = 29, dt_preinit_array = 32, dt_preinit_arraysz = 33, dt_relrsz = 35, dt_relr = 36,
  dt_gnu_hash = 0x6FFFFEF5, dt_flags_1 = 0x6FFFFFFB,
};
// clang-format on

constexpr std::uint32_t pt_gnu_eh_frame = 0x6474E550, pf_x = 1, pf_w = 2;
constexpr std::uint64_t df_1_pie = 0x08000000;

struct RelocationTypes {
  std::uint32_t absolute, copy, global_data, jump_slot, relative, indirect;
};
constexpr RelocationTypes x86_types = {1, 5, 6, 7, 8, 37};
constexpr RelocationTypes arm_types = {257, 1024, 1025, 1026, 1027, 1032};

FeatureSet noted_features(const ElfFile& file) {
  constexpr std::uint32_t property_note = 5, x86_isa_needed = 0xC0008002;
  const std::vector<Isa>& levels = levels_of(Arch::x86_64);
  FeatureSet features;
  for (const ElfNote& note : file.notes()) {
    if (note.owner != "GNU" || note.type != property_note) continue;
    for (std::uint64_t at = 0; at + 12 <= note.contents.size();
         at += 8 + align_up(load<std::uint32_t>(note.contents, at + 4), 8)) {
      if (load<std::uint32_t>(note.contents, at) != x86_isa_needed) continue;
      const auto bits = load<std::uint32_t>(note.contents, at + 8);
      for (std::size_t level = 0; level < levels.size(); ++level) {
        if ((bits >> level & 1) != 0) features |= levels[level].features;
      }
    }
  }
  return features;
}

class ElfLoader {
 public:
  explicit ElfLoader(const ElfFile& file) : file_(file) {}

  Image load_image() && {
    image_.arch = file_.arch().value();
    image_.fixed_addresses = file_.header().type == elf::et_exec;
    image_.sets = read_manifest(file_);
    if (image_.arch == Arch::x86_64) image_.noted = noted_features(file_);
    read_regions();
    read_dynamic_section();
    read_symbols();
    read_pointers();
    image_.sort_tables();
    read_start_up();
    read_function_tables();
    image_.sort_tables();
    return std::move(image_);
  }

 private:
  const elf::ProgramHeader* segment(std::uint32_t type) const {
    const auto& all = file_.segments();
    const auto found =
        std::find_if(all.begin(), all.end(), [&](const auto& each) { return each.type == type; });
    return found == all.end() ? nullptr : &*found;
  }

  /// From `address` to the end of its segment.
  std::string_view mapped(std::uint64_t address) const {
    for (const elf::ProgramHeader& each : loads_) {
      if (address - each.address < each.file_size) {
        return file_.bytes().substr(each.offset, each.file_size).substr(address - each.address);
      }
    }
    return {};
  }

  std::uint64_t tag(Tag name) const {
    const auto found = tags_.find(name);
    return found == tags_.end() ? 0 : found->second;
  }

  std::string_view table(Tag address, Tag size) const {
    return tag(size) == 0 ? std::string_view() : slice(mapped(tag(address)), 0, tag(size));
  }

  void read_regions() {
    constexpr std::size_t most_segments = 1000;
    for (const elf::ProgramHeader& each : file_.segments()) {
      if (each.type != elf::pt_load) continue;
      if (each.file_size != 0) slice(file_.bytes(), each.offset, each.file_size);
      loads_.push_back(each);
    }
    if (loads_.empty() || loads_.size() > most_segments) {
      throw FormatError("it is damaged: its segments cannot be loaded");
    }
    for (const ElfSection& each : file_.sections()) {
      const bool zeros = each.type == elf::sht_nobits;
      if ((each.flags & elf::shf_alloc) == 0 || (zeros && (each.flags & elf::shf_tls) != 0))
        continue;
      image_.regions.push_back(
          {each.address, each.size, zeros ? "" : slice(mapped(each.address), 0, each.size),
           (each.flags & elf::shf_execinstr) != 0, (each.flags & elf::shf_write) != 0,
           role_of_section(each.title, image_.sets), "", starts_with(each.title, ".got")});
    }
    const auto is_code = [](const Region& region) { return region.code; };
    if (std::none_of(image_.regions.begin(), image_.regions.end(), is_code)) {
      image_.regions.clear();
      for (const elf::ProgramHeader& each : loads_) {
        image_.regions.push_back({each.address,
                                  each.memory_size,
                                  mapped(each.address).substr(0, each.memory_size),
                                  (each.flags & pf_x) != 0,
                                  (each.flags & pf_w) != 0,
                                  {},
                                  ""});
      }
    }
    image_.sort_regions();
    std::uint64_t total = 0;
    for (const Region& region : image_.regions) total += region.bytes.size();
    if (total > 2 * file_.bytes().size()) throw FormatError("it is damaged: its parts overlap");
  }

  void read_dynamic_section() {
    std::vector<std::uint64_t> needed;
    if (const elf::ProgramHeader* dynamic = segment(elf::pt_dynamic)) {
      const std::string_view bytes = mapped(dynamic->address).substr(0, dynamic->file_size);
      for (std::uint64_t at = 0; at + 16 <= bytes.size(); at += 16) {
        const auto [name, value] = load<std::array<std::uint64_t, 2>>(bytes, at);
        if (name == 0) break;
        if (name == dt_needed) needed.push_back(value);
        tags_[name] = value;
      }
    }
    names_ = mapped(tag(dt_strtab));
    if (needed.size() > most_needed)
      throw FormatError("it is damaged: it needs too many libraries");
    const auto path = [&](std::uint64_t name) {
      return load_text(names_, name).substr(0, 1 << 16);
    };
    for (const std::uint64_t name : needed) image_.needed.emplace_back(path(name));
    if (tags_.count(dt_soname) != 0) image_.soname = path(tag(dt_soname));
    image_.search_path_is_inherited = tags_.count(dt_runpath) == 0;
    const Tag folders = image_.search_path_is_inherited ? dt_rpath : dt_runpath;
    if (tags_.count(folders) != 0) {
      for (const auto folder : split(path(tag(folders)), ':'))
        image_.search_path.emplace_back(folder);
    }
    const bool is_program = image_.fixed_addresses || (tag(dt_flags_1) & df_1_pie) != 0 ||
                            (segment(elf::pt_interp) != nullptr && image_.soname.empty());
    image_.kind = is_program ? Identity::program : Identity::library;
  }

  /// Only the hash tables tell how many dynamic symbols there are.
  std::uint64_t dynamic_symbol_count() const {
    if (tag(dt_hash) != 0) return load<std::uint32_t>(mapped(tag(dt_hash)), 4);
    if (tag(dt_gnu_hash) == 0) return 0;
    const std::string_view hash = mapped(tag(dt_gnu_hash));
    const auto [buckets, first, filter_words] = load<std::array<std::uint32_t, 3>>(hash, 0);
    const std::uint64_t start = 16 + std::uint64_t{8} * filter_words;
    std::uint64_t last = 0;
    for (std::uint64_t bucket = 0; bucket < buckets; ++bucket) {
      last = std::max<std::uint64_t>(last, load<std::uint32_t>(hash, start + 4 * bucket));
    }
    if (last < first || last == 0) return first;
    while ((load<std::uint32_t>(hash, start + 4 * (buckets + last - first)) & 1) == 0) ++last;
    return last + 1;
  }

  void read_symbols() {
    symbols_ = mapped(tag(dt_symtab));
    for (std::uint64_t index = 0, count = dynamic_symbol_count(); index < count; ++index) {
      const auto symbol = load<elf::SymbolRecord>(symbols_, index * sizeof(elf::SymbolRecord));
      const int type = symbol.info & 0xF;
      const bool is_function = type == elf::stt_func || type == elf::stt_gnu_ifunc ||
                               (type == elf::stt_notype && symbol.size != 0);
      if (symbol.section == elf::shn_undef || !is_function) continue;
      const std::string_view name = load_text(names_, symbol.name);
      image_.functions.push_back({symbol.value, symbol.size, name});
      if (symbol.info >> 4 == elf::stb_local) continue;
      image_.entries.push_back({symbol.value, Entrance::exported, name});
      if (type == elf::stt_gnu_ifunc) add_resolver(symbol.value);
    }
    const ElfSection* table = file_.find_section(".symtab");
    if (table == nullptr) return;
    for (const ElfSymbol& symbol : file_.symbols(*table)) {
      if (symbol.section == 0 ||
          (symbol.type != elf::stt_func && symbol.type != elf::stt_gnu_ifunc)) {
        continue;
      }
      image_.functions.push_back({symbol.value, symbol.size, symbol.name});
      if (symbol.name == "main" && image_.kind == Identity::program) {
        image_.entries.push_back({symbol.value, Entrance::start, symbol.name});
      }
    }
  }

  void add_resolver(std::uint64_t address) {
    image_.entries.push_back({address, Entrance::resolver, {}});
  }

  void read_relocations(std::string_view records) {
    const RelocationTypes& types = image_.arch == Arch::x86_64 ? x86_types : arm_types;
    for (std::uint64_t at = 0; at + sizeof(elf::Rela) <= records.size(); at += sizeof(elf::Rela)) {
      const auto record = load<elf::Rela>(records, at);
      const auto addend = static_cast<std::uint64_t>(record.addend);
      if (record.type == types.relative || record.type == types.indirect) {
        image_.pointers.push_back({record.offset, addend});
        if (record.type == types.indirect) add_resolver(addend);
      } else if (record.type == types.absolute || record.type == types.global_data ||
                 record.type == types.jump_slot || record.type == types.copy) {
        const auto symbol =
            load<elf::SymbolRecord>(symbols_, record.symbol * sizeof(elf::SymbolRecord));
        if (symbol.section == elf::shn_undef || record.type == types.copy) {
          image_.imports.push_back({record.offset, load_text(names_, symbol.name)});
        } else {
          image_.pointers.push_back({record.offset, symbol.value + addend});
        }
      }
    }
  }

  /// DT_RELR: an even word is a slot, and an odd one a bitmap of the 63 slots that follow.
  void read_packed_relocations(std::string_view words) {
    const auto add = [&](std::uint64_t slot) {
      if (image_.pointers.size() > file_.bytes().size() / 4) {
        throw FormatError("it is damaged: it has more relocations than data");
      }
      image_.pointers.push_back({slot, load<std::uint64_t>(mapped(slot), 0)});
    };
    std::uint64_t next = 0;
    for (std::uint64_t at = 0; at + 8 <= words.size(); at += 8) {
      const auto word = load<std::uint64_t>(words, at);
      if ((word & 1) == 0) {
        add(word);
        next = word + 8;
        continue;
      }
      for (int bit = 1; bit < 64; ++bit, next += 8) {
        if ((word >> bit & 1) != 0) add(next);
      }
    }
  }

  /// Without relocations, every aligned word that holds an address may be a pointer.
  void guess_pointers() {
    for (const Region& region : image_.regions) {
      if (region.code && !file_.sections().empty()) continue;
      for (std::uint64_t at = -region.address % 8; at + 8 <= region.bytes.size(); at += 8) {
        const auto word = load<std::uint64_t>(region.bytes, at);
        if (word >= image_.regions.front().address && image_.region_at(word) != nullptr &&
            !is_linkage(region.address + at)) {
          image_.pointers.push_back({region.address + at, word});
        }
      }
    }
  }

  /// Slots that the loader fills, and symbol tables, hold addresses that the program never uses.
  bool is_linkage(std::uint64_t slot) const {
    return std::binary_search(relocated_.begin(), relocated_.end(), slot) ||
           slot - tag(dt_symtab) < symbol_bytes_;
  }

  void read_pointers() {
    read_relocations(table(dt_rela, dt_relasz));
    read_relocations(table(dt_jmprel, dt_pltrelsz));
    read_packed_relocations(table(dt_relr, dt_relrsz));
    const ElfSection* static_table = file_.find_section(".rela.plt");
    if (static_table == nullptr) static_table = file_.find_section(".rela.dyn");
    if (tags_.empty() && static_table != nullptr) read_relocations(file_.contents(*static_table));
    if (!image_.fixed_addresses) return;
    for (const Pointer& pointer : image_.pointers) relocated_.push_back(pointer.slot);
    for (const Import& import : image_.imports) relocated_.push_back(import.slot);
    std::sort(relocated_.begin(), relocated_.end());
    symbol_bytes_ = dynamic_symbol_count() * sizeof(elf::SymbolRecord);
    guess_pointers();
  }

  void add_array(std::uint64_t address, std::uint64_t size, Entrance entrance) {
    size = std::min<std::uint64_t>(size, mapped(address).size());
    for (std::uint64_t at = 0; at + 8 <= size; at += 8) {
      image_.entries.push_back({image_.pointer_at(address + at), entrance, {}});
    }
  }

  void read_start_up() {
    if (image_.kind == Identity::program) {
      image_.entries.push_back({file_.header().entry, Entrance::start, {}});
    }
    if (tag(dt_init) != 0) image_.entries.push_back({tag(dt_init), Entrance::initialiser, {}});
    if (tag(dt_fini) != 0) image_.entries.push_back({tag(dt_fini), Entrance::finaliser, {}});
    add_array(tag(dt_preinit_array), tag(dt_preinit_arraysz), Entrance::initialiser);
    add_array(tag(dt_init_array), tag(dt_init_arraysz), Entrance::initialiser);
    add_array(tag(dt_fini_array), tag(dt_fini_arraysz), Entrance::finaliser);
    for (const std::string_view name : {".preinit_array", ".init_array", ".ctors"}) {
      const ElfSection* array = file_.find_section(name);
      if (array != nullptr && (tags_.empty() || name == ".ctors")) {
        add_array(array->address, array->size, Entrance::initialiser);
      }
    }
    add_python_entries(image_);
  }

  void read_function_tables() {
    if (const ElfSection* frames = file_.find_section(".eh_frame")) {
      add_unwound_functions(image_, frames->address);
    } else if (const elf::ProgramHeader* index = segment(pt_gnu_eh_frame)) {
      add_indexed_functions(image_, index->address);
    }
    add_go_functions(image_);
  }

  static constexpr std::size_t most_needed = 4096;

  const ElfFile& file_;
  Image image_;
  std::vector<elf::ProgramHeader> loads_;
  std::map<std::uint64_t, std::uint64_t> tags_;
  std::string_view names_, symbols_;
  std::vector<std::uint64_t> relocated_;
  std::uint64_t symbol_bytes_ = 0;
};

}  // namespace

Image load_elf(const ElfFile& file) { return ElfLoader(file).load_image(); }

}  // namespace isakit
