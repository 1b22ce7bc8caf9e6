// Each side defines one symbol, in a group of its own kind. The linker merges the groups of one
// kind, and reports the symbol as defined twice if it meets both.
#include "dispatch/rewrite/rewrite.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

void add_marks(Object& object, const NameSet& names, std::string_view side) {
  if (!format_of(object.container).ranks_definitions) return;
  for (const std::string& name : names) {
    // Compilers refer weakly to reserved names in almost every object.
    if (starts_with(name, "__") || starts_with(name, "_ZT") || starts_with(name, "_ITM") ||
        starts_with(name, "isakit_") || contains(name, "@"))
      continue;
    Section section;
    section.name = ".rodata.isakit";
    section.flags = Section::loaded;
    section.group = name + std::string(side);
    object.add(Symbol{name + ".exists_for_only_some_isas_so_must_not_be_weak_elsewhere", 0, 0,
                      Symbol::global, Symbol::untyped, Symbol::hidden,
                      object.add(std::move(section))});
  }
}

}  // namespace

NameSet weak_names(const Object& object) {
  NameSet names;
  for (const Symbol& symbol : object.symbols) {
    if (symbol.binding == Symbol::weak &&
        (symbol.section == no_id || object.sections[symbol.section].group.empty()))
      names.insert(symbol.name);
  }
  return names;
}

void mark_weak_names(Object& object, const NameSet& names) { add_marks(object, names, ".weak"); }

void mark_partial_names(Object& object, const NameSet& names) {
  add_marks(object, names, ".partial");
}

}  // namespace isakit
