// Linked ELF files. Sections only add detail to what the dynamic loader reads.
#include <algorithm>

#include "analysis/code/function_tables.hpp"
#include "analysis/code/host_entries.hpp"
#include "formats/bytes.hpp"
#include "formats/elf/dynamic.hpp"
#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

FeatureSet noted_features(const ElfFile& file, Arch arch) {
  constexpr std::uint32_t property_note = 5;
  const std::uint32_t property = architecture(arch).elf_level_property;
  const std::vector<Isa>& levels = levels_of(arch);
  FeatureSet features;
  for (const ElfNote& note : file.notes()) {
    if (property == 0 || note.owner != "GNU" || note.type != property_note) continue;
    for (std::uint64_t at = 0; at + 12 <= note.contents.size();
         at += 8 + align_up(load<std::uint32_t>(note.contents, at + 4), 8)) {
      if (load<std::uint32_t>(note.contents, at) != property) continue;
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
  explicit ElfLoader(const ElfFile& file) : file_(file), dynamic_(file) {}

  Image load_image() && {
    image_.arch = file_.arch().value();
    image_.fixed_addresses = file_.header().type == elf::et_exec;
    image_.sets = read_manifest(file_);
    image_.uses = read_use_records(file_);
    image_.noted = noted_features(file_, image_.arch);
    if (const ElfSection* comment = file_.find_section(".comment"))
      image_.signature = file_.contents(*comment);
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
  void read_regions() {
    // Without an interpreter, the C library sets variables in .data.rel.ro before it protects them.
    const bool has_own_loader = dynamic_.needed().empty() && file_.header().entry != 0;
    for (const ElfSection& each : file_.sections()) {
      const bool zeros = each.type == elf::sht_nobits;
      if ((each.flags & elf::shf_alloc) == 0 || (zeros && (each.flags & elf::shf_tls) != 0))
        continue;
      image_.regions.push_back(
          {each.address, each.size, zeros ? "" : slice(dynamic_.mapped(each.address), 0, each.size),
           (each.flags & elf::shf_execinstr) != 0, (each.flags & elf::shf_write) != 0,
           role_of_section(each.title, image_.sets), "",
           starts_with(each.title, ".got") || starts_with(each.title, ".plt") ||
               each.title == ".iplt",
           use_of(each),
           starts_with(each.title, ".got") || (is_relocated_constant(each) && !has_own_loader)});
    }
    const auto is_code = [](const Region& region) { return region.code; };
    if (std::none_of(image_.regions.begin(), image_.regions.end(), is_code)) {
      image_.regions.clear();
      for (const elf::ProgramHeader& each : dynamic_.loads()) {
        image_.regions.push_back({each.address,
                                  each.memory_size,
                                  dynamic_.mapped(each.address).substr(0, each.memory_size),
                                  (each.flags & elf::pf_x) != 0,
                                  (each.flags & elf::pf_w) != 0,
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
    image_.needed = dynamic_.needed();
    if (dynamic_.has(elf::dt_soname)) image_.soname = dynamic_.text(elf::dt_soname);
    image_.search_path_is_inherited = !dynamic_.has(elf::dt_runpath);
    const std::uint64_t folders = image_.search_path_is_inherited ? elf::dt_rpath : elf::dt_runpath;
    if (dynamic_.has(folders)) {
      for (const auto folder : split(dynamic_.text(folders), ':'))
        image_.search_path.emplace_back(folder);
    }
    const bool is_program =
        image_.fixed_addresses || (dynamic_.value(elf::dt_flags_1) & elf::df_1_pie) != 0 ||
        (file_.segment_of_type(elf::pt_interp) != nullptr && image_.soname.empty());
    image_.kind = is_program ? Identity::program : Identity::library;
  }

  void add_variable(const ElfSymbol& symbol, bool is_exported) {
    if (!image_.sets.empty() && symbol.is_defined() && symbol.type == elf::stt_object)
      image_.variables.push_back({symbol.value, symbol.size, symbol.name, is_exported});
  }

  void read_symbols() {
    for (const ElfSymbol& symbol : dynamic_.symbols()) {
      add_variable(symbol, symbol.binding != elf::stb_local);
      const bool is_function = symbol.type == elf::stt_func || symbol.type == elf::stt_gnu_ifunc ||
                               (symbol.type == elf::stt_notype && symbol.size != 0);
      if (!symbol.is_defined() || !is_function) continue;
      image_.functions.push_back({symbol.value, symbol.size, symbol.name});
      if (symbol.binding == elf::stb_local) continue;
      image_.entries.push_back({symbol.value, Entrance::exported, symbol.name});
      if (symbol.type == elf::stt_gnu_ifunc) add_resolver(symbol.value);
    }
    const ElfSection* table = file_.find_section(".symtab");
    if (table == nullptr) return;
    for (const ElfSymbol& symbol : file_.symbols(*table)) {
      add_variable(symbol, false);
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
    const auto& types = architecture(image_.arch).elf_relocations;
    for (std::uint64_t at = 0; at + sizeof(elf::Rela) <= records.size(); at += sizeof(elf::Rela)) {
      const auto record = load<elf::Rela>(records, at);
      const auto addend = static_cast<std::uint64_t>(record.addend);
      if (record.type == types.relative || record.type == types.indirect) {
        image_.pointers.push_back({record.offset, addend});
        if (record.type == types.indirect) add_resolver(addend);
      } else if (record.type == types.absolute || record.type == types.global_data ||
                 record.type == types.jump_slot || record.type == types.copy) {
        const ElfSymbol symbol = dynamic_.symbol(record.symbol);
        if (!symbol.is_defined() || record.type == types.copy) {
          image_.imports.push_back({record.offset, symbol.name});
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
      image_.pointers.push_back({slot, load<std::uint64_t>(dynamic_.mapped(slot), 0)});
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
           slot - dynamic_.value(elf::dt_symtab) < symbol_bytes_;
  }

  void read_pointers() {
    read_relocations(dynamic_.table(elf::dt_rela, elf::dt_relasz));
    read_relocations(dynamic_.table(elf::dt_jmprel, elf::dt_pltrelsz));
    read_packed_relocations(dynamic_.table(elf::dt_relr, elf::dt_relrsz));
    const ElfSection* static_table = file_.find_section(".rela.plt");
    if (static_table == nullptr) static_table = file_.find_section(".rela.dyn");
    if (dynamic_.is_empty() && static_table != nullptr)
      read_relocations(file_.contents(*static_table));
    if (!image_.fixed_addresses) return;
    for (const Pointer& pointer : image_.pointers) relocated_.push_back(pointer.slot);
    for (const Import& import : image_.imports) relocated_.push_back(import.slot);
    std::sort(relocated_.begin(), relocated_.end());
    symbol_bytes_ = dynamic_.symbol_count() * sizeof(elf::SymbolRecord);
    guess_pointers();
  }

  void add_array(std::uint64_t address, std::uint64_t size, Entrance entrance) {
    size = std::min<std::uint64_t>(size, dynamic_.mapped(address).size());
    for (std::uint64_t at = 0; at + 8 <= size; at += 8) {
      image_.entries.push_back({image_.pointer_at(address + at), entrance, {}});
    }
  }

  void read_start_up() {
    if (image_.kind == Identity::program) {
      image_.entries.push_back({file_.header().entry, Entrance::start, {}});
    }
    if (dynamic_.value(elf::dt_init) != 0)
      image_.entries.push_back({dynamic_.value(elf::dt_init), Entrance::initialiser, {}});
    if (dynamic_.value(elf::dt_fini) != 0)
      image_.entries.push_back({dynamic_.value(elf::dt_fini), Entrance::finaliser, {}});
    add_array(dynamic_.value(elf::dt_preinit_array), dynamic_.value(elf::dt_preinit_arraysz),
              Entrance::initialiser);
    add_array(dynamic_.value(elf::dt_init_array), dynamic_.value(elf::dt_init_arraysz),
              Entrance::initialiser);
    add_array(dynamic_.value(elf::dt_fini_array), dynamic_.value(elf::dt_fini_arraysz),
              Entrance::finaliser);
    for (const std::string_view name : {".preinit_array", ".init_array", ".ctors"}) {
      const ElfSection* array = file_.find_section(name);
      if (array != nullptr && (dynamic_.is_empty() || name == ".ctors")) {
        add_array(array->address, array->size, Entrance::initialiser);
      }
    }
    add_host_entries(image_);
  }

  void read_function_tables() {
    if (const ElfSection* frames = file_.find_section(".eh_frame")) {
      add_unwound_functions(image_, frames->address);
    } else if (const elf::ProgramHeader* index = file_.segment_of_type(elf::pt_gnu_eh_frame)) {
      add_indexed_functions(image_, index->address);
    }
    add_go_functions(image_);
  }

  const ElfFile& file_;
  const ElfDynamic dynamic_;
  Image image_;
  std::vector<std::uint64_t> relocated_;
  std::uint64_t symbol_bytes_ = 0;
};

}  // namespace

Image load_elf(const ElfFile& file) { return ElfLoader(file).load_image(); }

}  // namespace isakit
