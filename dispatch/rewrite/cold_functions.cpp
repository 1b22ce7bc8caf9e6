// Under a plan, a function that neither gains nor means something else at an ISA runs a lower
// variant's copy. Only stubs are led there: a direct call may rely on its callee's registers or on
// a clone's constants, so callees follow their callers.
//
// Each variant has its own file-local variables, and its own addresses of local functions. So the
// functions that share any of those move together or not at all.
#include <algorithm>
#include <numeric>

#include "dispatch/rewrite/plan.hpp"
#include "formats/section_kinds.hpp"

namespace isakit {
namespace {

using Edges = std::vector<std::vector<SectionId>>;

std::vector<bool> closure(const Edges& edges, std::vector<SectionId> pending) {
  std::vector<bool> is_reached(edges.size());
  while (!pending.empty()) {
    const SectionId id = pending.back();
    pending.pop_back();
    if (is_reached[id]) continue;
    is_reached[id] = true;
    pending.insert(pending.end(), edges[id].begin(), edges[id].end());
  }
  return is_reached;
}

// Compilers number the statics of functions anew for each ISA.
bool is_numbered(std::string_view name) {
  const std::size_t stem_end = name.find_last_not_of("0123456789");
  return stem_end + 1 < name.size() && stem_end != name.npos && name[stem_end] == '.';
}

// What one variant's sections lead to without passing a stub.
struct SectionGraph {
  Edges uses, users;
  std::vector<SectionId> anchors;  // kept whatever becomes of the stubs
  std::vector<bool> has_state;     // it has an identity, or leads to something that has
  std::size_t first_node = 0;
};

class ColdFunctions {
 public:
  explicit ColdFunctions(Plan& plan) : plan_(plan), graphs_(plan.variant_count()) {
    find_even_constants();
    std::size_t nodes = plan.stubs.size() + 1;
    for (VariantId variant = 0; variant < plan.variant_count(); ++variant) {
      graphs_[variant].first_node = nodes;
      nodes += plan.variants[variant].section_count();
    }
    leaders_.resize(nodes);
    std::iota(leaders_.begin(), leaders_.end(), 0);
    for (VariantId variant = 0; variant < plan.variant_count(); ++variant) {
      build_graph(variant);
      join_by_state(variant);
    }
  }

  void thin_out(VariantId variant, VariantId lower, const NameSet& needed) {
    const std::vector<StubId> cold = find_cold(variant, lower, needed);
    std::vector<SectionId> roots = graphs_[variant].anchors, cold_entries;
    for (StubId id = 0; id < plan_.stubs.size(); ++id) {
      const bool is_cold = std::binary_search(cold.begin(), cold.end(), id);
      for (VariantId each = 0; each < plan_.variant_count(); ++each) {
        const Destination& to = plan_.stubs[id].destinations[each];
        if (to.variant == variant && to.place.section != no_id)
          (is_cold && each == variant ? cold_entries : roots).push_back(to.place.section);
      }
    }
    const std::vector<bool> is_live = closure(graphs_[variant].uses, roots),
                            was_used = closure(graphs_[variant].uses, cold_entries);
    for (SectionId id = 0; id < is_live.size(); ++id)
      plan_.of({variant, id}).is_dropped = was_used[id] && !is_live[id];
    for (const StubId id : cold) {
      std::vector<Destination>& destinations = plan_.stubs[id].destinations;
      // A copy that stays as another function's callee may as well be used, if it can be alone.
      const SectionId entry = destinations[variant].place.section;
      if (is_live[entry] && !has_state(plan_.stubs[id])) continue;
      destinations[variant] = destinations[lower];
      moved_.push_back(leader(id));
    }
  }

  // Folding pairs variables by names that may be numbered differently, which is safe only as long
  // as one variant runs.
  void keep_variables_apart() {
    std::sort(moved_.begin(), moved_.end());
    for (VariantId variant = 0; variant < plan_.variant_count(); ++variant) {
      for (SectionId id = 0; id < plan_.variants[variant].section_count(); ++id) {
        plan_.of({variant, id}).has_address |=
            is_writable(plan_.section({variant, id})) &&
            std::binary_search(moved_.begin(), moved_.end(), leader(node({variant, id})));
      }
    }
  }

