#include "formats/coff/codeview.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::uint32_t signature = 4, first_type = 0x1000;
constexpr std::uint32_t of_symbols = 0xf1, of_lines = 0xf2, of_strings = 0xf3, of_files = 0xf4,
                        of_inlined_functions = 0xf6;
constexpr std::string_view symbols_section = ".debug$S", types_section = ".debug$T";

// A record's fields, as far as the last that holds a type:
//
//   2, 4  so many bytes        n  a number of any size
//   t     a type               s  text
//   *     types, to the end    v  an offset, if the first field says "introduces a virtual"
struct Layout {
  std::uint16_t kind;
  std::string_view fields;
};

constexpr std::uint16_t lf_pointer = 0x1002, lf_fieldlist = 0x1203, lf_methodlist = 0x1206;

constexpr std::array type_layouts = {
    Layout{0x000a, ""},       // LF_VTSHAPE
    Layout{0x000e, ""},       // LF_LABEL
    Layout{0x1001, "t"},      // LF_MODIFIER
    Layout{0x1008, "t4t"},    // LF_PROCEDURE
    Layout{0x1009, "ttt4t"},  // LF_MFUNCTION
    Layout{0x1201, "4*"},     // LF_ARGLIST
    Layout{0x1205, "t"},      // LF_BITFIELD
    Layout{0x1503, "tt"},     // LF_ARRAY
    Layout{0x1504, "4ttt"},   // LF_CLASS
    Layout{0x1505, "4ttt"},   // LF_STRUCTURE
    Layout{0x1506, "4t"},     // LF_UNION
    Layout{0x1507, "4tt"},    // LF_ENUM
    Layout{0x151d, "tt"},     // LF_VFTABLE
    Layout{0x1601, "tt"},     // LF_FUNC_ID
    Layout{0x1602, "tt"},     // LF_MFUNC_ID
    Layout{0x1603, "2*"},     // LF_BUILDINFO
    Layout{0x1604, "4*"},     // LF_SUBSTR_LIST
    Layout{0x1605, "t"},      // LF_STRING_ID
    Layout{0x1606, "tt"},     // LF_UDT_SRC_LINE
};

// These have no length, so all their fields are given.
constexpr std::array member_layouts = {
    Layout{0x1400, "2tn"},    // LF_BCLASS
    Layout{0x1401, "2ttnn"},  // LF_VBCLASS
    Layout{0x1402, "2ttnn"},  // LF_IVBCLASS
    Layout{0x1404, "2t"},     // LF_INDEX
    Layout{0x1409, "2t"},     // LF_VFUNCTAB
    Layout{0x1502, "2ns"},    // LF_ENUMERATE
    Layout{0x150d, "2tns"},   // LF_MEMBER
    Layout{0x150e, "2ts"},    // LF_STMEMBER
    Layout{0x150f, "2ts"},    // LF_METHOD
    Layout{0x1510, "2ts"},    // LF_NESTTYPE
    Layout{0x1511, "2tvs"},   // LF_ONEMETHOD
};

constexpr std::uint16_t s_objname = 0x1101, s_compile3 = 0x113c, s_buildinfo = 0x114c,
                        s_inlinesite = 0x114d;

constexpr std::array symbol_layouts = {
    Layout{0x0006, ""},         // S_END
    Layout{0x1012, ""},         // S_FRAMEPROC
    Layout{0x1019, ""},         // S_ANNOTATION
    Layout{0x1102, ""},         // S_THUNK32
    Layout{0x1103, ""},         // S_BLOCK32
    Layout{0x1105, ""},         // S_LABEL32
    Layout{0x1107, "t"},        // S_CONSTANT
    Layout{0x1108, "t"},        // S_UDT
    Layout{0x110c, "t"},        // S_LDATA32
    Layout{0x110d, "t"},        // S_GDATA32
    Layout{0x1111, "4t"},       // S_REGREL32
    Layout{0x1112, "t"},        // S_LTHREAD32
    Layout{0x1113, "t"},        // S_GTHREAD32
    Layout{0x1124, ""},         // S_UNAMESPACE
    Layout{0x113e, "t"},        // S_LOCAL
    Layout{0x1141, ""},         // S_DEFRANGE_REGISTER
    Layout{0x1142, ""},         // S_DEFRANGE_FRAMEPOINTER_REL
    Layout{0x1143, ""},         // S_DEFRANGE_SUBFIELD_REGISTER
    Layout{0x1144, ""},         // S_DEFRANGE_FRAMEPOINTER_REL_FULL_SCOPE
    Layout{0x1145, ""},         // S_DEFRANGE_REGISTER_REL
    Layout{0x1146, "444444t"},  // S_LPROC32_ID
    Layout{0x1147, "444444t"},  // S_GPROC32_ID
    Layout{0x114e, ""},         // S_INLINESITE_END
    Layout{0x114f, ""},         // S_PROC_ID_END
    Layout{0x1159, ""},         // S_ARMSWITCHTABLE
    Layout{0x115e, "44t"},      // S_HEAPALLOCSITE
    Layout{0x1168, "4*"},       // S_INLINEES
    Layout{s_objname, ""},     Layout{s_compile3, ""},
    Layout{s_buildinfo, "t"},  Layout{s_inlinesite, "44t"},
};

