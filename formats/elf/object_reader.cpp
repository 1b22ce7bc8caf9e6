#include <algorithm>
#include <array>

#include "formats/bytes.hpp"
#include "formats/elf/object.hpp"
#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::uint32_t sht_crel = 0x40000014;

// The writer makes the first kinds anew. The others are optional hints that list symbols or
// functions by position, which rewriting would falsify.
constexpr std::array<std::uint32_t, 11> omitted_types = {
    elf::sht_null, elf::sht_symtab, elf::sht_strtab,       elf::sht_rela,
    elf::sht_rel,  elf::sht_group,  elf::sht_symtab_shndx,
    0x6fff4c02,  // LLVM's call graph profile, old
    0x6fff4c03,  // LLVM's address-significance table
    0x6fff4c09,  // LLVM's call graph profile
    0x6ffffff4,  // SFrame
};

// Those whose contents hold no position that rewriting would change, but through a relocation.
constexpr std::array<std::uint32_t, 14> copied_types = {
    elf::sht_progbits,   elf::sht_nobits,     elf::sht_note,
    elf::sht_init_array, elf::sht_fini_array, elf::sht_preinit_array,
    0x6fff4c01,  // LLVM's linker options
    0x6fff4c04,  // LLVM's dependent libraries
    0x6fff4c0a,  // LLVM's map of basic blocks
    0x6fff4c0b,  // LLVM's offloading images
    0x6fff4c0d,  // LLVM's sizes of jump tables
    0x6ffffff5,  // GNU attributes
    0x70000001,  // unwind records
    0x70000003,  // processor attributes
};

template <class List>
bool is_among(const List& list, std::uint32_t value) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

// An object can hold a compiler's intermediate code beside its machine code.
bool is_for_lto(const ElfSection& section) {
  return starts_with(section.title, ".gnu.lto_") || starts_with(section.title, ".gnu.debuglto_") ||
         section.title == ".llvm.lto";
}

class Reader {
 public:
  explicit Reader(const ElfFile& file) : file_(file), ids_(file.sections().size(), no_id) {}

  Object read() {
    if (file_.header().type != elf::et_rel || !file_.arch()) {
      throw FormatError("it is not an object file for " + architecture_titles("or"));
    }
    object_.arch = *file_.arch();
    read_sections();
    for (const ElfSection& each : file_.sections()) {
      if (each.type == elf::sht_symtab) read_symbols(each);
    }
    for (const ElfSection& each : file_.sections()) {
      if (each.type == elf::sht_group) read_group(each);
      if (each.type == elf::sht_rela) read_relocations(each);
      if (each.type == elf::sht_rel && id_of(each.info) != no_id) {
        throw FormatError("its relocations are not in the usual form (RELA)");
      }
    }
    read_properties();
    split_unwind_tables();
    return std::move(object_);
  }

 private:
  SectionId id_of(std::uint32_t index) const {
    file_.section(index);
    return ids_[index];
  }

  // Unwind tables are numbered last, so that splitting them moves nothing else.
  void read_sections() {
    for (const bool unwind : {false, true}) {
      if (unwind) first_unwind_table_ = object_.sections.size();
      for (std::size_t index = 0; index < ids_.size(); ++index) {
        const ElfSection& from = file_.sections()[index];
        if (is_among(omitted_types, from.type) || from.title == property_section_name ||
            from.title == ".sframe" || is_for_lto(from) ||
            (from.title == unwind_section_name) != unwind) {
          continue;
        }
        if (!is_among(copied_types, from.type)) {
          throw FormatError("its section " + quoted(from.title) +
                            " is of a type that isacc does not know (" +
                            (from.type == sht_crel ? "CREL" : std::to_string(from.type)) + ")");
        }
        Section section;
        section.name = from.title;
        section.type = from.type;
        section.flags = from.flags & ~elf::shf_group;
        section.alignment = std::max<std::uint64_t>(from.alignment, 1);
        section.entry_size = from.entry_size;
        section.bytes = file_.contents(from);
        section.zeros = from.type == elf::sht_nobits ? from.size : 0;
        ids_[index] = object_.add(std::move(section));
      }
    }
    for (std::size_t index = 0; index < ids_.size(); ++index) {
      const ElfSection& from = file_.sections()[index];
      if (ids_[index] != no_id && (from.flags & elf::shf_link_order) != 0) {
        object_.sections[ids_[index]].owner = id_of(from.link);
      }
    }
    for (const Section& section : object_.sections) {
      constexpr int longest_chain = 8;
      SectionId owner = section.owner;
      for (int step = 0; owner != no_id; owner = object_.sections[owner].owner) {
        if (owner >= first_unwind_table_ || ++step > longest_chain) {
          throw FormatError("its sections are tied to each other in a loop");
        }
      }
    }
  }

