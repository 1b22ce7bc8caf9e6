#include "dispatch/checks/microsoft_variables.hpp"

#include <algorithm>

#include "formats/section_kinds.hpp"
#include "support/error.hpp"
#include "support/microsoft_names.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// Of a static variable, as in ?n@?1??f@@YAHXZ@4HA, or of a guard, as in ??_B?1??f@@YAHXZ@51.
std::string_view function_of(std::string_view name) {
  const std::size_t start = name.find("??", 2);
  const std::size_t end = name.rfind(starts_with(name, "??") ? "@5" : "@4");
  return start < end && end != name.npos ? name.substr(start + 1, end - start - 1) : "";
}

bool is_guard(std::string_view name) {
  return starts_with(name, "?$TSS") || starts_with(name, "??_B") || starts_with(name, "??__J");
}

// A constant that every file has a copy of may stay per variant.
std::vector<std::string_view> variables_in(const Object& object) {
  std::vector<std::string_view> names;
  for (const Symbol& symbol : object.symbols) {
    if (symbol.is_local() || symbol.section == no_id || !starts_with(symbol.name, "?")) continue;
    const Section& section = object.sections[symbol.section];
    if (!section.is_code() && (is_writable(section) || section.group.empty()))
      names.push_back(symbol.name);
  }
  return names;
}

void check_types(const std::vector<Object>& variants, const ManifestSet& set) {
  std::map<std::string_view, std::pair<std::string_view, std::size_t>> firsts;
  for (std::size_t isa = 0; isa < variants.size(); ++isa) {
    for (const std::string_view symbol : variables_in(variants[isa])) {
      const auto name = read_microsoft_name(symbol);
      if (!name || is_guard(symbol)) continue;
      const auto& [first, first_isa] = firsts.try_emplace(name->start, symbol, isa).first->second;
      if (first == symbol || first_isa == isa) continue;
      throw Error(quoted(name->readable) + " has one type for " + set.isas[first_isa].name +
                  " and another for " + set.isas[isa].name +
                  ". Variants share data: give it one type, or make it file-local.");
    }
  }
}

void check_guards(const std::vector<Object>& variants, const ManifestSet& set,
                  const SourceFacts& facts) {
  std::map<std::string_view, std::pair<NameSet, std::size_t>> firsts;
  for (std::size_t isa = 0; isa < variants.size(); ++isa) {
    std::map<std::string_view, NameSet> statics;
    for (const std::string_view name : variables_in(variants[isa])) {
      if (facts.dependent.count(name) != 0 && !function_of(name).empty())
        statics[function_of(name)].emplace(name);
    }
    for (const auto& [function, names] : statics) {
      if (std::none_of(names.begin(), names.end(), is_guard)) continue;
      const auto& [first, first_isa] = firsts.try_emplace(function, names, isa).first->second;
      if (first == names) continue;
      throw Error("the inline function " + quoted(demangle(function)) +
                  " has one list of static variables for " + set.isas[first_isa].name +
                  " and another for " + set.isas[isa].name +
                  ", so one guard would stand for two of them. Give it the same ones for every "
                  "ISA, or make it static.");
    }
  }
}

}  // namespace

void check_microsoft_variables(const std::vector<Object>& variants, const ManifestSet& set,
                               const SourceFacts& facts, bool is_whole_program) {
  check_types(variants, set);
  if (!is_whole_program) check_guards(variants, set, facts);
}

}  // namespace isakit