[[noreturn]] void refuse(std::string_view what, std::uint32_t kind) {
  throw FormatError("its CodeView debug information has " + std::string(what) +
                    " of a kind that isacc does not know (" + std::to_string(kind) + ")");
}

[[noreturn]] void damaged() { throw FormatError("its CodeView debug information is damaged"); }

template <class Table>
std::string_view fields_of(const Table& table, std::uint16_t kind) {
  for (const Layout& layout : table) {
    if (layout.kind == kind) return layout.fields;
  }
  refuse("a record", kind);
}

std::size_t size_of_number(std::uint16_t first) {
  constexpr std::array<std::pair<int, std::size_t>, 9> sizes = {
      {{0, 1}, {1, 2}, {2, 2}, {3, 4}, {4, 4}, {9, 8}, {10, 8}, {23, 16}, {24, 16}}};
  if (first < 0x8000) return 2;
  for (const auto& [kind, size] : sizes) {
    if (first == 0x8000 + kind) return 2 + size;
  }
  refuse("a number", first);
}

// The steps of an inlined call's lines are numbers of one, two or four bytes, high byte first.
std::uint32_t take_step(std::string_view& steps) {
  const auto first = load<std::uint8_t>(steps, 0);
  const std::size_t size = first < 0x80 ? 1 : first < 0xc0 ? 2 : 4;
  std::uint32_t value = first & (size == 1 ? 0x7f : 0x3f);
  for (const char byte : slice(steps, 1, size - 1))
    value = value << 8 | static_cast<std::uint8_t>(byte);
  steps.remove_prefix(size);
  return value;
}

void add_step(std::string& steps, std::uint32_t value) {
  const int size = value < 0x80 ? 1 : value < 0x4000 ? 2 : 4;
  value |= size == 1 ? 0 : size == 2 ? 0x8000 : 0xc0000000;
  for (int at = size; at-- > 0;) steps += static_cast<char>(value >> 8 * at);
}

void add_subsection(std::string& bytes, std::uint32_t kind, std::string_view contents) {
  bytes += bytes_of(kind, static_cast<std::uint32_t>(contents.size()));
  bytes += contents;
  bytes.resize(align_up(bytes.size(), 4));
}

// `visit` gets each one's kind, its contents and their offset.
template <class Visit>
void for_each_subsection(std::string_view bytes, Visit visit) {
  for (std::uint64_t at = 0; at < bytes.size();) {
    const std::string_view contents = slice(bytes, at + 8, load<std::uint32_t>(bytes, at + 4));
    visit(load<std::uint32_t>(bytes, at), contents, at + 8);
    at = align_up(at + 8 + contents.size(), 4);
  }
}

// A record starts with its size and its kind.
std::string_view record_at(std::string_view records, std::size_t at) {
  const auto size = load<std::uint16_t>(records, at);
  if (size < 2) damaged();
  return slice(records, at, size + 2U);
}

// Entries laid end to end, each once.
struct Table {
  std::string bytes;
  std::unordered_map<std::string, std::uint32_t> numbers;

  std::uint32_t add(const std::string& entry, std::size_t number_if_new) {
    const auto [known, is_new] = numbers.try_emplace(entry, number_if_new);
    if (is_new) bytes += entry;
    return known->second;
  }
};

