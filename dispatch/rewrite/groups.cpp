// The linker keeps or drops a COMDAT group whole, and nothing outside it may use its local symbols.
// A group of one variant's code is kept under a new name. A group with shared data keeps only that
// data, since the copy that wins may be an ordinary object's. Clang puts a variable's initialiser
// there too; it tests a guard, so it can leave the group and run once per object.
#include <algorithm>

#include "dispatch/rewrite/plan.hpp"

namespace isakit {
namespace {

void set_group(Plan& plan, SectionRef member, bool is_kept) {
  for (const SectionId id : plan.variants[member.variant].group_of(member.section)) {
    SectionPlan& section = plan.of({member.variant, id});
    const SectionId owner = plan.section({member.variant, id}).owner;
    const SectionPlan::Kind kind =
        owner == no_id ? section.kind : plan.of({member.variant, owner}).kind;
    section.in_group = is_kept || kind == SectionPlan::exported;
  }
}

}  // namespace

void plan_groups(Plan& plan) {
  for (VariantId variant = 0; variant < plan.variant_count(); ++variant) {
    for (SectionId id = 0; id < plan.variants[variant].section_count(); ++id) {
      const std::vector<SectionId>& members = plan.variants[variant].group_of(id);
      if (members.empty() || members.front() != id) continue;
      const bool is_per_variant = std::all_of(members.begin(), members.end(), [&](SectionId each) {
        return plan.of({variant, each}).kind == SectionPlan::per_variant;
      });
      // A group with no global name is told apart by a local one, which other files may repeat.
      const bool has_name = std::any_of(members.begin(), members.end(), [&](SectionId each) {
        return plan.variants[variant].defines_globals(each) ||
               !plan.section({variant, each}).is_loaded();
      });
      set_group(plan, {variant, id}, is_per_variant && has_name);
    }
  }
  for (const Stub& stub : plan.stubs) {
    for (const Destination& to : stub.destinations) {
      if (to.place.section == no_id) continue;
      const Symbol* function = plan.variants[to.variant].function_at(to.place);
      if (function == nullptr || function->is_local() || stub.linkage == Stub::split) {
        set_group(plan, {to.variant, to.place.section}, false);
      }
    }
  }
}

}  // namespace isakit
