// Which functions keep a public name, and where their stubs lead.
#include <algorithm>

#include "dispatch/rewrite/plan.hpp"
#include "formats/section_kinds.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// One name's definitions, by variant; null where a variant lacks it.
using Definitions = std::vector<const Symbol*>;

Place place_of(const Symbol& symbol) { return {symbol.section, symbol.value}; }

std::vector<Definitions> collect_functions(const Plan& plan) {
  std::vector<Definitions> functions;
  std::unordered_map<std::string_view, std::size_t> positions;
  for (VariantId id = 0; id < plan.variant_count(); ++id) {
    const Variant& variant = plan.variants[id];
    for (const Symbol& symbol : variant.object().symbols) {
      if (!variant.is_in_code(symbol)) continue;
      if (symbol.is_local() && symbol.type != Symbol::ifunc) continue;
      if (symbol.type == Symbol::variable) {
        throw Error(quoted(demangle(symbol.name)) +
                    " is a global variable in a code section. Variants share data but not code: "
                    "move it to a data section, or compile this source once, with KEEP_FLAGS or "
                    "--keep.");
      }
      const auto [entry, is_new] = positions.try_emplace(symbol.name, functions.size());
      if (is_new) functions.emplace_back(plan.variant_count());
      functions[entry->second][id] = &symbol;
    }
  }
  return functions;
}

// Which sections can lead to file-local variables without passing a stub. Only the selected
// variant's copy of those is initialised and up to date.
std::vector<bool> find_stateful(const Plan& plan, VariantId id) {
  const Variant& variant = plan.variants[id];
  std::vector<std::vector<SectionId>> users(variant.section_count());
  std::vector<SectionId> pending;
  for (SectionId from = 0; from < variant.section_count(); ++from) {
    const Section& section = variant.section(from);
    if (!section.is_loaded() || section.owner != no_id) continue;
    if (is_writable(section)) {
      if (!variant.defines_globals(from)) pending.push_back(from);
      continue;
    }
    if (section.is_code()) {
      for (const SectionId sibling : variant.group_of(from)) users[from].push_back(sibling);
    }
    for (const Relocation& relocation : section.relocations) {
      const Symbol* symbol = variant.resolve(section, relocation).symbol;
      if (symbol != nullptr && symbol->section != no_id && plan.binds_locally(id, *symbol)) {
        users[symbol->section].push_back(from);
      }
    }
  }
  std::vector<bool> stateful(variant.section_count());
  while (!pending.empty()) {
    const SectionId section = pending.back();
    pending.pop_back();
    if (stateful[section]) continue;
    stateful[section] = true;
    pending.insert(pending.end(), users[section].begin(), users[section].end());
  }
  return stateful;
}

class FunctionPlanner {
 public:
  explicit FunctionPlanner(Plan& plan)
      : plan_(plan), referenced_(plan.variant_count()), stateful_(plan.variant_count()) {
    for (VariantId id = 0; id < plan.variant_count(); ++id) scan_references(id);
  }

  void add(const Definitions& definitions) {
    Stub stub;
    bool is_inline = true;
    for (VariantId id = 0; id < plan_.variant_count(); ++id) {
      const Symbol* symbol = definitions[id];
      stub.destinations.push_back(symbol ? Destination{id, place_of(*symbol), {}} : Destination{});
      if (symbol == nullptr) continue;
      if (stub.model == nullptr) stub.model = symbol;
      is_inline &= !plan_.section({id, symbol->section}).group.empty();
    }
    stub.names = {stub.model};
    if (stub.model->type == Symbol::ifunc) stub.kind = Stub::resolver;
    if (starts_with(stub.model->name, "PyInit_")) stub.kind = Stub::python_module;

    if (is_inline && !stub.model->is_local()) {
      stub.linkage = Stub::merged;
      if (!complete_inline_stub(definitions, stub)) return;
    } else if (!stub.model->is_local() &&
               std::count(definitions.begin(), definitions.end(), nullptr) != 0) {
      stub.linkage = Stub::split;
    }
    plan_.add_stub(std::move(stub));
  }

 private:
  void scan_references(VariantId id) {
    const Variant& variant = plan_.variants[id];
    referenced_[id].resize(variant.section_count());
    for (SectionId from = 0; from < variant.section_count(); ++from) {
      const Section& section = variant.section(from);
      if (!section.is_loaded()) continue;
      for (const Relocation& relocation : section.relocations) {
        const Reference reference = variant.resolve(section, relocation);
        const SectionId to = reference.place.section;
        if (to == no_id || reference.use == Reference::position) continue;
        if (to != from) referenced_[id][to] = true;
        if (reference.use == Reference::address && !is_initialiser_list(section) &&
            variant.function_at(reference.place) != nullptr) {
          plan_.taken_addresses[id][reference.place] |= section.is_code();
        }
      }
    }
  }

  // Other files have their own copy of an inline function, so most need no stub. One that has a
  // stub may serve those files too, on every CPU. Returns whether this one gets it.
  bool complete_inline_stub(const Definitions& definitions, Stub& stub) {
    const std::string& name = stub.model->name;
    bool is_taken = false;
    bool is_used = false;
    for (VariantId id = 0; id < plan_.variant_count(); ++id) {
      if (definitions[id] == nullptr) continue;
      is_taken |= plan_.taken_addresses[id].count(place_of(*definitions[id])) != 0;
      is_used |= referenced_[id][definitions[id]->section];
    }
    const bool is_needed = stub.kind == Stub::resolver || plan_.facts.instantiated.count(name) != 0;
    // A compiler emits an unused inline function only because other files may need it.
    const bool is_wanted = (is_taken || !is_used) && plan_.facts.wide.count(name) == 0;
    if ((is_needed || is_wanted) && (add_fallbacks(definitions, stub) || is_needed)) return true;

    for (VariantId id = 0; id < plan_.variant_count() && is_taken; ++id) {
      if (definitions[id] != nullptr) plan_.of({id, definitions[id]->section}).has_address = true;
    }
    return false;
  }

  // Returns whether the stub now leads somewhere for every ISA.
  bool add_fallbacks(const Definitions& definitions, Stub& stub) {
    bool is_complete = true;
    for (VariantId id = 0; id < plan_.variant_count(); ++id) {
      for (VariantId lower = id; lower-- > 0 && stub.destinations[id].is_missing();) {
        if (definitions[lower] == nullptr || !plan_.can_run(id, lower)) continue;
        if (stateful_[lower].empty()) stateful_[lower] = find_stateful(plan_, lower);
        if (!stateful_[lower][definitions[lower]->section]) {
          stub.destinations[id] = stub.destinations[lower];
        }
      }
      is_complete &= !stub.destinations[id].is_missing();
    }
    return is_complete;
  }

  Plan& plan_;
  std::vector<std::vector<bool>> referenced_, stateful_;  // by variant and section
};

void refuse_code_fragments(const Plan& plan) {
  for (const Variant& variant : plan.variants) {
    for (const Section& section : variant.object().sections) {
      if (is_code_fragment(section)) {
        throw Error("it puts code in the section " + quoted(section.name) +
                    ", where every variant's would run. Use a constructor or destructor function, "
                    "or compile this source once, with KEEP_FLAGS or --keep.");
      }
    }
  }
}

}  // namespace

void plan_functions(Plan& plan) {
  refuse_code_fragments(plan);
  FunctionPlanner planner(plan);
  for (const Definitions& definitions : collect_functions(plan)) planner.add(definitions);
}

}  // namespace isakit