class Unifier {
 public:
  void add(Object& object) {
    new_types_.clear();
    new_files_.clear();
    std::string_view strings, files;
    for (Section& section : object.sections) {
      if (section.name == types_section) {
        add_types(section.bytes);
        section.bytes.clear();
        if (types_home_ == nullptr) types_home_ = &section;
      } else if (section.name == symbols_section) {
        for_each_subsection(section.bytes, [&](auto kind, std::string_view contents, auto) {
          if (kind == of_strings) strings = contents;
          if (kind == of_files) files = contents;
        });
      } else if (is_codeview(section)) {
        throw FormatError("its debug information has the section " + quoted(section.name) +
                          ", which isacc does not know");
      }
    }
    add_files(files, strings);
    const bool is_first = files_home_ == nullptr;
    for (Section& section : object.sections) {
      if (section.name != symbols_section) continue;
      renumber_section(section, is_first);
      if (files_home_ == nullptr && section.owner == no_id) files_home_ = &section;
    }
  }

  void finish() {
    if (types_home_ != nullptr) types_home_->bytes = types_.bytes;
    if (files_.bytes.empty()) return;
    if (files_home_ == nullptr) damaged();
    std::string inlined = bytes_of(std::uint32_t{0});
    for (const auto& [function, place] : inlined_) inlined += bytes_of(function) + place;
    if (!inlined_.empty()) add_subsection(files_home_->bytes, of_inlined_functions, inlined);
    add_subsection(files_home_->bytes, of_files, files_.bytes);
    add_subsection(files_home_->bytes, of_strings, strings_.bytes);
  }

 private:
  std::uint32_t new_type(std::uint32_t type) const {
    if (type < first_type) return type;
    if (type - first_type >= new_types_.size()) damaged();
    return new_types_[type - first_type];
  }

  std::uint32_t new_file(std::uint32_t file) const {
    const auto found = new_files_.find(file);
    if (found == new_files_.end()) damaged();
    return found->second;
  }

  // Returns where the fields end.
  std::size_t renumber(std::string& record, std::size_t start, std::string_view fields) const {
    std::size_t at = start;
    const auto take_type = [&] {
      store(record, at, new_type(load<std::uint32_t>(record, at)));
      at += 4;
    };
    for (const char field : fields) {
      if (field == '2' || field == '4') at += static_cast<std::size_t>(field - '0');
      if (field == 't') take_type();
      while (field == '*' && at + 4 <= record.size()) take_type();
      if (field == 'n') at += size_of_number(load<std::uint16_t>(record, at));
      if (field == 's') at += load_text(record, at).size() + 1;
      if (field == 'v' && (load<std::uint16_t>(record, start) >> 2 & 5) == 4) at += 4;
    }
    return at;
  }

  void renumber_type(std::string& record) const {
    const auto kind = load<std::uint16_t>(record, 2);
    if (kind == lf_pointer) {
      const bool is_to_member = (load<std::uint32_t>(record, 8) >> 5 & 6) == 2;
      renumber(record, 4, is_to_member ? "t4t" : "t");
    } else if (kind == lf_methodlist) {
      for (std::size_t at = 4; at < record.size();) at = renumber(record, at, "4tv");
    } else if (kind == lf_fieldlist) {
      for (std::size_t at = 4; at < record.size(); at = align_up(at, 4))
        at = renumber(record, at + 2, fields_of(member_layouts, load<std::uint16_t>(record, at)));
    } else {
      renumber(record, 4, fields_of(type_layouts, kind));
    }
  }

  void add_types(std::string_view records) {
    for (std::size_t at = 0; at < records.size();) {
      std::string record(record_at(records, at));
      at += record.size();
      renumber_type(record);
      new_types_.push_back(types_.add(record, first_type + types_.numbers.size()));
    }
  }

  // A file has the offset of its name, and the size, the kind and the bytes of a checksum.
  void add_files(std::string_view files, std::string_view strings) {
    for (std::uint32_t at = 0; at < files.size();) {
      std::string entry(slice(files, at, 6U + load<std::uint8_t>(files, at + 4)));
      entry.resize(align_up(entry.size(), 4));
      const std::string name(load_text(strings, load<std::uint32_t>(entry, 0)));
      store(entry, 0, strings_.add(name + '\0', strings_.bytes.size()));
      new_files_[at] = files_.add(entry, files_.bytes.size());
      at += static_cast<std::uint32_t>(entry.size());
    }
  }

