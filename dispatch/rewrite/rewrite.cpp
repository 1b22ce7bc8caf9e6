#include "dispatch/rewrite/rewrite.hpp"

#include "dispatch/rewrite/embedded_data.hpp"
#include "dispatch/rewrite/output.hpp"
#include "dispatch/rewrite/plan.hpp"
#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// Whether one is a call or a taken address decides what it must point at.
void refuse_unknown_relocations(const ManifestSet& set, const std::vector<Object>& variants) {
  const Machine& machine = machine_of(set.isas.front().arch);
  for (const Object& object : variants) {
    for (const Section& section : object.sections) {
      for (const Relocation& relocation : section.relocations) {
        if (relocation.type >= Relocation::first_of_format || machine.knows(relocation.type))
          continue;
        throw FormatError("its section " + quoted(section.name) +
                          " has a relocation of a type that isacc does not know (" +
                          std::to_string(relocation.type) + ")");
      }
    }
  }
}

// An ISA that another's object serves has no say.
void reconcile(const ManifestSet& set, std::vector<Object>& variants, const SourceFacts& facts) {
  std::vector<Object*> objects;
  bool is_optional = set.is_on_call;
  for (std::size_t isa = 0; isa < variants.size(); ++isa) {
    if (isa < facts.served_by.size() && facts.served_by[isa] != isa) continue;
    is_optional |= variants[isa].sections.empty();
    if (!variants[isa].sections.empty()) objects.push_back(&variants[isa]);
  }
  if (objects.empty()) return;
  if (const auto step = format_of(objects.front()->container).reconcile) step(objects, is_optional);
}

NameSet names_above_baseline(const Plan& plan) {
  NameSet names;
  for (const Variant& variant : plan.variants) {
    for (const Symbol& symbol : variant.object().symbols) {
      const Symbol* const at_baseline = plan.variants.front().global(symbol.name);
      if (!symbol.is_local() && symbol.is_defined() &&
          plan.facts.stand_ins.count(symbol.name) == 0 &&
          (at_baseline == nullptr || !at_baseline->is_defined()) &&
          (symbol.section == no_id || variant.section(symbol.section).group.empty())) {
        names.insert(symbol.name);
      }
    }
  }
  return names;
}

}  // namespace

Object rewrite(const ManifestSet& set, std::vector<Object> variants, const SourceFacts& facts) {
  refuse_unknown_relocations(set, variants);
  reconcile(set, variants, facts);
  separate_embedded_data(variants, machine_of(set.isas.front().arch));
  Plan plan(set, std::move(variants), facts);
  plan_functions(plan);
  plan_shared_data(plan);
  plan_gates(plan);
  plan_groups(plan);
  plan_cold_functions(plan);
  plan_folding(plan);
  plan_inner_calls(plan);
  Object merged = Output(plan).build();
  mark_partial_names(merged, names_above_baseline(plan));
  mark_shared_variables(merged, facts.dependent);
  mark_weak_names(merged, weak_names(plan.variants.front().object()));
  return merged;
}

}  // namespace isakit
