#include <unordered_map>

#include "formats/bytes.hpp"
#include "formats/elf/object.hpp"
#include "isa/architecture.hpp"

namespace isakit {
namespace {

constexpr std::size_t os_abi_byte = 7;
constexpr unsigned char gnu_os_abi = 3;

Section property_note(const Object& object) {
  std::string body;
  for (const auto& [type, value] : object.properties) {
    append(body, type);
    append(body, static_cast<std::uint32_t>(value.size()));
    body += value;
    body.resize(align_up(body.size(), 8));
  }
  Section note;
  note.name = property_section_name;
  note.type = elf::sht_note;
  note.flags = elf::shf_alloc;
  note.alignment = 8;
  append(note.bytes, std::array<std::uint32_t, 3>{4, static_cast<std::uint32_t>(body.size()),
                                                  property_note_type});
  note.bytes += std::string_view("GNU\0", 4);
  note.bytes += body;
  return note;
}

// The order in the file is: the null section, the three tables, the groups, each section followed
// by its relocations, and the section names.
class Writer {
 public:
  explicit Writer(const Object& object) : object_(object) {}

  std::string write() {
    collect_sections();
    number_sections();
    build_symbol_table();

    file_.resize(sizeof(elf::Header));
    headers_.emplace_back();
    add(".symtab",
        {0, elf::sht_symtab, 0, 0, 0, 0, names_index, first_global_, 8, sizeof(elf::SymbolRecord)},
        symbols_);
    add(".strtab", {0, elf::sht_strtab, 0, 0, 0, 0, 0, 0, 1, 0}, symbol_names_);
    if (has_long_indices_) {
      add(".symtab_shndx", {0, elf::sht_symtab_shndx, 0, 0, 0, 0, symbols_index, 0, 4, 4},
          long_indices_);
    }
    for (const Group& group : groups_) {
      add(".group", {0, elf::sht_group, 0, 0, 0, 0, symbols_index, group.signature, 4, 4},
          group.words);
    }
    for (const Section* section : sections_) add_section(*section);
    name_offset(".shstrtab");
    add(".shstrtab", {0, elf::sht_strtab, 0, 0, 0, 0, 0, 0, 1, 0}, section_names_);
    finish();
    return std::move(file_);
  }

 private:
  static constexpr std::uint32_t symbols_index = 1, names_index = 2;

  struct Group {
    std::string_view name;
    std::string words;
    std::uint32_t signature = 0;
  };

  void collect_sections() {
    std::vector<const Section*> unwind_records;
    for (const Section& section : object_.sections) {
      (section.name == unwind_section_name ? unwind_records : sections_).push_back(&section);
    }
    if (!unwind_records.empty()) {
      unwind_table_ = join_unwind_records(unwind_records);
      sections_.push_back(&unwind_table_);
    }
    if (!object_.properties.empty()) {
      properties_ = property_note(object_);
      sections_.push_back(&properties_);
    }
  }

  void number_sections() {
    for (const Section* section : sections_) {
      if (!section->group.empty() && group_ids_.emplace(section->group, groups_.size()).second) {
        append(groups_.emplace_back(Group{section->group, {}, 0}).words, comdat_group_flag);
      }
    }
    has_long_indices_ = 2 * sections_.size() + groups_.size() + 5 >= elf::shn_loreserve;
    first_group_ = has_long_indices_ ? 4 : 3;
    auto next = static_cast<std::uint32_t>(first_group_ + groups_.size());
    for (const Section& section : object_.sections) {
      indices_.push_back(next);
      if (section.name == unwind_section_name) continue;
      for (const auto end = next + (section.relocations.empty() ? 1 : 2); next < end; ++next) {
        if (!section.group.empty()) append(groups_[group_ids_.at(section.group)].words, next);
      }
    }
  }

  std::uint32_t add_symbol(const Symbol& symbol, std::uint32_t index) {
    const bool is_long = index >= elf::shn_loreserve;
    elf::SymbolRecord record{0,
                             static_cast<std::uint8_t>(symbol.binding << 4 | symbol.type),
                             symbol.other,
                             is_long ? elf::shn_xindex : static_cast<std::uint16_t>(index),
                             symbol.value,
                             symbol.size};
    if (symbol.special != 0) record.section = symbol.special;
    if (!symbol.name.empty()) {
      record.name = static_cast<std::uint32_t>(symbol_names_.size());
      symbol_names_.append(symbol.name.c_str(), symbol.name.size() + 1);
    }
    is_gnu_ |= symbol.type == elf::stt_gnu_ifunc || symbol.binding == elf::stb_gnu_unique;
    append(symbols_, record);
    append(long_indices_, is_long ? index : 0);
    return symbol_count_++;
  }

  void add_symbols(bool locals) {
    for (SymbolId id = 0; id < object_.symbols.size(); ++id) {
      const Symbol& symbol = object_.symbols[id];
      if (symbol.is_local() != locals) continue;
      symbol_indices_[id] =
          add_symbol(symbol, symbol.section == no_id ? 0 : indices_[symbol.section]);
    }
  }

