#include <algorithm>
#include <unordered_map>

#include "dispatch/rewrite/rewrite.hpp"
#include "formats/section_kinds.hpp"

namespace isakit {
namespace {

std::vector<SectionId> add_sections(Object& whole, const Object& part, const std::string& group) {
  const ObjectFormat& format = format_of(whole.container);
  const bool is_of_set =
      std::any_of(part.sections.begin(), part.sections.end(), is_initialiser_list);
  std::vector<SectionId> ids;
  for (Section section : part.sections) {
    const bool is_spare = section.owner != no_id && !format.needs_unwind_records && !group.empty();
    if (!section.is_loaded() || (section.size() == 0 && !group.empty()) || is_spare) {
      ids.push_back(no_id);
      continue;
    }
    if (group.empty()) {
      ids.push_back(whole.add(std::move(section)));
      continue;
    }
    // `mold -r` crashes on pooled strings in a group, and joins two groups' sections of one name.
    section.flags &= ~(Section::pooled | Section::strings);
    section.entry_size = is_initialiser_list(section) ? section.entry_size : 0;
    if (section.is_code()) section.name = loader_section_name(whole.container);
    if (format.can_prelink && section.is_code() && is_of_set) section.name += "$set";
    if (format.can_prelink && (section.name == ".bss" || section.name == ".rodata"))
      section.name += "." + group;
    if (!format.drops_grouped_lists || !is_initialiser_list(section)) section.group = group;
    ids.push_back(whole.add(std::move(section)));
  }
  for (const SectionId id : ids) {
    if (id == no_id || whole.sections[id].owner == no_id) continue;
    whole.sections[id].owner = ids[whole.sections[id].owner];
  }
  return ids;
}

std::vector<SymbolId> add_symbols(Object& whole, const Object& part,
                                  const std::vector<SectionId>& sections, bool is_loader) {
  std::unordered_map<std::string_view, SymbolId> globals;
  for (const Symbol& symbol : part.symbols) {
    if (!symbol.is_local()) globals.emplace(symbol.name, no_id);
  }
  for (SymbolId id = 0; id < whole.symbols.size(); ++id) {
    if (whole.symbols[id].is_local()) continue;
    const auto found = globals.find(whole.symbols[id].name);
    if (found != globals.end()) found->second = id;
  }
  std::vector<SymbolId> ids;
  for (Symbol symbol : part.symbols) {
    if (symbol.section != no_id) symbol.section = sections[symbol.section];
    if (is_loader && !symbol.is_local() && symbol.is_defined()) {
      symbol.hide();  // some formats cannot say so
      symbol.binding = Symbol::of_group;
    }
    SymbolId id = symbol.is_local() ? no_id : globals.at(symbol.name);
    if (id != no_id && symbol.is_defined()) {
      whole.symbols[id] = std::move(symbol);
    } else if (id == no_id && (!symbol.is_local() || symbol.section != no_id)) {
      id = whole.add(std::move(symbol));
    }
    ids.push_back(id);
  }
  return ids;
}

}  // namespace

void add_loader_part(Object& whole, const Object& part, const std::string& group) {
  const std::vector<SectionId> sections = add_sections(whole, part, group);
  const std::vector<SymbolId> symbols = add_symbols(whole, part, sections, !group.empty());
  for (const SectionId id : sections) {
    if (id == no_id) continue;
    for (Relocation& relocation : whole.sections[id].relocations) {
      if (relocation.symbol != no_id) relocation.symbol = symbols[relocation.symbol];
    }
  }
}

}  // namespace isakit
