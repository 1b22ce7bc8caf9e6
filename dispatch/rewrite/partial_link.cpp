// Link-time optimisation of a set ends in a partial link, whose object differs from a compiler's in
// two ways. Statics that several partitions use have become globals, under names whose numbers
// shift with the ISA. And every inline function is still there, though all its calls were inlined.
#include <algorithm>

#include "dispatch/rewrite/reachability.hpp"
#include "dispatch/rewrite/rewrite.hpp"
#include "formats/section_kinds.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// As locals they are paired by what points at them, and never by name.
void make_statics_local(Object& object, const NameSet& offered) {
  for (Symbol& symbol : object.symbols) {
    if (symbol.section == no_id || symbol.visibility() != Symbol::hidden ||
        !contains(symbol.name, ".") || offered.count(symbol.name) != 0 ||
        object.sections[symbol.section].group == symbol.name) {
      continue;
    }
    symbol.binding = Symbol::local;
    symbol.other &= static_cast<std::uint8_t>(~Symbol::visibility_mask);
  }
}

std::vector<bool> find_needed(const Object& object, const NameSet& offered) {
  std::vector<SectionId> roots;
  for (SectionId id = 0; id < object.sections.size(); ++id) {
    const Section& section = object.sections[id];
    if (section.is_loaded() && section.owner == no_id &&
        (section.group.empty() || is_initialiser_list(section) || is_user_named(section))) {
      roots.push_back(id);
    }
  }
  for (const Symbol& symbol : object.symbols) {
    if (!symbol.is_local() && offered.count(symbol.name) != 0) roots.push_back(symbol.section);
  }
  return reached_from(object, std::move(roots), {});
}

// They stay as empty sections, which the rewriter leaves out.
void drop_unused_groups(Object& object, const NameSet& offered) {
  const std::vector<bool> is_needed = find_needed(object, offered);
  std::vector<bool> is_dropped(is_needed.size());
  for (SectionId id = 0; id < is_needed.size(); ++id) {
    const Section& section = object.sections[id];
    const SectionId subject = section.owner == no_id ? id : section.owner;
    is_dropped[id] = object.sections[subject].is_loaded() && !is_needed[subject];
  }
  const auto is_gone = [&](const Symbol& symbol) {
    return symbol.section != no_id && is_dropped[symbol.section];
  };
  for (SectionId id = 0; id < is_needed.size(); ++id) {
    Section& section = object.sections[id];
    if (is_dropped[id]) {
      section = {};
      section.name = ".rodata";
      section.flags = Section::loaded;
    }
    for (Relocation& relocation : section.relocations) {
      if (relocation.symbol != no_id && is_gone(object.symbols[relocation.symbol]))
        relocation = {relocation.offset, relocation.type, no_id, tombstone(section)};
    }
  }
  std::replace_if(object.symbols.begin(), object.symbols.end(), is_gone, Symbol());
}

}  // namespace

void undo_partial_link(Object& object, const NameSet& offered) {
  make_statics_local(object, offered);
  drop_unused_groups(object, offered);
}

}  // namespace isakit
