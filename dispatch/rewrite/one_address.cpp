// An object that has an inline function or a vtable only in some variants cannot offer it under its
// public name, since that must serve every CPU. It goes by a weak name of the set's own. Whatever
// holds the public name defines that name too, strongly, so that all see one address. The linker
// keeps one of the groups that do so.
#include "dispatch/rewrite/machine.hpp"
#include "dispatch/rewrite/names.hpp"
#include "formats/section_kinds.hpp"
#include "support/text.hpp"

namespace isakit {

void add_address_aliases(Object& object, const ManifestSet& set) {
  if (!format_of(object.container).ranks_definitions) return;
  const Machine& machine = machine_of(object.arch);
  std::vector<bool> is_taken(object.symbols.size());
  for (const Section& from : object.sections) {
    if (!from.is_loaded() || from.owner != no_id || starts_with(from.group, "_ZT")) continue;
    for (const Relocation& relocation : from.relocations) {
      if (relocation.symbol != no_id && !(from.is_code() && machine.is_branch(from, relocation)))
        is_taken[relocation.symbol] = true;
    }
  }
  const Names names(set);
  for (SymbolId id = 0; id < is_taken.size(); ++id) {
    if (!is_taken[id] || object.symbols[id].is_local() || object.symbols[id].section == no_id)
      continue;
    Symbol alias = object.symbols[id];
    const Section& section = object.sections[alias.section];
    const bool holds_pointers =
        !is_writable(section) && !section.relocations.empty() && !starts_with(alias.name, "_ZTI");
    // The set's own names have a dot in them.
    if (section.group != alias.name || contains(alias.name, ".") ||
        !(section.is_code() || holds_pointers))
      continue;
    alias.name = names.own(alias.name, false);
    alias.binding = Symbol::global;
    alias.hide();
    object.add(std::move(alias));
  }
}

}  // namespace isakit