 private:
  // The nodes are the stubs, one for all that cannot move, and the sections.
  std::size_t fixed_node() const { return plan_.stubs.size(); }
  std::size_t node(SectionRef ref) const { return graphs_[ref.variant].first_node + ref.section; }

  std::size_t leader(std::size_t node) {
    while (leaders_[node] != node) node = leaders_[node] = leaders_[leaders_[node]];
    return node;
  }

  void join(std::size_t a, std::size_t b) { leaders_[leader(a)] = leader(b); }

  bool has_state(const Stub& stub) const {
    return std::any_of(stub.destinations.begin(), stub.destinations.end(), [&](const auto& to) {
      return to.place.section != no_id && graphs_[to.variant].has_state[to.place.section];
    });
  }

  // Folding is sure to give one address to a table that every variant has alike, under one name.
  void find_even_constants() {
    std::unordered_map<std::string_view, std::vector<SectionRef>> namesakes;
    for (VariantId variant = 0; variant < plan_.variant_count(); ++variant) {
      for (SectionId id = 0; id < plan_.variants[variant].section_count(); ++id)
        namesakes[plan_.section({variant, id}).name].push_back({variant, id});
    }
    for (const auto& [name, refs] : namesakes) {
      const Section& first = plan_.section(refs.front());
      bool is_even = refs.size() == plan_.variant_count() && !is_numbered(name);
      for (VariantId variant = 0; variant < refs.size() && is_even; ++variant) {
        const Section& each = plan_.section(refs[variant]);
        is_even = refs[variant].variant == variant && each.bytes == first.bytes &&
                  each.zeros == first.zeros && each.flags == first.flags &&
                  each.relocations.empty() && each.group.empty();
      }
      if (is_even) even_constants_.emplace(name);
    }
  }

  bool has_identity(SectionRef ref) const {
    const Section& section = plan_.section(ref);
    if (!section.is_loaded() || section.owner != no_id || is_constant_pool(section)) return false;
    return plan_.of(ref).has_address || is_writable(section) ||
           (!section.is_code() && !plan_.variants[ref.variant].symbols_in(ref.section).empty() &&
            even_constants_.count(section.name) == 0);
  }

  void build_graph(VariantId id) {
    const Variant& variant = plan_.variants[id];
    SectionGraph& graph = graphs_[id];
    graph.uses.resize(variant.section_count());
    graph.users.resize(variant.section_count());
    std::vector<SectionId> identities;
    const auto link = [&](SectionId from, SectionId to) {
      if (plan_.of({id, to}).kind != SectionPlan::per_variant) return;
      graph.uses[from].push_back(to);
      graph.users[to].push_back(from);
    };
    for (SectionId from = 0; from < variant.section_count(); ++from) {
      const Section& section = variant.section(from);
      if (section.owner != no_id) link(section.owner, from);
      if (plan_.of({id, from}).in_group) {
        link(from, variant.group_of(from).front());
        link(variant.group_of(from).front(), from);
      }
      if (!section.is_loaded()) continue;
      if (plan_.of({id, from}).kind == SectionPlan::per_variant && has_identity({id, from}))
        identities.push_back(from);
      for (const Relocation& relocation : section.relocations) {
        const Target target = plan_.target_of({id, from}, relocation);
        if (target.kind != Target::own || target.symbol->section == no_id) continue;
        link(from, target.symbol->section);
        if (variant.is_in_code(*target.symbol) &&
            variant.resolve(section, relocation).use == Reference::address)
          identities.push_back(target.symbol->section);
      }
    }
    graph.has_state = closure(graph.users, identities);
    graph.anchors = find_anchors(id);
  }

