#include <algorithm>
#include <cstddef>
#include <limits>
#include <unordered_map>

#include "formats/bytes.hpp"
#include "formats/coff/msvc.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::size_t most_small_sections = 0x7fff;  // GNU tools read the numbers as signed

std::uint32_t narrow(std::uint64_t value) {
  if (value > std::numeric_limits<std::uint32_t>::max()) {
    throw Error("its variants together are too large for a COFF object. Split the source.");
  }
  return static_cast<std::uint32_t>(value);
}

coff::ShortName short_name(std::string_view text) {
  coff::ShortName field{};
  text.copy(field.data(), field.size());
  return field;
}

std::uint16_t short_count(std::size_t count) {
  return static_cast<std::uint16_t>(std::min<std::size_t>(count, coff::most_in_16_bits));
}

std::uint32_t flags_of(const Section& section) {
  auto flags = static_cast<std::uint32_t>((section.flags & ~selection_mask) >> coff_flags_shift);
  if ((flags & coff::scn_info) == 0) {
    flags |= coff::scn_read | (section.is_code() ? coff::scn_code | coff::scn_execute
                               : section.type == Section::zeroed ? coff::scn_zeros
                                                                 : coff::scn_data);
  }
  if ((section.flags & Section::writable) != 0) flags |= coff::scn_write;
  if (!section.group.empty() || selection_of(section) != 0) flags |= coff::scn_comdat;
  std::uint32_t power = 1;
  while (std::uint64_t{1} << (power - 1) < section.alignment) ++power;
  return flags | power << coff::alignment_shift;
}

// CRC-32 that starts from 0 and is not inverted. link.exe's incremental links compare it.
std::uint32_t checksum_of(std::string_view bytes) {
  static const auto table = [] {
    std::array<std::uint32_t, 256> rows{};
    for (std::uint32_t byte = 0; byte < rows.size(); ++byte) {
      std::uint32_t& row = rows[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) row = row >> 1 ^ (row & 1) * 0xedb88320;
    }
    return rows;
  }();
  std::uint32_t sum = 0;
  for (const char byte : bytes)
    sum = table[(sum ^ static_cast<std::uint8_t>(byte)) & 0xff] ^ sum >> 8;
  return sum;
}

// The order in the file is: the headers, each section followed by its relocations, the symbols, and
// the names.
class Writer {
 public:
  explicit Writer(const Object& object)
      : object_(object),
        is_big_(object.sections.size() > most_small_sections),
        symbol_indices_(object.symbols.size(), no_id) {}

  std::string write() {
    // These names come first, for the sake of short offsets.
    std::vector<coff::SectionHeader> headers(object_.sections.size());
    for (SectionId id = 0; id < headers.size(); ++id) {
      headers[id].name = section_name(object_.sections[id].name);
    }
    add_symbols();
    const std::size_t start = is_big_ ? sizeof(coff::BigHeader) : sizeof(coff::Header);
    file_.resize(start + headers.size() * sizeof(coff::SectionHeader));
    for (SectionId id = 0; id < headers.size(); ++id) {
      add_contents(object_.sections[id], headers[id]);
      store(file_, start + id * sizeof(coff::SectionHeader), headers[id]);
      if (is_msvc() && headers[id].offset != 0) {
        store(symbols_,
              (section_symbols_[id] + 1) * record_size() +
                  offsetof(coff::SectionDefinition, checksum),
              checksum_of(slice(file_, headers[id].offset, headers[id].size)));
      }
    }
    store_header();
    store(names_, 0, narrow(names_.size()));
    return std::move(file_) + symbols_ + names_;
  }

 private:
  bool is_msvc() const { return object_.container == Container::msvc; }

  void store_header() {
    const std::uint32_t sections = narrow(object_.sections.size()), offset = narrow(file_.size());
    if (is_big_) {
      store(file_, 0,
            coff::BigHeader{0,
                            coff::most_in_16_bits,
                            2,
                            coff::machine_x86_64,
                            0,
                            coff::big_class_id,
                            {},
                            sections,
                            offset,
                            symbol_count()});
    } else {
      store(file_, 0,
            coff::Header{coff::machine_x86_64, short_count(sections), 0, offset, symbol_count(), 0,
                         0});
    }
  }

