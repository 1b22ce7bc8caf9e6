// What the rewriter reads in an ELF object, and a COFF object only implies.
#include <algorithm>
#include <map>
#include <utility>

#include "formats/bytes.hpp"
#include "formats/coff/object.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// By section, in order of address.
using SymbolLists = std::vector<std::vector<SymbolId>>;

SymbolLists list_symbols(const Object& object) {
  SymbolLists lists(object.sections.size());
  for (SymbolId id = 0; id < object.symbols.size(); ++id) {
    const Symbol& symbol = object.symbols[id];
    if (symbol.section != no_id && symbol.type != Symbol::section_start) {
      lists[symbol.section].push_back(id);
    }
  }
  for (std::vector<SymbolId>& list : lists) {
    std::sort(list.begin(), list.end(), [&](SymbolId a, SymbolId b) {
      return std::pair(object.symbols[a].value, a) < std::pair(object.symbols[b].value, b);
    });
  }
  return lists;
}

// A symbol reaches to the next one.
void add_sizes(Object& object, const SymbolLists& lists) {
  for (SectionId id = 0; id < lists.size(); ++id) {
    std::uint64_t start = object.sections[id].size(), end = start;
    for (auto each = lists[id].rbegin(); each != lists[id].rend(); ++each) {
      Symbol& symbol = object.symbols[*each];
      if (symbol.value < start) end = std::exchange(start, symbol.value);
      if (starts_with(symbol.name, ".L")) continue;
      symbol.size = end - start;
      if (!object.sections[id].is_code()) symbol.type = Symbol::variable;
    }
  }
}

// With -fdata-sections GCC stores zeroed variables in the file, which would be once per variant.
void unstore_zeros(Object& object, const SymbolLists& lists) {
  for (SectionId id = 0; id < lists.size(); ++id) {
    Section& section = object.sections[id];
    if (lists[id].empty() || !section.group.empty() || !section.relocations.empty()) continue;
    const std::string& name = object.symbols[lists[id].front()].name;
    if (section.name != ".data$" + name ||
        section.bytes.find_first_not_of('\0') != std::string::npos) {
      continue;
    }
    section.name = ".bss$" + name;
    section.type = Section::zeroed;
    section.zeros += std::exchange(section.bytes, {}).size();
  }
}

// GNU as replaces a global's name by its section's. A pointer to one global in one variant and to
// another in the next would then pass for a pointer to the same file-local thing.
void name_pointers(Object& object, const SymbolLists& lists) {
  const auto name_pointer = [&](Relocation& pointer) {
    const Symbol& base = object.symbols[pointer.symbol];
    if (base.type != Symbol::section_start || base.section == no_id) return;
    const Section& target = object.sections[base.section];
    for (const SymbolId id : lists[base.section]) {
      const Symbol& symbol = object.symbols[id];
      const auto value = static_cast<std::int64_t>(symbol.value);
      const bool is_meant =
          target.is_code() ? value == pointer.addend : symbol.size == target.size();
      if (symbol.binding != Symbol::global || !is_meant) continue;
      pointer.symbol = id;
      pointer.addend -= value;
      return;
    }
  };
  for (Section& section : object.sections) {
    if (!section.is_loaded() || section.is_code()) continue;
    for (Relocation& relocation : section.relocations) {
      if (relocation.type == coff_pointer) name_pointer(relocation);
    }
  }
}

// .pdata has a row for each function: its start, its end, and its unwind steps in .xdata.
class UnwindAttacher {
 public:
  explicit UnwindAttacher(Object& object) : object_(object) {}

  void attach_all() {
    const auto count = static_cast<SectionId>(object_.sections.size());
    for (SectionId id = 0; id < count; ++id) {
      if (starts_with(object_.sections[id].name, ".pdata")) split_table(id);
    }
    for (const auto& [steps, code] : users_) {
      if (code != no_id) attach(steps, code);
    }
  }

 private:
  static constexpr std::size_t fields = 3, row_size = 12;

  SectionId target_of(const Relocation& relocation) const {
    return object_.symbols[relocation.symbol].section;
  }

  void attach(SectionId id, SectionId code) {
    object_.sections[id].owner = code;
    object_.sections[id].group = object_.sections[code].group;
  }

  // Code sections that the user has named share one table.
  void split_table(SectionId id) {
    const Section table = object_.sections[id];
    const std::size_t rows = table.relocations.size() / fields;
    if (table.size() != rows * row_size || table.relocations.size() != rows * fields) damaged();
    Section blank = table;
    blank.bytes.clear();
    blank.relocations.clear();
    object_.sections[id] = blank;

    std::map<SectionId, SectionId> parts;  // by the code that they describe
    for (std::size_t row = 0; row < rows; ++row) {
      const SectionId code = target_of(table.relocations[fields * row]);
      const SectionId steps = target_of(table.relocations[fields * row + 2]);
      if (code == no_id || !object_.sections[code].is_code()) damaged();
      if (parts.count(code) == 0) {
        const SectionId added = parts.empty() ? id : object_.add(blank);
        attach(parts[code] = added, code);
      }
      Section& part = object_.sections[parts[code]];
      for (std::size_t field = 0; field < fields; ++field) {
        Relocation relocation = table.relocations[fields * row + field];
        relocation.offset = part.bytes.size();
        part.relocations.push_back(relocation);
        append(part.bytes, std::uint32_t{0});
      }
      if (steps != no_id && starts_with(object_.sections[steps].name, ".xdata") &&
          !object_.sections[steps].is_code()) {
        SectionId& user = users_.try_emplace(steps, code).first->second;
        if (user != code) user = no_id;
      }
    }
  }

  [[noreturn]] static void damaged() { throw FormatError("its unwind table is damaged"); }

  Object& object_;
  std::map<SectionId, SectionId> users_;  // of each .xdata; no_id where it has several
};

}  // namespace

void normalise_coff(Object& object) {
  const SymbolLists lists = list_symbols(object);
  add_sizes(object, lists);
  unstore_zeros(object, lists);
  name_pointers(object, lists);
  UnwindAttacher(object).attach_all();
}

std::vector<std::string> exported_names(const Object& object) {
  std::vector<std::string> names;
  for (const Section& section : object.sections) {
    if (section.name != directives_section_name) continue;
    constexpr std::string_view option = " -export:";
    const std::string_view text = section.bytes;
    for (std::size_t at = text.find(option); at != text.npos; at = text.find(option, at + 1)) {
      std::string_view name = text.substr(at + option.size());
      const bool is_quoted = starts_with(name, "\"");
      name.remove_prefix(is_quoted ? 1 : 0);
      names.emplace_back(name.substr(0, name.find_first_of(is_quoted ? "\"" : ", ")));
    }
  }
  return names;
}

}  // namespace isakit
