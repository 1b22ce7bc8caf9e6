// A process runs one variant, so two variants can use one copy of a section, even a writable one,
// if its bytes are equal and all that it points at is folded too, or can be called through a stub.
// Each variant is compared with the nearest one that it includes. Sections start out as folded, so
// that cycles can stay so.
#include <algorithm>
#include <unordered_set>

#include "dispatch/rewrite/inner_calls.hpp"
#include "formats/section_kinds.hpp"

namespace isakit {
namespace {

using SectionNames = std::unordered_set<std::string_view>;

class Folder {
 public:
  Folder(Plan& plan, VariantId upper, VariantId lower, const SectionNames& fallbacks)
      : plan_(plan),
        fallbacks_(fallbacks),
        upper_id_(upper),
        lower_id_(lower),
        upper_(plan.variants[upper]),
        lower_(plan.variants[lower]),
        twins_(upper_.section_count(), no_id),
        dependants_(upper_.section_count()) {}

  void fold() {
    pair_by_name();
    std::vector<SectionId> unlike;
    for (SectionId id = 0; id < upper_.section_count(); ++id) {
      tie_to_companions(id);
      if (twins_[id] == no_id || !is_alike(id)) unlike.push_back(id);
    }
    while (!unlike.empty()) {
      const SectionId id = unlike.back();
      unlike.pop_back();
      twins_[id] = no_id;
      const std::vector<SectionId> dependants = std::move(dependants_[id]);
      dependants_[id].clear();
      unlike.insert(unlike.end(), dependants.begin(), dependants.end());
    }
    for (SectionId id = 0; id < upper_.section_count(); ++id) {
      if (twins_[id] == no_id) continue;
      const SectionRef home = plan_.of({upper_id_, id}).home =
          plan_.of({lower_id_, twins_[id]}).home;
      plan_.of(home).serves |= mask_of(upper_id_);
    }
  }

 private:
  bool is_candidate(SectionRef ref) const {
    const Section& section = plan_.section(ref);
    return section.is_loaded() && section.owner == no_id && !is_constant_pool(section) &&
           plan_.of(ref).kind == SectionPlan::per_variant && !plan_.of(ref).has_address &&
           !plan_.of(ref).is_dropped;
  }

  // Any one-to-one pairing is safe; a wrong guess only fails to fold.
  void pair_by_name() {
    std::unordered_map<std::string_view, std::vector<SectionId>> unpaired;
    for (SectionId id = lower_.section_count(); id-- > 0;) {
      if (is_candidate({lower_id_, id})) unpaired[lower_.section(id).name].push_back(id);
    }
    for (SectionId id = 0; id < upper_.section_count(); ++id) {
      if (!is_candidate({upper_id_, id})) continue;
      const auto found = unpaired.find(upper_.section(id).name);
      if (found == unpaired.end() || found->second.empty()) continue;
      const SectionId twin = found->second.back();
      found->second.pop_back();
      if (upper_.attachments(id).size() != lower_.attachments(twin).size()) continue;
      twins_[id] = twin;
      for (std::size_t at = 0; at < upper_.attachments(id).size(); ++at) {
        twins_[upper_.attachments(id)[at]] = lower_.attachments(twin)[at];
      }
    }
  }

  void tie(SectionId a, SectionId b) {
    dependants_[a].push_back(b);
    dependants_[b].push_back(a);
  }

  void tie_to_companions(SectionId id) {
    if (upper_.section(id).owner != no_id) tie(id, upper_.section(id).owner);
    if (plan_.of({upper_id_, id}).in_group) tie(id, upper_.group_of(id).front());
  }

  bool has_same_globals(SectionId id) const {
    const auto& symbols = upper_.symbols_in(id);
    return std::all_of(symbols.begin(), symbols.end(), [&](const Symbol* symbol) {
      if (symbol->is_local()) return true;
      const Symbol* twin = lower_.global(symbol->name);
      return twin != nullptr && twin->section == twins_[id] && twin->value == symbol->value;
    });
  }

