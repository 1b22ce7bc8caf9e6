// A project with its own dispatch may call a function that is under #if __AVX2__ wherever the CPU
// has AVX2, also where a cap selects a variant that lacks it. Such a call goes to a copy that is
// built with the source's own flags. The copy is a set of its own, and uses the variants' globals
// by name.
#include <algorithm>

#include "dispatch/rewrite/names.hpp"
#include "dispatch/rewrite/reachability.hpp"
#include "formats/section_kinds.hpp"

namespace isakit {
namespace {

NameSet defined_names(const Object& object) {
  NameSet names;
  for (const Symbol& symbol : object.symbols) {
    if (!symbol.is_local() && symbol.is_defined()) names.insert(symbol.name);
  }
  return names;
}

std::vector<SectionId> sections_of(const Object& object, const NameSet& names) {
  std::vector<SectionId> sections;
  for (const Symbol& symbol : object.symbols) {
    if (!symbol.is_local() && names.count(symbol.name) != 0) sections.push_back(symbol.section);
  }
  return sections;
}

Object cut_down(const Object& object, const NameSet& names, const NameSet& elsewhere) {
  const std::vector<bool> is_reached = reached_from(object, sections_of(object, names), elsewhere);
  Object part{object.container, object.arch, {}, {}, object.properties, object.has_landing_pads};
  std::vector<SectionId> ids(is_reached.size(), no_id);
  for (SectionId id = 0; id < ids.size(); ++id) {
    if (is_reached[id]) ids[id] = part.add(object.sections[id]);
  }
  std::vector<SymbolId> symbols(object.symbols.size(), no_id);
  const auto keep = [&](SymbolId id) {
    if (symbols[id] != no_id) return symbols[id];
    Symbol symbol = object.symbols[id];
    const bool is_stand_in = !symbol.is_local() && names.count(symbol.name) != 0;
    if (!is_stand_in && !symbol.is_local() && elsewhere.count(symbol.name) != 0) {
      symbol = {symbol.name,
                0,
                0,
                Symbol::global,
                symbol.type == Symbol::thread_variable ? symbol.type : Symbol::untyped,
                symbol.other};
    }
    if (is_stand_in) symbol.name = stand_in_name(symbol.name);
    if (symbol.section != no_id) symbol.section = ids[symbol.section];
    return symbols[id] = part.add(std::move(symbol));
  };
  for (SymbolId id = 0; id < symbols.size(); ++id) {
    if (object.symbols[id].section != no_id && is_reached[object.symbols[id].section]) keep(id);
  }
  for (Section& section : part.sections) {
    if (section.owner != no_id) section.owner = ids[section.owner];
    for (Relocation& relocation : section.relocations) {
      if (relocation.symbol != no_id) relocation.symbol = keep(relocation.symbol);
    }
  }
  return part;
}

// A copy of those functions has file-local variables of its own, and runs no initialiser.
bool would_split_state(const Object& flagged, const NameSet& lacking) {
  NameSet others, by_name;
  for (const Symbol& symbol : flagged.symbols) {
    if (symbol.is_local() || symbol.section == no_id) continue;
    if (is_only_definition(flagged, symbol) || symbol.type != Symbol::function)
      by_name.insert(symbol.name);
    if (by_name.count(symbol.name) != 0 && lacking.count(symbol.name) == 0)
      others.insert(symbol.name);
  }
  const auto share_a_variable = [&](const std::vector<SectionId>& roots, const NameSet& elsewhere) {
    const std::vector<bool> ours = reached_from(flagged, sections_of(flagged, lacking), elsewhere),
                            theirs = reached_from(flagged, roots, elsewhere);
    for (SectionId id = 0; id < ours.size(); ++id) {
      if (ours[id] && theirs[id] && is_writable(flagged.sections[id])) return true;
    }
    return false;
  };
  return share_a_variable(sections_of(flagged, others), by_name) ||
         share_a_variable(initialiser_lists(flagged), {});
}

}  // namespace

NameSet find_stand_ins(const Object& flagged, const std::vector<const Object*>& variants) {
  NameSet names;
  for (const Object* variant : variants) {
    const NameSet defined = defined_names(*variant);
    NameSet lacking;
    for (const Symbol& symbol : flagged.symbols) {
      if (is_only_definition(flagged, symbol) && symbol.type == Symbol::function &&
          defined.count(symbol.name) == 0)
        lacking.insert(symbol.name);
    }
    if (!lacking.empty() && would_split_state(flagged, lacking)) return {};
    names.merge(lacking);
  }
  return names;
}

void add_stand_ins(Object& whole, const Object& flagged, const NameSet& names,
                   const ManifestSet& own_set) {
  NameSet elsewhere = defined_names(whole);
  for (const Symbol& symbol : flagged.symbols) {
    // Its own copy of an inline function is quicker to reach, and the whole's may lack this level.
    if (symbol.type == Symbol::function && !is_only_definition(flagged, symbol))
      elsewhere.erase(symbol.name);
  }
  const Object part = cut_down(flagged, names, elsewhere);
  SourceFacts facts;
  for (const Symbol& symbol : part.symbols) {
    if (!symbol.is_local() && symbol.is_defined() && !is_only_definition(part, symbol))
      facts.dependent.insert(symbol.name);
  }
  add_loader_part(whole, rewrite(own_set, {part}, facts), {});
  for (Symbol& symbol : whole.symbols) {
    const std::size_t dot = symbol.name.rfind('.');
    if (dot == std::string::npos ||
        names.count(std::string_view(symbol.name).substr(0, dot)) == 0 ||
        symbol.name != stand_in_name(symbol.name.substr(0, dot)))
      continue;
    symbol.binding = Symbol::local;
    symbol.other = 0;
  }
}

}  // namespace isakit
