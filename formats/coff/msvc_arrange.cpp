// From the model to what link.exe and lld-link read. They keep the first COMDAT of each leading
// symbol, whatever its section is called, with the sections that are associated with it. That is a
// group. With /OPT:REF they drop only COMDATs, so whatever may be dropped is one.
#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "formats/bytes.hpp"
#include "formats/coff/codeview.hpp"
#include "formats/coff/directives.hpp"
#include "formats/coff/msvc.hpp"
#include "formats/section_kinds.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

bool has_record(const Symbol& symbol) {
  return !symbol.name.empty() && symbol.type != Symbol::file &&
         !(symbol.is_local() && starts_with(symbol.name, ".L"));
}

// CMake's WINDOWS_EXPORT_ALL_SYMBOLS leaves out the names that have a dot.
void mark_hidden_names(Object& object) {
  for (Symbol& symbol : object.symbols) {
    if (symbol.is_local() || symbol.visibility() != Symbol::hidden || contains(symbol.name, "."))
      continue;
    if (symbol.section != no_id && object.sections[symbol.section].group == symbol.name) {
      for (Section& section : object.sections) {
        if (section.group == symbol.name) section.group.insert(0, ".");
      }
    }
    symbol.name.insert(0, ".");
  }
}

struct Group {
  std::vector<SectionId> sections;
  std::vector<SymbolId> globals;
};

SymbolId leader_of(Object& object, const std::string& name, const Group& group) {
  const auto rank = [&](SymbolId id) {
    const Symbol& symbol = object.symbols[id];
    return std::tuple(symbol.name != name, symbol.binding == Symbol::weak,
                      std::string_view(symbol.name));
  };
  if (group.globals.empty()) {
    return object.add(Symbol{".isakit." + name, 0, 0, Symbol::global, Symbol::untyped, 0,
                             group.sections.front()});
  }
  return *std::min_element(group.globals.begin(), group.globals.end(),
                           [&](SymbolId a, SymbolId b) { return rank(a) < rank(b); });
}

// Two objects must not give a weak external different defaults, and no library is searched for one.
// An alternate name has neither fault.
void make_alternate(Object& object, SymbolId weak, SymbolId leader) {
  Symbol fallback = object.symbols[weak];
  if (fallback.section == object.symbols[leader].section &&
      fallback.value == object.symbols[leader].value) {
    fallback.name = object.symbols[leader].name;
  } else {
    fallback.name += ".default";
    fallback.binding = Symbol::global;
    object.add(fallback);
  }
  Symbol& symbol = object.symbols[weak];
  symbol = {symbol.name, 0, 0, Symbol::global, symbol.type, symbol.other};
  add_directive(object, "ALTERNATENAME", symbol.name + "=" + fallback.name);
}

void associate(Section& section, SectionId parent) {
  section.owner = parent;
  section.group.clear();
  set_selection(section, coff::select_associative);
}

void arrange_group(Object& object, const std::string& name, const Group& group) {
  const SymbolId leader = leader_of(object, name, group);
  object.symbols[leader].binding = Symbol::global;
  const SectionId first = object.symbols[leader].section;
  bool has_own_list = false;
  for (const SectionId id : group.sections) {
    Section& section = object.sections[id];
    has_own_list |= is_initialiser_list(section) && section.owner == no_id;
    if (id != first) associate(section, first);
  }
  Section& section = object.sections[first];
  section.group = object.symbols[leader].name;
  section.owner = no_id;
  // A vftable asks for the largest copy, and all copies must ask for the same.
  if (selection_of(section) <= coff::select_unique ||
      selection_of(section) == coff::select_associative)
    set_selection(section, coff::select_any);
  if (has_own_list) add_directive(object, "INCLUDE", object.symbols[leader].name);
  for (const SymbolId id : group.globals) {
    if (object.symbols[id].binding == Symbol::weak) make_alternate(object, id, leader);
  }
}

// Returns which sections are in one.
std::vector<bool> arrange_groups(Object& object) {
  std::map<std::string, Group> groups;
  std::vector<bool> is_grouped(object.sections.size());
  for (SectionId id = 0; id < object.sections.size(); ++id) {
    const Section& section = object.sections[id];
    const std::string& name =
        section.owner == no_id ? section.group : object.sections[section.owner].group;
    is_grouped[id] = !name.empty();
    if (is_grouped[id]) groups[name].sections.push_back(id);
  }
  for (SymbolId id = 0; id < object.symbols.size(); ++id) {
    const Symbol& symbol = object.symbols[id];
    if (symbol.is_local() || symbol.section == no_id) continue;
    const auto group = groups.find(object.sections[symbol.section].group);
    if (group != groups.end()) group->second.globals.push_back(id);
  }
  for (const auto& [name, group] : groups) arrange_group(object, name, group);
  is_grouped.resize(object.sections.size());
  return is_grouped;
}

