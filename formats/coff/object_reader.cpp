#include <algorithm>
#include <charconv>
#include <utility>

#include "formats/bytes.hpp"
#include "formats/coff/msvc.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

using SymbolRecord = coff::SymbolRecord<std::int32_t>;

// Optional hints that list symbols by position, which rewriting would falsify.
constexpr std::array<std::string_view, 6> omitted_sections = {".llvm",   ".gfids$",   ".giats$",
                                                              ".gljmp$", ".gehcont$", ".debug$H"};
constexpr std::uint32_t kept_flags = coff::scn_info | coff::scn_remove | coff::scn_discardable |
                                     coff::scn_uncached | coff::scn_unpaged | coff::scn_shared;

bool is_big(std::string_view bytes) {
  if (bytes.size() < sizeof(coff::BigHeader)) return false;
  const auto header = load<coff::BigHeader>(bytes, 0);
  return header.no_machine == 0 && header.class_id == coff::big_class_id &&
         header.machine == coff::machine_x86_64;
}

std::string_view up_to_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

std::uint64_t model_flags(const std::string& name, std::uint32_t flags) {
  std::uint64_t result = std::uint64_t{flags & kept_flags} << coff_flags_shift;
  if ((flags & (coff::scn_info | coff::scn_remove)) != 0 || name == directives_section_name ||
      starts_with(name, ".debug") || starts_with(name, ".stab")) {
    return result;
  }
  if ((flags & coff::scn_execute) != 0) result |= Section::executable;
  if ((flags & coff::scn_write) != 0) result |= Section::writable;
  return result | Section::loaded;
}

std::int64_t take_field(std::string& bytes, std::uint64_t offset, std::size_t size) {
  const std::int64_t value = size == 8   ? load<std::int64_t>(bytes, offset)
                             : size == 4 ? load<std::int32_t>(bytes, offset)
                                         : load<std::int16_t>(bytes, offset);
  bytes.replace(offset, size, size, '\0');
  return value;
}

class Reader {
 public:
  Reader(std::string_view bytes, Container container) : bytes_(bytes), is_big_(is_big(bytes)) {
    object_.container = container;
    object_.arch = Arch::x86_64;
    if (is_big_) {
      const auto header = load<coff::BigHeader>(bytes, 0);
      locate(sizeof header, header.section_count, header.symbols_offset, header.symbol_count);
    } else {
      const auto header = load<coff::Header>(bytes, 0);
      locate(sizeof header + header.optional_header_size, header.section_count,
             header.symbols_offset, header.symbol_count);
    }
  }

  Object read() {
    for (std::size_t index = 0; index < ids_.size(); ++index) read_section(index);
    definitions_.resize(object_.sections.size());
    for (std::size_t index = 0; index < symbol_ids_.size();) index += read_symbol(index);
    for (const auto& [id, fallback] : weak_symbols_) resolve_weak(id, fallback);
    read_groups();
    for (std::size_t index = 0; index < ids_.size(); ++index) read_relocations(index);
    for (std::size_t index = 0; is_msvc() && index < ids_.size(); ++index) read_guard_table(index);
    return std::move(object_);
  }

 private:
  bool is_msvc() const { return object_.container == Container::msvc; }

  std::uint64_t record_size() const {
    return is_big_ ? sizeof(SymbolRecord) : sizeof(coff::SymbolRecord<std::int16_t>);
  }

  void locate(std::uint64_t headers, std::uint64_t sections, std::uint64_t symbols,
              std::uint64_t symbol_count) {
    headers_ = slice(bytes_, headers, sections * sizeof(coff::SectionHeader));
    symbols_ = slice(bytes_, symbols, symbol_count * record_size());
    if (symbols != 0) names_ = bytes_.substr(symbols + symbols_.size());
    ids_.resize(sections, no_id);
    symbol_ids_.resize(symbol_count, no_id);
  }

  coff::SectionHeader header_at(std::size_t index) const {
    return load<coff::SectionHeader>(headers_, index * sizeof(coff::SectionHeader));
  }

  std::string section_name(const coff::ShortName& field) const {
    const std::string_view text = up_to_nul({field.data(), field.size()});
    if (!starts_with(text, "/")) return std::string(text);
    std::uint64_t offset = 0;
    if (starts_with(text, "//")) {
      for (const char digit : text.substr(2))
        offset = 64 * offset + coff::base64_digits.find(digit);
    } else {
      std::from_chars(text.data() + 1, text.data() + text.size(), offset);
    }
    return std::string(load_text(names_, offset));
  }

  std::string_view symbol_name(std::string_view field) const {
    if (load<std::uint32_t>(field, 0) != 0) return up_to_nul(field);
    const auto offset = load<std::uint32_t>(field, 4);
    return offset == 0 ? std::string_view() : load_text(names_, offset);
  }

  // GNU as stores a long name as a symbol's, but with wider fields in a big object.
  std::string_view file_name(std::string_view records) const {
    return symbol_name(records.substr(is_big_ && records.front() == '\0' ? 4 : 0));
  }