  // A group is named by the global symbol of that name, or else by a local one made for it.
  void build_symbol_table() {
    std::vector<SymbolId> namesakes(groups_.size(), no_id);
    for (SymbolId id = 0; id < object_.symbols.size(); ++id) {
      const Symbol& symbol = object_.symbols[id];
      if (symbol.is_local() || symbol.section == no_id) continue;
      if (object_.sections[symbol.section].group == symbol.name) {
        namesakes[group_ids_.at(symbol.name)] = id;
      }
    }
    symbol_indices_.resize(object_.symbols.size());
    add_symbol({}, 0);
    add_symbols(true);
    for (std::uint32_t group = 0; group < groups_.size(); ++group) {
      if (namesakes[group] != no_id) continue;
      groups_[group].signature =
          add_symbol(Symbol{std::string(groups_[group].name)}, first_group_ + group);
    }
    first_global_ = symbol_count_;
    add_symbols(false);
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      if (namesakes[group] != no_id) groups_[group].signature = symbol_indices_[namesakes[group]];
    }
  }

  std::uint32_t name_offset(const std::string& name) {
    const auto [entry, is_new] =
        name_offsets_.try_emplace(name, static_cast<std::uint32_t>(section_names_.size()));
    if (is_new) section_names_.append(name.c_str(), name.size() + 1);
    return entry->second;
  }

  void add(const std::string& name, elf::SectionHeader header, std::string_view contents) {
    constexpr std::uint64_t most_that_readers_need = 16;
    file_.resize(align_up(file_.size(), std::min(header.alignment, most_that_readers_need)));
    header.name = name_offset(name);
    header.offset = file_.size();
    header.size += contents.size();
    file_ += contents;
    headers_.push_back(header);
  }

  void add_section(const Section& section) {
    const std::uint64_t grouped = section.group.empty() ? 0 : elf::shf_group;
    const auto index = static_cast<std::uint32_t>(headers_.size());
    const std::uint32_t link = section.owner == no_id ? 0 : indices_[section.owner];
    is_gnu_ |= (section.flags & elf::shf_gnu_retain) != 0;
    add(section.name,
        {0, section.type, section.flags | grouped, 0, 0, section.zeros, link, 0, section.alignment,
         section.entry_size},
        section.bytes);
    if (section.relocations.empty()) return;

    std::string records(section.relocations.size() * sizeof(elf::Rela), '\0');
    std::uint64_t at = 0;
    for (const Relocation& each : section.relocations) {
      const std::uint32_t symbol = each.symbol == no_id ? 0 : symbol_indices_[each.symbol];
      store(records, at, elf::Rela{each.offset, each.type, symbol, each.addend});
      at += sizeof(elf::Rela);
    }
    add(".rela" + section.name,
        {0, elf::sht_rela, elf::shf_info_link | grouped, 0, 0, 0, symbols_index, index, 8,
         sizeof(elf::Rela)},
        records);
  }

  void finish() {
    elf::Header header{};
    header.ident = {0x7f, 'E', 'L', 'F', 2, 1, 1};
    if (is_gnu_) header.ident[os_abi_byte] = gnu_os_abi;
    header.type = elf::et_rel;
    header.machine = architecture(object_.arch).elf_machine;
    header.version = 1;
    header.shoff = align_up(file_.size(), 8);
    header.ehsize = sizeof header;
    header.shentsize = sizeof(elf::SectionHeader);
    if (headers_.size() < elf::shn_loreserve) {
      header.shnum = static_cast<std::uint16_t>(headers_.size());
      header.shstrndx = header.shnum - 1;
    } else {
      header.shstrndx = elf::shn_xindex;
      headers_.front().size = headers_.size();
      headers_.front().link = static_cast<std::uint32_t>(headers_.size() - 1);
    }
    store(file_, 0, header);
    file_.resize(header.shoff);
    for (const elf::SectionHeader& each : headers_) append(file_, each);
  }

  const Object& object_;
  Section unwind_table_, properties_;
  std::vector<const Section*> sections_;
  std::vector<Group> groups_;
  std::unordered_map<std::string_view, std::size_t> group_ids_;
  std::vector<std::uint32_t> indices_, symbol_indices_;  // in the file, by id
  std::uint32_t first_group_ = 0, first_global_ = 0, symbol_count_ = 0;
  bool has_long_indices_ = false, is_gnu_ = false;
  std::string symbols_, long_indices_, symbol_names_{'\0'}, section_names_{'\0'};
  std::unordered_map<std::string, std::uint32_t> name_offsets_;
  std::vector<elf::SectionHeader> headers_;
  std::string file_;
};

}  // namespace

std::string write_elf_object(const Object& object) { return Writer(object).write(); }

}  // namespace isakit