  // A file's new number can need more bytes than its old one.
  void renumber_steps(std::string& record) const {
    constexpr std::size_t start = 16;
    constexpr std::uint32_t change_file = 5, with_two_operands = 12, last_known = 13;
    std::string written = record.substr(0, start);
    for (std::string_view steps = std::string_view(record).substr(start); !steps.empty();) {
      const std::uint32_t step = take_step(steps);
      if (step == 0) break;
      if (step > last_known) refuse("a step", step);
      add_step(written, step);
      const std::uint32_t operand = take_step(steps);
      add_step(written, step == change_file ? new_file(operand) : operand);
      if (step == with_two_operands) add_step(written, take_step(steps));
    }
    written.resize(align_up(written.size(), 4));
    if (written.size() - 2 > 0xffff) damaged();
    store(written, 0, static_cast<std::uint16_t>(written.size() - 2));
    record = std::move(written);
  }

  void renumber_lines(std::string& lines) const {
    constexpr std::uint32_t header_size = 12;
    for (std::uint64_t at = header_size; at < lines.size();) {
      store(lines, at, new_file(load<std::uint32_t>(lines, at)));
      at += std::max(load<std::uint32_t>(lines, at + 8), header_size);
    }
  }

  void add_inlined_functions(std::string_view entries) {
    if (const auto form = load<std::uint32_t>(entries, 0); form != 0) refuse("a list", form);
    for (std::size_t at = 4; at < entries.size(); at += 12) {
      const auto [function, file, line] = load<std::array<std::uint32_t, 3>>(entries, at);
      inlined_.emplace(new_type(function), bytes_of(new_file(file), line));
    }
  }

  // Only the first object says what made it.
  void renumber_section(Section& section, bool is_first) {
    std::string bytes;
    std::map<std::uint64_t, std::uint64_t> moves = {{0, 0}};  // where each piece starts now
    for_each_subsection(section.bytes, [&](auto kind, std::string_view contents, auto offset) {
      std::string written;
      if (kind == of_lines) {
        moves[offset] = bytes.size() + 8;
        renumber_lines(written = contents);
      } else if (kind == of_inlined_functions) {
        add_inlined_functions(contents);
      } else if (kind != of_symbols && kind != of_strings && kind != of_files) {
        refuse("a subsection", kind);
      }
      for (std::size_t at = 0; kind == of_symbols && at < contents.size();) {
        std::string record(record_at(contents, at));
        moves[offset + at] = bytes.size() + 8 + written.size();
        at += record.size();
        const auto what = load<std::uint16_t>(record, 2);
        renumber(record, 4, fields_of(symbol_layouts, what));
        if (what == s_inlinesite) renumber_steps(record);
        if (is_first || (what != s_objname && what != s_compile3 && what != s_buildinfo))
          written += record;
      }
      if (!written.empty()) add_subsection(bytes, kind, written);
    });
    for (Relocation& relocation : section.relocations) {
      const auto& [was, is] = *std::prev(moves.upper_bound(relocation.offset));
      relocation.offset += is - was;
    }
    section.bytes = std::move(bytes);
  }

  Table types_, files_, strings_ = {std::string(1, '\0'), {}};
  std::map<std::uint32_t, std::string> inlined_;  // the file and the line of each
  Section *types_home_ = nullptr, *files_home_ = nullptr;
  std::vector<std::uint32_t> new_types_;  // of the object in hand
  std::unordered_map<std::uint32_t, std::uint32_t> new_files_;
};

}  // namespace

bool is_codeview(const Section& section) { return starts_with(section.name, ".debug$"); }

void remove_codeview_signature(Section& section) {
  const auto version = load<std::uint32_t>(section.bytes, 0);
  if (version != signature) refuse("a version", version);
  section.bytes.erase(0, sizeof signature);
  for (Relocation& relocation : section.relocations) {
    if (relocation.offset < sizeof signature) damaged();
    relocation.offset -= sizeof signature;
  }
}

void add_codeview_signature(Section& section) {
  section.bytes.insert(0, bytes_of(signature));
  for (Relocation& relocation : section.relocations) relocation.offset += sizeof signature;
}

void unify_codeview(const std::vector<Object*>& objects) {
  Unifier unifier;
  for (Object* object : objects) unifier.add(*object);
  unifier.finish();
}

}  // namespace isakit
