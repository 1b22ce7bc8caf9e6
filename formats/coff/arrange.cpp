// COFF has no groups and no visibility. GNU ld keeps the first COMDAT section of each name and
// ignores associations; LLD keeps the first of each leading symbol, and ties .pdata$KEY and
// .xdata$KEY to the code section that ends in $KEY. What is written here suits both.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "formats/coff/object.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

std::string stem_of(const std::string& name) { return name.substr(0, name.find('$')); }

bool is_public(const Symbol& symbol) {
  return !symbol.is_local() && symbol.visibility() != Symbol::hidden;
}

// GNU ld reads only an object's first section of directives.
void join_directives(Object& object) {
  Section* first = nullptr;
  for (Section& section : object.sections) {
    if (section.name != directives_section_name) continue;
    section.bytes.erase(section.bytes.find_last_not_of('\0') + 1);
    if (first == nullptr) {
      first = &section;
    } else {
      first->bytes += " " + section.bytes;
      section = {};
      section.name = ".text";
      section.flags = Section::loaded | Section::executable;
    }
  }
}

SymbolId add_section(Object& object, Section section) {
  const SectionId id = object.add(std::move(section));
  return object.add(Symbol{{}, 0, 0, Symbol::local, Symbol::section_start, 0, id});
}

// Returns the section of a jump to `target`, laid out as a compiler lays out an inline function.
// Its unwind sections displace those of the copies that it displaces.
SectionId add_jump(Object& object, const Symbol& target) {
  using namespace std::string_literals;
  const SymbolId start = object.add(
      Symbol{{}, target.value, 0, Symbol::local, Symbol::section_start, 0, target.section});
  Section code;
  code.name = ".text$" + target.name;
  code.flags = Section::loaded | Section::executable;
  code.alignment = 8;
  code.bytes = "\xe9\0\0\0\0"s;
  code.relocations = {{1, coff_relative, start, -4}};
  code.group = target.name;
  const auto size = static_cast<std::int64_t>(code.size());
  const SymbolId entry = add_section(object, std::move(code));

  Section unwind;
  unwind.name = ".xdata";
  unwind.flags = Section::loaded;
  unwind.alignment = 4;
  unwind.owner = object.symbols[entry].section;
  unwind.bytes = "\1\0\0\0"s;  // version 1, and no steps
  const SymbolId steps = add_section(object, unwind);
  unwind.name = ".pdata";
  unwind.bytes.assign(12, '\0');
  unwind.relocations = {{0, coff_image_relative, entry, 0},
                        {4, coff_image_relative, entry, size},
                        {8, coff_image_relative, steps, 0}};
  object.add(std::move(unwind));
  return object.symbols[entry].section;
}

// An ordinary object has its copy of an inline function in .text$NAME, and GNU ld would not take a
// stub in another section for a copy of that.
void give_public_code_its_usual_section(Object& object) {
  std::map<std::pair<SectionId, std::uint64_t>, std::vector<SymbolId>> entries;
  for (SymbolId id = 0; id < object.symbols.size(); ++id) {
    const Symbol& symbol = object.symbols[id];
    if (!is_public(symbol) || symbol.binding == Symbol::weak || symbol.section == no_id) continue;
    const Section& section = object.sections[symbol.section];
    if (section.is_code() && !section.group.empty() && section.group != symbol.name) {
      entries[{symbol.section, symbol.value}].push_back(id);
    }
  }
  for (const auto& [place, names] : entries) {
    const Symbol least =
        object.symbols[*std::min_element(names.begin(), names.end(), [&](SymbolId a, SymbolId b) {
          return object.symbols[a].name < object.symbols[b].name;
        })];
    const SectionId jump = add_jump(object, least);
    for (const SymbolId id : names) {
      object.symbols[id].section = jump;
      object.symbols[id].value = 0;
    }
  }
}

// Each section of a group becomes a COMDAT of its own. Every object has all of them or none, so the
// linker takes them all from the first. Their keys are digests, since the offset of a section's
// name has only seven digits.
void split_groups(Object& object) {
  std::vector<SymbolId> namesakes(object.sections.size(), no_id);
  for (SymbolId id = 0; id < object.symbols.size(); ++id) {
    const Symbol& symbol = object.symbols[id];
    if (!symbol.is_local() && symbol.section != no_id &&
        object.sections[symbol.section].group == symbol.name) {
      namesakes[symbol.section] = id;
    }
  }
  for (Symbol& symbol : object.symbols) {
    // A COMDAT may be defined twice anyway, and a weak external is not found in an archive.
    if (symbol.binding == Symbol::weak && symbol.section != no_id &&
        namesakes[symbol.section] != no_id) {
      symbol.binding = Symbol::global;
    }
  }
  std::unordered_map<std::string, int> members;
  for (SectionId id = 0; id < object.sections.size(); ++id) {
    Section& section = object.sections[id];
    if (section.group.empty() || section.owner != no_id) continue;
    if (namesakes[id] != no_id && is_public(object.symbols[namesakes[id]])) continue;
    const std::string key =
        hex_digest(section.group + " " + std::to_string(members[section.group]++));
    section.name = stem_of(section.name) + "$" + key;
    if (namesakes[id] == no_id) {
      section.group = ".isakit." + key;
      object.add(Symbol{section.group, 0, 0, Symbol::global, Symbol::untyped, 0, id});
    } else {
      section.group.insert(0, ".");
    }
  }
}

void name_attachments(Object& object) {
  for (Section& section : object.sections) {
    if (section.owner == no_id) continue;
    const Section& owner = object.sections[section.owner];
    section.group = owner.group;
    section.name = section.name.substr(0, section.name.find_first_of("$.", 1));
    if (!owner.group.empty()) section.name += owner.name.substr(stem_of(owner.name).size());
  }
}

}  // namespace

void arrange_for_coff(Object& object) {
  for (Section& section : object.sections) {
    if (starts_with(section.name, ".rodata.isakit")) section.name = ".rdata";
  }
  join_directives(object);
  give_public_code_its_usual_section(object);
  split_groups(object);
  name_attachments(object);
  // No linker exports a name that starts with a dot, even when it is told to export everything.
  for (Symbol& symbol : object.symbols) {
    if (!symbol.is_local() && !is_public(symbol)) symbol.name.insert(0, ".");
  }
}

}  // namespace isakit