  std::uint32_t name_offset(const std::string& name) {
    const auto [entry, is_new] = name_offsets_.try_emplace(name, narrow(names_.size()));
    if (is_new) names_.append(name.c_str(), name.size() + 1);
    return entry->second;
  }

  coff::ShortName section_name(const std::string& name) {
    constexpr std::uint32_t most_decimal = 9'999'999;
    if (name.size() <= sizeof(coff::ShortName) && !starts_with(name, "/")) return short_name(name);
    std::uint32_t offset = name_offset(name);
    if (offset <= most_decimal) return short_name("/" + std::to_string(offset));
    coff::ShortName field = short_name("//");
    for (std::size_t at = field.size(); at-- > 2; offset /= 64) {
      field[at] = coff::base64_digits[offset % 64];
    }
    return field;
  }

  std::size_t record_size() const {
    return is_big_ ? sizeof(coff::SymbolRecord<std::int32_t>)
                   : sizeof(coff::SymbolRecord<std::int16_t>);
  }
  std::uint32_t symbol_count() const { return narrow(symbols_.size() / record_size()); }

  std::uint32_t add_record(const std::string& name, std::uint64_t value, std::int32_t section,
                           std::uint16_t type, std::uint8_t storage, std::string extra = {}) {
    const std::uint32_t index = symbol_count();
    const coff::ShortName field = name.size() <= sizeof(coff::ShortName)
                                      ? short_name(name)
                                      : short_name(bytes_of(std::uint32_t{0}, name_offset(name)));
    extra.resize(align_up(extra.size(), record_size()));
    const auto count = static_cast<std::uint8_t>(extra.size() / record_size());
    symbols_ += bytes_of(field, narrow(value));
    symbols_ += is_big_ ? bytes_of(section) : bytes_of(static_cast<std::int16_t>(section));
    symbols_ += bytes_of(type, storage, count) + extra;
    return index;
  }

  // A weak symbol's stand-in is global, so no two objects may give it the same name.
  const std::string& own_mark() {
    if (!own_mark_.empty()) return own_mark_;
    std::string everything;
    for (const Symbol& symbol : object_.symbols) everything += symbol.name;
    for (const Section& section : object_.sections) everything += section.bytes;
    return own_mark_ = hex_digest(everything);
  }

  void add_symbol(SymbolId id) {
    const Symbol& symbol = object_.symbols[id];
    const std::uint16_t type = symbol.type == Symbol::function ? coff::type_function : 0;
    std::int32_t section = symbol.special == Symbol::absolute ? coff::section_absolute : 0;
    if (symbol.section != no_id) section = static_cast<std::int32_t>(symbol.section + 1);
    if (symbol.binding == Symbol::weak) {
      const std::uint32_t fallback =
          add_record(".weak." + symbol.name + "." + own_mark(), symbol.value,
                     section == 0 ? coff::section_absolute : section, 0, coff::class_external);
      symbol_indices_[id] =
          add_record(symbol.name, 0, 0, type, coff::class_weak,
                     bytes_of(fallback, section == 0 ? coff::weak_no_library : coff::weak_alias));
    } else {
      symbol_indices_[id] =
          add_record(symbol.name, symbol.special == Symbol::common ? symbol.size : symbol.value,
                     section, type, symbol.is_local() ? coff::class_static : coff::class_external);
    }
  }

