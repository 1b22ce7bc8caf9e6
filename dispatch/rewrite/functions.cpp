// Which functions keep a public name, and where their stubs lead.
#include <algorithm>
#include <unordered_set>

#include "dispatch/rewrite/plan.hpp"
#include "formats/section_kinds.hpp"
#include "formats/symbol_kinds.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// One name's definitions, by variant; null where a variant lacks it.
using Definitions = std::vector<const Symbol*>;

Place place_of(const Symbol& symbol) { return {symbol.section, symbol.value}; }

// The forms with a U are for modules whose names are not ASCII.
bool is_python_entry(std::string_view name) {
  return starts_with(name, "PyInit_") || starts_with(name, "PyInitU_") ||
         starts_with(name, "PyModExport_") || starts_with(name, "PyModExportU_");
}

std::vector<Definitions> collect_functions(const Plan& plan) {
  std::vector<Definitions> functions;
  std::unordered_map<std::string_view, std::size_t> positions;
  for (VariantId id = 0; id < plan.variant_count(); ++id) {
    const Variant& variant = plan.variants[id];
    for (const Symbol& symbol : variant.object().symbols) {
      if (!variant.is_in_code(symbol)) continue;
      if (symbol.is_local() && symbol.type != Symbol::ifunc) continue;
      if (symbol.type == Symbol::variable) {
        throw Error(
            quoted(demangle(symbol.name)) +
            " is a global variable in a code section. Variants share data but not code: move it to "
            "a data section, or hold this source to the baseline, with EXCLUDE or --hold.");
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
    if (is_python_entry(stub.model->name)) stub.kind = Stub::python_module;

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
      if (!section.is_loaded() && !is_probe_list(section)) continue;
      for (const Relocation& relocation : section.relocations) {
        const Reference reference = variant.resolve(section, relocation);
        const SectionId to = reference.place.section;
        if (to != no_id && is_probe_list(section)) plan_.of({id, to}).has_address = true;
        if (to == no_id || is_probe_list(section) || reference.use == Reference::position) continue;
        if (to != from) referenced_[id][to] = true;
        if (reference.use == Reference::address && !is_initialiser_list(section) &&
            variant.function_at(reference.place) != nullptr) {
          plan_.taken_addresses[id][reference.place] |= section.is_code();
          if (!contains(section.name, "_ZT") && !is_class_table(section.group))
            compared_.insert(reference.symbol->name);
        }
      }
    }
  }

  // Other files have their own copy of an inline function, so most need no stub. A stub under its
  // public name may serve those files too, so it must be right for them on every CPU. Where it
  // would not be, it is the set's own. Returns whether the function gets a stub.
  bool complete_inline_stub(const Definitions& definitions, Stub& stub) {
    const std::string& name = stub.model->name;
    bool is_taken = false;
    bool is_used = false;
    for (VariantId id = 0; id < plan_.variant_count(); ++id) {
      if (definitions[id] == nullptr) continue;
      is_taken |= plan_.taken_addresses[id].count(place_of(*definitions[id])) != 0;
      is_used |= referenced_[id][definitions[id]->section];
    }
    const bool is_dependent = plan_.facts.dependent.count(name) != 0;
    const bool is_needed = stub.kind == Stub::resolver || plan_.facts.instantiated.count(name) != 0;
    const bool is_wide = plan_.facts.wide.count(name) != 0;
    VariantMask lacking = 0;
    for (VariantId id = 0; id < plan_.variant_count(); ++id)
      lacking |= definitions[id] == nullptr ? mask_of(id) : 0;
    // Another file has a source's function only by repeating it, and may then compare addresses.
    const bool may_be_public = !is_dependent || (plan_.facts.of_this_source.count(name) != 0 &&
                                                 compared_.count(name) != 0);
    // A compiler emits an unused inline function only because other files may need it.
    if (is_needed || ((is_taken || !is_used) && !is_wide && may_be_public)) {
      Stub with_fallbacks = stub;
      const bool is_complete = add_fallbacks(definitions, with_fallbacks);
      if (is_complete || is_needed) {
        stub = std::move(with_fallbacks);
        stub.lends = stub.kind == Stub::function && (is_dependent || !is_complete);
        stub.borrows = stub.lends ? lacking : 0;
        stub.is_compared = compared_.count(name) != 0 && is_alone_in_its_group(definitions);
        return true;
      }
    }
    const bool can_borrow = format_of(plan_.container).ranks_definitions;
    if (is_taken && !is_wide && !plan_.is_imported(name) && (lacking == 0 || can_borrow)) {
      stub.linkage = Stub::own;
      stub.lends = true;
      stub.borrows = lacking;
      plan_.own_names.emplace(name, lacking == 0);
      return true;
    }
    for (VariantId id = 0; id < plan_.variant_count() && is_taken; ++id) {
      if (definitions[id] != nullptr) plan_.of({id, definitions[id]->section}).has_address = true;
    }
    return false;
  }

  bool is_alone_in_its_group(const Definitions& definitions) const {
    for (VariantId id = 0; id < plan_.variant_count(); ++id) {
      const Symbol* const function = definitions[id];
      if (function == nullptr) continue;
      const Variant& variant = plan_.variants[id];
      if (variant.section(function->section).group != function->name) return false;
      for (const SectionId member : variant.group_of(function->section)) {
        if (member != function->section && variant.defines_globals(member)) return false;
      }
    }
    return true;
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
  std::unordered_set<std::string_view> compared_;         // not only vtables hold their addresses
  std::vector<std::vector<bool>> referenced_, stateful_;  // by variant and section
};

void refuse_code_fragments(const Plan& plan) {
  for (const Variant& variant : plan.variants) {
    for (const Section& section : variant.object().sections) {
      if (is_code_fragment(section)) {
        throw Error("it puts code in the section " + quoted(section.name) +
                    ", where every variant's would run. Use a constructor or destructor function, "
                    "or hold this source to the baseline, with EXCLUDE or --hold.");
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