  // Parts of a sound file do not overlap, so they cannot add up to more than the file.
  std::string_view claim(std::uint64_t offset, std::uint64_t size) {
    claimed_ += size;
    if (claimed_ > bytes_.size()) throw FormatError("it is damaged: its sections overlap");
    return slice(bytes_, offset, size);
  }

  void read_section(std::size_t index) {
    const coff::SectionHeader header = header_at(index);
    Section section;
    section.name = section_name(header.name);
    const auto starts_it = [&](std::string_view start) { return starts_with(section.name, start); };
    if (std::any_of(omitted_sections.begin(), omitted_sections.end(), starts_it)) return;
    if ((starts_it(".debug$") && !is_msvc()) || starts_it(".zdebug")) {
      throw FormatError(
          "its debug information is CodeView or compressed, and only plain DWARF can be merged");
    }
    section.flags = model_flags(section.name, header.flags);
    const std::uint32_t power = (header.flags & coff::scn_alignment) >> coff::alignment_shift;
    section.alignment = power == 0 ? 16 : std::uint64_t{1} << (power - 1);
    if (header.offset == 0 && (header.flags & coff::scn_zeros) != 0) {
      section.type = Section::zeroed;
      section.zeros = header.size;
    } else {
      section.bytes = claim(header.offset, header.size);
    }
    ids_[index] = object_.add(std::move(section));
  }

  SectionId id_of(std::int64_t number) const {
    if (number < 1 || number > static_cast<std::int64_t>(ids_.size())) {
      throw FormatError("it names a section that it lacks");
    }
    return ids_[static_cast<std::size_t>(number - 1)];
  }

  SymbolRecord record_at(std::size_t index) const {
    if (is_big_) return load<SymbolRecord>(symbols_, index * record_size());
    constexpr int first_reserved = 0xff00;
    const auto from = load<coff::SymbolRecord<std::uint16_t>>(symbols_, index * record_size());
    const int section = from.section < first_reserved ? from.section : from.section - 0x10000;
    return {from.name, from.value, section, from.type, from.storage, from.extra_records};
  }

  // Returns how many records it takes.
  std::size_t read_symbol(std::size_t index) {
    const SymbolRecord record = record_at(index);
    const std::string_view extra =
        slice(symbols_, (index + 1) * record_size(), record.extra_records * record_size());
    const std::size_t count = 1U + record.extra_records;
    Symbol symbol;
    symbol.name = symbol_name(slice(symbols_, index * record_size(), sizeof record.name));
    symbol.value = record.value;
    if (record.type == coff::type_function) symbol.type = Symbol::function;
    if (record.section == coff::section_absolute) symbol.special = Symbol::absolute;
    if (is_msvc() && symbol.name == coff::features_symbol) {
      object_.properties[coff_features_property] = bytes_of(record.value);
      return count;
    }
    if (record.section > 0) symbol.section = id_of(record.section);
    if (record.section > 0 && symbol.section == no_id) return count;

    if (record.storage == coff::class_file && !extra.empty()) {
      symbol = {std::string(file_name(extra)), 0, 0, Symbol::local, Symbol::file};
    } else if (record.storage == coff::class_weak) {
      symbol.binding = Symbol::weak;
      if (!symbol.is_defined()) {
        weak_symbols_.emplace_back(object_.symbols.size(), load<std::uint32_t>(extra, 0));
      }
    } else if (record.storage == coff::class_external) {
      symbol.binding = Symbol::global;
      if (!symbol.is_defined() && symbol.value != 0) {
        symbol.special = Symbol::common;
        symbol.size = std::exchange(symbol.value, 1);
      }
    } else if (record.storage != coff::class_static && record.storage != coff::class_label) {
      return count;
    } else if (symbol.section != no_id && record.type == 0 && !extra.empty()) {
      define_section(symbol.section, load<coff::SectionDefinition>(extra, 0));
      symbol = {{}, 0, 0, Symbol::local, Symbol::section_start, 0, symbol.section};
    }
    symbol_ids_[index] = object_.add(std::move(symbol));
    return count;
  }

  // GNU as pads a section to its alignment, which can follow the ISA. The size here is without
  // that.
  void define_section(SectionId id, const coff::SectionDefinition& definition) {
    definitions_[id] = definition;
    Section& section = object_.sections[id];
    if (is_msvc()) return set_selection(section, definition.selection % 16);
    const std::uint64_t size = definition.size;
    if (size == 0 || size > section.size() || align_up(size, section.alignment) < section.size()) {
      return;
    }
    if (section.zeros != 0) {
      section.zeros = size;
    } else if (!section.is_code() &&
               section.bytes.find_first_not_of('\0', size) == std::string::npos) {
      section.bytes.resize(size);
    }
  }

  SymbolId symbol_id(std::uint32_t index) const {
    if (index >= symbol_ids_.size() || symbol_ids_[index] == no_id) {
      throw FormatError("it names a symbol that it lacks");
    }
    return symbol_ids_[index];
  }