  void read_symbols(const ElfSection& table) {
    const std::vector<ElfSymbol> symbols = file_.symbols(table);
    object_.symbols.reserve(symbols.size());
    for (const ElfSymbol& from : symbols) {
      SectionId section = id_of(from.section);
      if (section >= first_unwind_table_) section = no_id;
      object_.add(is_for_lto(file_.section(from.section))
                      ? Symbol()
                      : Symbol{std::string(from.name), from.value, from.size, from.binding,
                               from.type, from.other, section, from.special});
    }
  }

  SymbolId symbol_id(std::uint32_t index) const {
    if (index >= object_.symbols.size()) throw FormatError("it names a symbol that it lacks");
    return index == 0 ? no_id : index;
  }

  void read_group(const ElfSection& group) {
    const std::string_view words = file_.contents(group);
    const SymbolId id = symbol_id(group.info);
    if ((load<std::uint32_t>(words, 0) & comdat_group_flag) == 0 || id == no_id) return;
    const Symbol& signature = object_.symbols[id];
    const bool by_section = signature.type == elf::stt_section && signature.section != no_id;
    const std::string& name =
        by_section ? object_.sections[signature.section].name : signature.name;
    for (std::size_t at = 4; at < words.size(); at += 4) {
      const SectionId member = id_of(load<std::uint32_t>(words, at));
      if (member != no_id) object_.sections[member].group = name;
    }
  }

  void read_relocations(const ElfSection& table) {
    const SectionId target = id_of(table.info);
    if (target == no_id) return;
    std::vector<Relocation>& relocations = object_.sections[target].relocations;
    relocations.reserve(file_.contents(table).size() / sizeof(elf::Rela));
    const Section& section = object_.sections[target];
    for (const elf::Rela& from : file_.relocations(table)) {
      if (from.offset > section.bytes.size() && (section.flags & elf::shf_compressed) == 0) {
        throw FormatError("a relocation in it lies outside its section");
      }
      relocations.push_back({from.offset, from.type, symbol_id(from.symbol), from.addend});
    }
    const auto earlier = [](const Relocation& a, const Relocation& b) {
      return a.offset < b.offset;
    };
    if (!std::is_sorted(relocations.begin(), relocations.end(), earlier)) {
      std::stable_sort(relocations.begin(), relocations.end(), earlier);
    }
  }

  void read_properties() {
    const Architecture& target = architecture(object_.arch);
    for (const ElfNote& note : file_.notes()) {
      if (note.owner != "GNU" || note.type != property_note_type) continue;
      for (std::uint64_t at = 0; at < note.contents.size();) {
        const auto type = load<std::uint32_t>(note.contents, at);
        const std::string_view value =
            slice(note.contents, at + 8, load<std::uint32_t>(note.contents, at + 4));
        // glibc refuses an image that lists more than the CPU has, whichever variant would run.
        if (!is_among(target.elf_isa_properties, type)) object_.properties[type] = value;
        if (type == target.elf_protection_property) {
          object_.has_landing_pads = (load<std::uint32_t>(value, 0) & 1) != 0;
        }
        at += 8 + align_up(value.size(), 8);
      }
    }
  }

  void split_unwind_tables() {
    std::vector<Section> tables;
    for (; object_.sections.size() > first_unwind_table_; object_.sections.pop_back()) {
      tables.push_back(std::move(object_.sections.back()));
    }
    for (const Section& table : tables) {
      for (Section& record : split_unwind_table(table, object_.symbols)) {
        object_.add(std::move(record));
      }
    }
  }

  const ElfFile& file_;
  std::vector<SectionId> ids_;  // by the file's section index
  std::size_t first_unwind_table_ = 0;
  Object object_;
};

}  // namespace

ObjectFormat elf_format() {
  ObjectFormat format;
  format.recognises = is_elf;
  format.read = [](std::string_view bytes) { return read_elf_object(ElfFile(bytes)); };
  format.write = write_elf_object;
  format.exported_names = [](const Object&) { return std::vector<std::string>(); };
  format.can_interpose = format.can_prelink = format.has_link_warnings =
      format.searches_for_commons = format.ranks_definitions = true;
  return format;
}

Object read_elf_object(const ElfFile& file) { return Reader(file).read(); }

}  // namespace isakit
