#include "dispatch/rewrite/reachability.hpp"

#include "formats/section_kinds.hpp"

namespace isakit {

bool is_only_definition(const Object& object, const Symbol& symbol) {
  return !symbol.is_local() && symbol.section != no_id &&
         object.sections[symbol.section].group.empty();
}

std::vector<SectionId> initialiser_lists(const Object& object) {
  std::vector<SectionId> lists;
  for (SectionId id = 0; id < object.sections.size(); ++id) {
    if (is_initialiser_list(object.sections[id])) lists.push_back(id);
  }
  return lists;
}

std::vector<bool> reached_from(const Object& object, std::vector<SectionId> roots,
                               const NameSet& elsewhere) {
  std::vector<std::vector<SectionId>> companions(object.sections.size());
  std::map<std::string_view, SectionId> first_of_group;
  for (SectionId id = 0; id < object.sections.size(); ++id) {
    const Section& section = object.sections[id];
    if (!section.is_loaded()) continue;
    if (section.owner != no_id) companions[section.owner].push_back(id);
    if (section.group.empty()) continue;
    const SectionId first = first_of_group.try_emplace(section.group, id).first->second;
    companions[first].push_back(id);
    companions[id].push_back(first);
  }
  std::vector<SectionId> pending = std::move(roots);
  std::vector<bool> is_reached(object.sections.size());
  while (!pending.empty()) {
    const SectionId id = pending.back();
    pending.pop_back();
    if (id == no_id || is_reached[id]) continue;
    is_reached[id] = true;
    pending.insert(pending.end(), companions[id].begin(), companions[id].end());
    for (const Relocation& relocation : object.sections[id].relocations) {
      if (relocation.symbol == no_id) continue;
      const Symbol& symbol = object.symbols[relocation.symbol];
      if (symbol.is_local() || elsewhere.count(symbol.name) == 0) pending.push_back(symbol.section);
    }
  }
  return is_reached;
}

}  // namespace isakit