  // A weak symbol is undefined, and names another that stands in for it: its definition, or zero.
  void resolve_weak(SymbolId id, std::uint32_t fallback_index) {
    Symbol& weak = object_.symbols[id];
    Symbol& fallback = object_.symbols[symbol_id(fallback_index)];
    if (fallback.section != no_id) {
      weak.section = fallback.section;
      weak.value = fallback.value;
    } else if (fallback.special != Symbol::absolute || fallback.value != 0) {
      throw FormatError("the weak symbol " + quoted(weak.name) + " stands for one that it lacks");
    }
    if (starts_with(fallback.name, ".weak.")) {
      fallback = {{}, fallback.value, 0, Symbol::local, Symbol::section_start, 0, fallback.section};
    }
  }

  // Clang also makes a COMDAT of each ordinary function, which must be unique: that is no group.
  void read_groups() {
    for (const Symbol& symbol : object_.symbols) {
      if (symbol.is_local() || symbol.section == no_id) continue;
      Section& section = object_.sections[symbol.section];
      const std::uint8_t selection = definitions_[symbol.section].selection;
      if (selection > coff::select_unique && selection != coff::select_associative &&
          (section.group.empty() || ends_with(section.name, "$" + symbol.name))) {
        section.group = symbol.name;
      }
    }
    for (SectionId id = 0; id < object_.sections.size(); ++id) {
      const coff::SectionDefinition& definition = definitions_[id];
      if (definition.selection != coff::select_associative) continue;
      const std::int64_t high = is_big_ ? definition.parent_high : 0;
      const SectionId parent = id_of(high << 16 | definition.parent);
      if (parent != no_id) object_.sections[id].group = object_.sections[parent].group;
      if (is_msvc() && parent != id) object_.sections[id].owner = parent;
    }
  }

  void read_guard_table(std::size_t index) {
    const coff::SectionHeader header = header_at(index);
    for (const GuardTable& table : guard_tables) {
      if (ids_[index] != no_id || section_name(header.name) != table.section) continue;
      const std::string_view positions = claim(header.offset, header.size);
      for (std::size_t at = 0; at < positions.size(); at += 4)
        object_.symbols[symbol_id(load<std::uint32_t>(positions, at))].other |= table.mark;
    }
  }

  void read_relocations(std::size_t index) {
    using Record = coff::RelocationRecord;
    if (ids_[index] == no_id) return;
    const coff::SectionHeader header = header_at(index);
    Section& section = object_.sections[ids_[index]];
    const bool has_many = (header.flags & coff::scn_many_relocations) != 0;
    const std::uint64_t count =
        has_many ? load<Record>(bytes_, header.relocations_offset).offset : header.relocation_count;
    const std::string_view records = claim(header.relocations_offset, count * sizeof(Record));
    for (std::uint64_t at = has_many ? 1 : 0; at < count; ++at) {
      const auto record = load<Record>(records, at * sizeof(Record));
      const auto* const kind =
          std::find_if(coff_relocation_kinds.begin(), coff_relocation_kinds.end(),
                       [&](const auto& each) { return each.coff_type == record.type; });
      if (kind == coff_relocation_kinds.end()) {
        throw FormatError("it has a relocation of the unknown type " + std::to_string(record.type));
      }
      const std::int64_t addend = take_field(section.bytes, record.offset, kind->size) + kind->bias;
      section.relocations.push_back({record.offset, kind->type, symbol_id(record.symbol), addend});
    }
    std::sort(section.relocations.begin(), section.relocations.end(),
              [](const auto& a, const auto& b) { return a.offset < b.offset; });
  }

  std::string_view bytes_, headers_, symbols_, names_;
  bool is_big_;
  std::uint64_t claimed_ = 0;
  std::vector<SectionId> ids_;                        // by the file's section index
  std::vector<SymbolId> symbol_ids_;                  // by the file's record index
  std::vector<coff::SectionDefinition> definitions_;  // by id
  std::vector<std::pair<SymbolId, std::uint32_t>> weak_symbols_;
  Object object_;
};

}  // namespace

ObjectFormat coff_format() {
  ObjectFormat format{is_coff_object, read_coff_object, write_coff_object, exported_names};
  format.needs_unwind_records = true;
  format.drops_grouped_lists = true;         // by LLD, since nothing refers to it
  format.mixes_strings_and_pointers = true;  // MinGW's GCC adds jump tables too
  format.library_entry = "DllMain";
  return format;
}

bool is_coff_object(std::string_view bytes) {
  return is_big(bytes) || (bytes.size() >= sizeof(coff::Header) &&
                           load<std::uint16_t>(bytes, 0) == coff::machine_x86_64);
}

Object read_coff_records(std::string_view bytes, Container container) {
  if (!is_coff_object(bytes)) throw FormatError("it is not a COFF object for x86-64");
  return Reader(bytes, container).read();
}

Object read_coff_object(std::string_view bytes) {
  Object object = read_coff_records(bytes);
  normalise_coff(object);
  return object;
}

}  // namespace isakit
