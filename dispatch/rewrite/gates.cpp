// Start-up and exit lists keep their names, and so their priorities. Position by position, a gate
// runs what the selected variant has there, so each variant's order holds.
#include "dispatch/rewrite/plan.hpp"
#include "formats/section_kinds.hpp"

namespace isakit {
namespace {

constexpr std::uint64_t pointer_size = 8;

Destination destination_of(const Plan& plan, SectionRef list, const Relocation& entry) {
  const Variant& variant = plan.variants[list.variant];
  const Reference reference = variant.resolve(plan.section(list), entry);
  if (reference.symbol == nullptr) return {};
  if (variant.is_in_code(*reference.symbol) &&
      plan.binds_locally(list.variant, *reference.symbol)) {
    return {list.variant, reference.place, {}};
  }
  return {0, {}, reference.symbol->name};
}

void add_entries(Plan& plan, SectionRef list, GateList& merged) {
  for (const Relocation& entry : plan.section(list).relocations) {
    const std::size_t position = entry.offset / pointer_size;
    while (merged.gates.size() <= position) {
      Stub gate;
      gate.kind = Stub::gate;
      gate.destinations.resize(plan.variant_count());
      merged.gates.push_back(plan.add_stub(std::move(gate)));
    }
    plan.stubs[merged.gates[position]].destinations[list.variant] =
        destination_of(plan, list, entry);
  }
  plan.of(list).kind = SectionPlan::initialisers;
  plan.of(list).home = merged.model;
}

}  // namespace

void plan_gates(Plan& plan) {
  std::map<std::string_view, std::vector<std::size_t>> lists_by_name;
  for (VariantId variant = 0; variant < plan.variant_count(); ++variant) {
    std::map<std::string_view, std::size_t> seen;
    for (SectionId id = 0; id < plan.variants[variant].section_count(); ++id) {
      const Section& section = plan.section({variant, id});
      if (!is_initialiser_list(section)) continue;
      std::vector<std::size_t>& lists = lists_by_name[section.name];
      const std::size_t ordinal = seen[section.name]++;
      if (ordinal == lists.size()) {
        lists.push_back(plan.gate_lists.size());
        plan.gate_lists.push_back({{variant, id}, {}});
      }
      add_entries(plan, {variant, id}, plan.gate_lists[lists[ordinal]]);
    }
  }
}

}  // namespace isakit
