// Faults that only show between two objects. Each side defines one symbol, whose name says what is
// wrong, in a group of its own kind. Any linker merges the groups of one kind, and reports the
// symbol as defined twice if it meets two kinds.
#include "dispatch/rewrite/rewrite.hpp"
#include "formats/section_kinds.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

void add_mark(Object& object, const std::string& name, std::string_view fault,
              std::string_view kind) {
  const ObjectFormat& format = format_of(object.container);
  if (format.require_agreement != nullptr)
    return format.require_agreement(object, name + "." + std::string(fault), std::string(kind));
  if (!format.ranks_definitions || contains(name, "@")) return;
  Section section;
  section.name = ".rodata.isakit";
  section.flags = Section::loaded;
  section.group = name + "." + std::string(kind);
  object.add(Symbol{name + "." + std::string(fault), 0, 0, Symbol::global, Symbol::untyped,
                    Symbol::hidden, object.add(std::move(section))});
}

// Compilers refer weakly to such names in almost every object.
bool is_reserved(std::string_view name) {
  return starts_with(name, "__") || starts_with(name, "_ZT") || starts_with(name, "_ITM") ||
         starts_with(name, "isakit_");
}

void add_marks(Object& object, const NameSet& names, std::string_view kind) {
  for (const std::string& name : names) {
    if (is_reserved(name)) continue;
    add_mark(object, name, "exists_for_only_some_isas_so_must_not_be_weak_elsewhere", kind);
  }
}

}  // namespace

NameSet weak_names(const Object& object) {
  NameSet names;
  for (const Symbol& symbol : object.symbols) {
    if (symbol.binding == Symbol::weak && !is_reserved(symbol.name) &&
        (symbol.section == no_id || object.sections[symbol.section].group.empty()))
      names.insert(symbol.name);
  }
  return names;
}

void mark_shared_variables(Object& object, const NameSet& dependent) {
  for (std::size_t id = 0, count = object.symbols.size(); id < count; ++id) {
    if (object.symbols[id].section == no_id || dependent.count(object.symbols[id].name) == 0)
      continue;
    const Symbol variable = object.symbols[id];
    const Section& section = object.sections[variable.section];
    if (!is_writable(section)) continue;
    const std::string bytes = section.bytes.substr(
        std::min<std::size_t>(variable.value, section.bytes.size()), variable.size);
    add_mark(object, variable.name, "is_shared_by_the_variants_so_must_not_follow_the_isa",
             "holds_" + hex_digest(std::to_string(variable.size) + " " +
                                   bytes.substr(0, bytes.find_last_not_of('\0') + 1)));
  }
}

void mark_weak_names(Object& object, const NameSet& names) { add_marks(object, names, "weak"); }

void mark_partial_names(Object& object, const NameSet& names) {
  add_marks(object, names, "partial");
}

}  // namespace isakit