void arrange_other_sections(Object& object, const std::vector<bool>& is_grouped) {
  std::vector<const Symbol*> leaders(object.sections.size());
  for (const Symbol& symbol : object.symbols) {
    if (symbol.section == no_id || !has_record(symbol) || symbol.binding == Symbol::weak) continue;
    const Symbol*& leader = leaders[symbol.section];
    if (leader == nullptr || (leader->is_local() && !symbol.is_local())) leader = &symbol;
  }
  for (SectionId id = 0; id < object.sections.size(); ++id) {
    Section& section = object.sections[id];
    if (is_grouped[id] || section.owner != no_id) continue;
    // A start-up list that was associated with something no longer is.
    const bool may_go = section.is_code() || (selection_of(section) != 0 &&
                                              selection_of(section) != coff::select_associative);
    const bool is_comdat = may_go && leaders[id] != nullptr;
    section.group = is_comdat ? leaders[id]->name : "";
    set_selection(section, is_comdat ? coff::select_unique : 0);
  }
  for (SectionId id = 0; id < object.sections.size(); ++id) {
    Section& section = object.sections[id];
    if (is_grouped[id] || section.owner == no_id) continue;
    associate(section, section.owner);
    if (selection_of(object.sections[section.owner]) == 0) set_selection(section, 0);
  }
}

// Stubs and gates have replaced what the compiler listed, so the targets that the object defines
// are found anew.
void mark_call_targets(Object& object) {
  std::set<std::pair<SectionId, std::uint64_t>> places;
  for (const Section& from : object.sections) {
    if (!from.is_loaded() || (from.owner != no_id && ends_with(from.name, "data"))) continue;
    for (const Relocation& relocation : from.relocations) {
      if (relocation.symbol == no_id) continue;
      const bool is_relative = from.is_code() && relocation.type != coff_pointer;
      // The byte before the displacement of a `lea` says "relative to RIP"; a branch's does not.
      if (is_relative &&
          (relocation.offset == 0 || (from.bytes[relocation.offset - 1] & 0xc7) != 5))
        continue;
      Symbol& symbol = object.symbols[relocation.symbol];
      if (symbol.section != no_id) {
        places.emplace(symbol.section, symbol.value + relocation.addend + (is_relative ? 4 : 0));
      } else if (symbol.type == Symbol::function) {
        symbol.other |= guard_call_target;
      }
    }
  }
  for (Symbol& symbol : object.symbols) {
    if (symbol.section == no_id) continue;
    symbol.other &= static_cast<std::uint8_t>(~guard_call_target);
    if (symbol.type == Symbol::function && places.count({symbol.section, symbol.value}) != 0)
      symbol.other |= guard_call_target;
  }
}

// In an object with no such tables, linkers take every function that is referred to for a target.
void add_features(Object& object) {
  constexpr std::uint32_t has_call_tables = 0x800, has_continuation_table = 0x4000;
  const auto property = object.properties.find(coff_features_property);
  if (property == object.properties.end()) return;
  const auto features = load<std::uint32_t>(property->second, 0);
  object.add(Symbol{std::string(coff::features_symbol), features, 0, Symbol::local, Symbol::untyped,
                    0, no_id, Symbol::absolute});
  if ((features & (has_call_tables | has_continuation_table)) == 0) return;
  if ((features & has_call_tables) != 0) mark_call_targets(object);
  for (const GuardTable& table : guard_tables) {
    Section section;
    section.name = table.section;
    section.alignment = 4;
    for (SymbolId id = 0; id < object.symbols.size(); ++id) {
      if ((object.symbols[id].other & table.mark) == 0 || !has_record(object.symbols[id])) continue;
      section.relocations.push_back({section.bytes.size(), coff_symbol_position, id, 0});
      append(section.bytes, std::uint32_t{0});
    }
    if (section.size() != 0) object.add(std::move(section));
  }
}

// link.exe wants a parent before the sections that are associated with it. Clang moves those to the
// end too, so start-up lists keep the order of an ordinary object.
void put_parents_first(Object& object) {
  std::vector<SectionId> order(object.sections.size()), ids(order.size(), no_id);
  std::iota(order.begin(), order.end(), 0);
  const auto place_of = [&](SectionId id) {
    const Section& section = object.sections[id];
    if (section.name == directives_section_name && section.size() == 0) return 2;
    return selection_of(section) == coff::select_associative ? 1 : 0;
  };
  std::sort(order.begin(), order.end(), [&](SectionId a, SectionId b) {
    return std::pair(place_of(a), a) < std::pair(place_of(b), b);
  });
  while (!order.empty() && place_of(order.back()) == 2) order.pop_back();
  std::vector<Section> sections;
  for (const SectionId id : order) {
    ids[id] = static_cast<SectionId>(sections.size());
    sections.push_back(std::move(object.sections[id]));
  }
  for (Section& section : sections) {
    if (section.owner != no_id) section.owner = ids[section.owner];
  }
  for (Symbol& symbol : object.symbols) {
    if (symbol.section != no_id) symbol.section = ids[symbol.section];
  }
  object.sections = std::move(sections);
}

}  // namespace

void arrange_for_msvc(Object& object) {
  mark_hidden_names(object);
  arrange_other_sections(object, arrange_groups(object));
  for (Section& section : object.sections) {
    section.name = name_in_file(section.name);
    if (is_codeview(section)) add_codeview_signature(section);
  }
  add_features(object);
  join_directives_once(object);
  put_parents_first(object);
}

}  // namespace isakit
