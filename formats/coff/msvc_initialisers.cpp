// In Microsoft's ABI an inline variable, or a static member of a template, has no guard. Its entry
// in the start-up list is associated with it, so the object whose copy the linker keeps is the only
// one that initialises it. An object that has the variable for only some CPUs must therefore never
// be that one, unless all are like it. So it defines the variable under a second name, which the
// real one falls back to, and initialises it if that has happened and no other object has been
// first.
#include <algorithm>

#include "formats/coff/msvc.hpp"
#include "formats/section_kinds.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

bool is_tied_list(const Section& section) {
  return is_initialiser_list(section) && section.owner != no_id;
}

bool is_per_thread(const Object& object, const Section& list) {
  return starts_with(object.sections[list.owner].name, ".tls");
}

SymbolId add_flag(Object& object, const std::string& name) {
  Section flag;
  flag.name = ".bss";
  flag.type = Section::zeroed;
  flag.flags = Section::loaded | Section::writable;
  flag.zeros = 1;
  flag.group = name;
  return object.add(
      Symbol{name, 0, 1, Symbol::global, Symbol::variable, 0, object.add(std::move(flag))});
}

// Returns a function that runs `initialiser` under those conditions.
SymbolId add_test(Object& object, SymbolId variable, SymbolId fallback, SymbolId initialiser) {
  using namespace std::string_literals;
  const std::string name = object.symbols[fallback].name;
  Section code;
  code.name = ".text$ " + name;
  code.flags = Section::loaded | Section::executable;
  code.alignment = 16;
  code.bytes =
      "\x48\x8d\x05\0\0\0\0"  // lea variable(%rip), %rax
      "\x48\x8d\x0d\0\0\0\0"  // lea fallback(%rip), %rcx
      "\x48\x39\xc8"          // cmp %rcx, %rax
      "\x75\x10"              // jne 1f
      "\xb0\x01"              // mov $1, %al
      "\x86\x05\0\0\0\0"      // xchg %al, flag(%rip)
      "\x84\xc0"              // test %al, %al
      "\x0f\x84\0\0\0\0"      // je initialiser
      "\xc3"s;                // 1: ret
  code.relocations = {{3, coff_relative, variable, -4},
                      {10, coff_relative, fallback, -4},
                      {23, coff_relative, add_flag(object, name + ".is_initialised"), -4},
                      {31, coff_relative, initialiser, -4}};
  const std::uint64_t size = code.size();
  return object.add(Symbol{name + ".initialise", 0, size, Symbol::local, Symbol::function, 0,
                           object.add(std::move(code))});
}

void give_way(Object& object, SectionId list) {
  const std::string name = object.sections[list].group;
  const auto found = std::find_if(object.symbols.begin(), object.symbols.end(), [&](auto& each) {
    return !each.is_local() && each.name == name;
  });
  if (found == object.symbols.end() || object.sections[list].relocations.size() != 1) {
    throw Error(quoted(demangle(name)) +
                " has a start-up list of a form that isacc does not know. Hold this source to the "
                "baseline, with EXCLUDE or --hold.");
  }
  const auto variable = static_cast<SymbolId>(found - object.symbols.begin());
  Symbol fallback = *found;
  fallback.name += ".for_some_isas";
  found->binding = Symbol::weak;
  for (Section& section : object.sections) {
    if (section.group == name) section.group = fallback.name;
  }
  const SymbolId test = add_test(object, variable, object.add(std::move(fallback)),
                                 object.sections[list].relocations.front().symbol);
  Section& entry = object.sections[list];
  entry.name = name_of_list(name_in_file(entry.name));
  entry.owner = no_id;
  entry.group.clear();
  entry.relocations.front().symbol = test;
}

}  // namespace

void reconcile_initialisers(const std::vector<Object*>& variants, bool is_optional) {
  std::map<std::string_view, std::size_t> counts;
  for (const Object* object : variants) {
    for (const Section& section : object->sections) {
      if (is_tied_list(section)) ++counts[section.name];
    }
  }
  bool has_partial = false;
  for (const Object* object : variants) {
    for (const Section& section : object->sections) {
      if (!is_tied_list(section) || (!is_optional && counts[section.name] == variants.size()))
        continue;
      has_partial = true;
      if (!is_per_thread(*object, section)) continue;
      throw Error(quoted(demangle(section.group)) +
                  " is a thread-local variable that every file has a copy of, and this one would "
                  "initialise it for only some ISAs. Make it a static variable of a function.");
    }
  }
  // The others do the same, which keeps them all in their order.
  for (Object* object : variants) {
    for (SectionId id = 0; has_partial && id < object->sections.size(); ++id) {
      const Section& section = object->sections[id];
      if (is_tied_list(section) && !is_per_thread(*object, section)) give_way(*object, id);
    }
  }
}

}  // namespace isakit