  bool is_alike(SectionId id) {
    const SectionRef ours{upper_id_, id};
    const SectionRef theirs{lower_id_, twins_[id]};
    const Section& a = plan_.section(ours);
    const Section& b = plan_.section(theirs);
    if (a.bytes != b.bytes || a.zeros != b.zeros || a.type != b.type || a.flags != b.flags ||
        a.group != b.group || plan_.of(ours).in_group != plan_.of(theirs).in_group ||
        upper_.group_of(id).size() != lower_.group_of(twins_[id]).size() || !has_same_globals(id)) {
      return false;
    }
    return std::equal(a.relocations.begin(), a.relocations.end(), b.relocations.begin(),
                      b.relocations.end(), [&](const Relocation& x, const Relocation& y) {
                        return x.offset == y.offset && x.type == y.type && points_alike(id, x, y);
                      });
  }

  bool points_alike(SectionId from, const Relocation& ours, const Relocation& theirs) {
    const Target a = plan_.target_of({upper_id_, from}, ours);
    const Target b = plan_.target_of({lower_id_, twins_[from]}, theirs);
    if (a.kind != b.kind) return false;
    if (a.kind != Target::own) {
      return a.addend == b.addend && a.stub_id == b.stub_id &&
             (a.kind != Target::name || a.symbol->name == b.symbol->name);
    }
    // A fallback also runs under ISAs that have no copy of it, and so no callee known to fit it.
    if (stubbable_callee(plan_, {upper_id_, from}, ours) != nullptr &&
        stubbable_callee(plan_, {lower_id_, twins_[from]}, theirs) != nullptr &&
        fallbacks_.count(upper_.section(from).name) == 0) {
      return true;
    }
    if (const auto literal = upper_.pooled_literal(ours)) {
      return literal == lower_.pooled_literal(theirs);
    }
    const SectionId to = a.symbol->section;
    if (to == no_id || b.symbol->section == no_id ||
        a.symbol->value + a.addend != b.symbol->value + b.addend) {
      return false;
    }
    if (plan_.of({upper_id_, to}).kind != SectionPlan::per_variant) {
      return plan_.of({upper_id_, to}).home == plan_.of({lower_id_, b.symbol->section}).home;
    }
    dependants_[to].push_back(from);
    return twins_[to] == b.symbol->section;
  }

  Plan& plan_;
  const SectionNames& fallbacks_;
  VariantId upper_id_, lower_id_;
  const Variant& upper_;
  const Variant& lower_;
  std::vector<SectionId> twins_;                    // in `lower_`
  std::vector<std::vector<SectionId>> dependants_;  // what cannot fold unless this does
};

// Visits all that a stub's fallback to a lower variant reaches, with the ISA that it then serves.
// `visit` returns whether to go on from that section.
template <class Visit>
void walk_fallbacks(const Plan& plan, Visit visit) {
  for (const Stub& stub : plan.stubs) {
    for (VariantId variant = 0; variant < plan.variant_count(); ++variant) {
      const Destination& to = stub.destinations[variant];
      if (to.place.section == no_id || to.variant == variant) continue;
      for (std::vector<SectionRef> pending = {{to.variant, to.place.section}}; !pending.empty();) {
        const SectionRef ref = plan.of(pending.back()).home;
        pending.pop_back();
        if (plan.of(ref).kind != SectionPlan::per_variant || !visit(ref, variant)) continue;
        for (const SectionId id : plan.variants[ref.variant].group_of(ref.section)) {
          pending.push_back({ref.variant, id});
        }
        for (const Relocation& relocation : plan.section(ref).relocations) {
          const Target target = plan.target_of(ref, relocation);
          if (target.kind == Target::own && target.symbol->section != no_id) {
            pending.push_back({ref.variant, target.symbol->section});
          }
        }
      }
    }
  }
}

}  // namespace

void plan_folding(Plan& plan) {
  SectionNames fallbacks;
  std::unordered_set<const Section*> seen;
  walk_fallbacks(plan, [&](SectionRef ref, VariantId /*variant*/) {
    fallbacks.insert(plan.section(ref).name);
    return seen.insert(&plan.section(ref)).second;
  });
  for (VariantId upper = 1; upper < plan.variant_count(); ++upper) {
    VariantId lower = upper - 1;
    while (!plan.can_run(upper, lower)) --lower;
    Folder(plan, upper, lower, fallbacks).fold();
  }
  // An inline function's name says which ISAs it serves, so that the linker swaps it only for a
  // copy that was checked for the same ones.
  walk_fallbacks(plan, [&](SectionRef ref, VariantId variant) {
    const bool is_new = (plan.of(ref).serves & mask_of(variant)) == 0;
    plan.of(ref).serves |= mask_of(variant);
    return is_new;
  });
}

}  // namespace isakit