  std::vector<SectionId> find_anchors(VariantId variant) const {
    constexpr std::uint64_t retained = 0x200000;  // SHF_GNU_RETAIN
    std::vector<SectionId> entries, anchors;
    for (const Stub& stub : plan_.stubs) {
      const Destination& to = stub.destinations[variant];
      if (to.variant == variant && to.place.section != no_id) entries.push_back(to.place.section);
    }
    const std::vector<bool> is_behind_a_stub = closure(graphs_[variant].uses, entries);
    for (SectionId id = 0; id < is_behind_a_stub.size(); ++id) {
      const Section& section = plan_.section({variant, id});
      const bool is_found_otherwise = plan_.of({variant, id}).has_address ||
                                      (section.flags & retained) != 0 ||
                                      has_bounds_symbols(section);
      if (!is_behind_a_stub[id] || is_found_otherwise) anchors.push_back(id);
    }
    return anchors;
  }

  void join_by_state(VariantId variant) {
    const SectionGraph& graph = graphs_[variant];
    const auto tie = [&](std::size_t user, SectionId used) {
      if (graph.has_state[used]) join(user, node({variant, used}));
    };
    for (SectionId from = 0; from < graph.uses.size(); ++from) {
      for (const SectionId to : graph.uses[from]) tie(node({variant, from}), to);
    }
    for (const SectionId anchor : graph.anchors) tie(fixed_node(), anchor);
    for (StubId id = 0; id < plan_.stubs.size(); ++id) {
      const Destination& to = plan_.stubs[id].destinations[variant];
      if (to.variant == variant && to.place.section != no_id) tie(id, to.place.section);
    }
  }

  // A slot of a shared table may hold another function at each ISA.
  bool can_move(const Stub& stub, VariantId variant, VariantId lower) const {
    const Destination &own = stub.destinations[variant], &other = stub.destinations[lower];
    if (stub.kind != Stub::function || stub.lends ||
        (stub.linkage != Stub::plain && stub.linkage != Stub::merged) || own.variant != variant)
      return false;
    const Symbol* const ours = plan_.variants[variant].function_at(own.place);
    const Symbol* const theirs = plan_.variants[other.variant].function_at(other.place);
    return ours != nullptr && theirs != nullptr && ours->name == theirs->name;
  }

  std::vector<bool> leading_to(VariantId id, const NameSet& functions) const {
    std::vector<SectionId> sections;
    for (const Symbol& symbol : plan_.variants[id].object().symbols) {
      if (symbol.section != no_id && functions.count(symbol.name) != 0)
        sections.push_back(symbol.section);
    }
    return closure(graphs_[id].users, sections);
  }

  // In order.
  std::vector<StubId> find_cold(VariantId variant, VariantId lower, const NameSet& needed) {
    std::vector<std::vector<bool>> is_needed;
    for (VariantId id = 0; id <= variant; ++id) is_needed.push_back(leading_to(id, needed));
    std::vector<bool> stays(leaders_.size());
    stays[leader(fixed_node())] = true;
    for (StubId id = 0; id < plan_.stubs.size(); ++id) {
      const Stub& stub = plan_.stubs[id];
      const auto leads_to_needed = [&](VariantId each) {
        const Destination& to = stub.destinations[each];
        return is_needed[to.variant][to.place.section];
      };
      if (!can_move(stub, variant, lower) || leads_to_needed(variant) || leads_to_needed(lower))
        stays[leader(id)] = true;
    }
    std::vector<StubId> cold;
    for (StubId id = 0; id < plan_.stubs.size(); ++id) {
      if (!stays[leader(id)]) cold.push_back(id);
    }
    return cold;
  }

  Plan& plan_;
  std::vector<SectionGraph> graphs_;
  NameSet even_constants_;
  std::vector<std::size_t> leaders_;  // of the groups that move together
  std::vector<std::size_t> moved_;
};

}  // namespace

void plan_cold_functions(Plan& plan) {
  if (plan.facts.needed_copies.empty() || plan.variant_count() == 1) return;
  ColdFunctions functions(plan);
  for (VariantId variant = 1; variant < plan.variant_count(); ++variant) {
    const NeededCopies& needed = plan.facts.needed_copies[plan.isa_of[variant]];
    if (needed.others_from)
      functions.thin_out(variant, plan.variant_of[*needed.others_from], needed.functions);
  }
  functions.keep_variables_apart();
}

}  // namespace isakit
