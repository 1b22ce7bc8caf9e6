#include "dispatch/checks/microsoft_variables.hpp"

#include <algorithm>

#include "formats/section_kinds.hpp"
#include "support/error.hpp"
#include "support/microsoft_names.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// The function of a static variable, as in ?n@?1??f@@YAHXZ@4HA, or of a guard.
struct Function {
  std::string_view mangled;
  std::string readable;
};

Function function_of(std::string_view symbol) {
  const auto name = read_microsoft_name(symbol);
  if (!name) return {"?", std::string(symbol)};
  const std::size_t start = name->start.find("??", 2), end = name->readable.rfind("()::");
  if (start == symbol.npos || end == symbol.npos) return {};
  return {name->start.substr(start), name->readable.substr(0, end)};
}

// A digit stands for an earlier name. A variable's own name counts among those, and a guard's not.
bool is_same_function(std::string_view of_guard, std::string_view of_variable) {
  return std::equal(of_guard.begin(), of_guard.end(), of_variable.begin(), of_variable.end(),
                    [](char a, char b) { return a == b || (a >= '0' && a < '9' && b == a + 1); });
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

// For each guard, the variables that it may stand for.
std::map<std::string_view, NameSet> guarded_in(const Object& object, const SourceFacts& facts) {
  std::vector<std::pair<std::string_view, Function>> guards, variables;
  for (const std::string_view name : variables_in(object)) {
    if (facts.dependent.count(name) != 0)
      (is_guard(name) ? guards : variables).emplace_back(name, function_of(name));
  }
  std::map<std::string_view, NameSet> guarded;
  for (const auto& [guard, function] : guards) {
    NameSet certain, possible;
    for (const auto& [variable, its] : variables) {
      if (is_same_function(function.mangled, its.mangled)) certain.emplace(variable);
      if (function.readable == its.readable) possible.emplace(variable);
    }
    guarded[guard] = certain.empty() ? possible : certain;
  }
  return guarded;
}

void check_guards(const std::vector<Object>& variants, const ManifestSet& set,
                  const SourceFacts& facts) {
  std::map<std::string_view, std::pair<NameSet, std::size_t>> firsts;
  for (std::size_t isa = 0; isa < variants.size(); ++isa) {
    for (const auto& [guard, names] : guarded_in(variants[isa], facts)) {
      const auto& [first, first_isa] = firsts.try_emplace(guard, names, isa).first->second;
      if (first == names) continue;
      throw Error("the inline function " + quoted(function_of(guard).readable) +
                  " has one list of static variables for " + set.isas[first_isa].name +
                  " and another for " + set.isas[isa].name +
                  ", so one guard would stand for two of them. Give it the same ones for every "
                  "ISA, or make it static.");
    }
  }
}

// A static's name holds the number of its block, which an #if earlier in the function can shift.
void check_blocks(const std::vector<Object>& variants, const ManifestSet& set) {
  using Key = std::pair<std::string_view, std::string_view>;
  std::map<Key, std::pair<NameSet, std::size_t>> firsts;
  for (std::size_t isa = 0; isa < variants.size(); ++isa) {
    std::map<Key, NameSet> statics;
    for (const std::string_view symbol : variables_in(variants[isa])) {
      const std::string_view function = function_of(symbol).mangled;
      if (!is_guard(symbol) && starts_with(function, "??"))
        statics[{symbol.substr(0, symbol.find('@')), function}].emplace(symbol);
    }
    for (const auto& [key, names] : statics) {
      const auto& [first, first_isa] = firsts.try_emplace(key, names, isa).first->second;
      if (first == names) continue;
      throw Error(quoted(demangle(*names.begin())) + " is in one block for " +
                  set.isas[first_isa].name + " and in another for " + set.isas[isa].name +
                  ", so it would become two variables. Declare it before the #if.");
    }
  }
}

}  // namespace

void check_microsoft_variables(const std::vector<Object>& variants, const ManifestSet& set,
                               const SourceFacts& facts, bool is_whole_program) {
  check_types(variants, set);
  if (is_whole_program) return;
  check_guards(variants, set, facts);
  check_blocks(variants, set);
}

}  // namespace isakit