  // A COMDAT section's symbol is followed at once by the one that identifies it.
  void add_symbols() {
    std::vector<SymbolId> leaders(object_.sections.size(), no_id);
    for (SymbolId id = 0; id < object_.symbols.size(); ++id) {
      const Symbol& symbol = object_.symbols[id];
      if (symbol.type == Symbol::file && !symbol.name.empty()) {
        constexpr std::size_t longest = 260;
        add_record(".file", 0, coff::section_debug, 0, coff::class_file,
                   symbol.name.substr(0, longest));
      } else if ((!symbol.is_local() || is_msvc()) && symbol.section != no_id &&
                 !symbol.name.empty() && object_.sections[symbol.section].group == symbol.name) {
        leaders[symbol.section] = id;
      }
    }
    for (SectionId id = 0; id < object_.sections.size(); ++id) {
      const Section& section = object_.sections[id];
      coff::SectionDefinition definition{};
      definition.size = narrow(section.size());
      definition.relocation_count = short_count(section.relocations.size());
      if (!section.group.empty()) definition.selection = coff::select_any;
      if (selection_of(section) != 0) definition.selection = selection_of(section);
      if (definition.selection == coff::select_associative) {
        definition.parent = static_cast<std::uint16_t>(section.owner + 1);
        definition.parent_high = static_cast<std::uint16_t>((section.owner + 1) >> 16);
      }
      section_symbols_.push_back(add_record(section.name, 0, static_cast<std::int32_t>(id + 1), 0,
                                            coff::class_static, bytes_of(definition)));
      if (leaders[id] != no_id) add_symbol(leaders[id]);
    }
    for (SymbolId id = 0; id < object_.symbols.size(); ++id) {
      const Symbol& symbol = object_.symbols[id];
      const bool is_nameless =
          symbol.type == Symbol::section_start || symbol.type == Symbol::file ||
          (symbol.is_local() && symbol.section != no_id && starts_with(symbol.name, ".L"));
      if (symbol_indices_[id] == no_id && !is_nameless) add_symbol(id);
    }
  }

  // Stores the addend in `bytes`, and returns the record, if one is needed.
  std::string encode(const Relocation& relocation, std::string& bytes) const {
    if (relocation.type == coff_symbol_position) {
      store(bytes, relocation.offset, symbol_indices_[relocation.symbol]);
      return {};
    }
    const auto* const kind =
        std::find_if(coff_relocation_kinds.begin(), coff_relocation_kinds.end(),
                     [&](const auto& each) { return each.type == relocation.type; });
    if (kind == coff_relocation_kinds.end()) {
      throw FormatError("COFF has no relocation of type " + std::to_string(relocation.type));
    }
    std::int64_t field = relocation.addend - kind->bias;
    std::uint32_t index = no_id;
    if (relocation.symbol != no_id) {
      const Symbol& symbol = object_.symbols[relocation.symbol];
      index = symbol_indices_[relocation.symbol];
      if (index == no_id && symbol.section != no_id) {
        index = section_symbols_[symbol.section];
        field += static_cast<std::int64_t>(symbol.value);
      }
    }
    slice(bytes, relocation.offset, kind->size);
    bytes.replace(relocation.offset, kind->size, bytes_of(field), 0, kind->size);
    if (index == no_id) return {};
    return bytes_of(coff::RelocationRecord{narrow(relocation.offset), index, kind->coff_type});
  }

  void add_contents(const Section& section, coff::SectionHeader& header) {
    header.flags = flags_of(section);
    // As GNU as does, since GNU ld warns where the copies of a variable differ in size.
    const bool is_padded = section.is_loaded() && !section.is_code() && !is_msvc();
    header.size = narrow(align_up(section.size(), is_padded ? section.alignment : 1));
    if (section.type == Section::zeroed || header.size == 0) return;

    std::string bytes = section.bytes, records;
    for (const Relocation& relocation : section.relocations) records += encode(relocation, bytes);
    bytes.resize(header.size);
    header.offset = narrow(file_.size());
    file_ += bytes;
    if (records.empty()) return;

    const std::size_t count = records.size() / sizeof(coff::RelocationRecord);
    header.relocations_offset = narrow(file_.size());
    header.relocation_count = short_count(count);
    if (count >= coff::most_in_16_bits) {
      header.flags |= coff::scn_many_relocations;
      append(file_, coff::RelocationRecord{narrow(count + 1), 0, 0});
    }
    file_ += records;
  }

  const Object& object_;
  const bool is_big_;
  std::vector<std::uint32_t> symbol_indices_, section_symbols_;  // in the file, by id
  std::unordered_map<std::string, std::uint32_t> name_offsets_;
  std::string own_mark_, file_, symbols_;
  std::string names_ = bytes_of(std::uint32_t{0});  // starts with its own size
};

}  // namespace

std::string write_coff_records(const Object& object) { return Writer(object).write(); }

std::string write_coff_object(const Object& object) {
  Object arranged = object;
  arrange_for_coff(arranged);
  return write_coff_records(arranged);
}

}  // namespace isakit
