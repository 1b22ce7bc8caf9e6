// Data that other files can reach exists once. Where the variants disagree about it, a constant
// that every file carries its own copy of stays per variant, and anything else is refused.
#include <algorithm>

#include "dispatch/rewrite/data_graph.hpp"
#include "formats/section_kinds.hpp"
#include "formats/symbol_kinds.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::size_t no_node = ~std::size_t{0};

bool may_stay_per_variant(const Plan& plan, const DataNode& node) {
  return std::all_of(node.members.begin(), node.members.end(), [&](SectionRef member) {
    const Section& section = plan.section(member);
    if (section.group.empty() || (is_user_named(section) && has_bounds_symbols(section))) {
      return node.points_into_code &&
             !plan.variants[member.variant].defines_globals(member.section);
    }
    return node.points_into_code || !is_writable(section);
  });
}

// A class with a virtual function that is not inline has its vtable in one file, for all the
// others.
bool is_only_vtable(const Plan& plan, SectionRef ref) {
  const Variant& variant = plan.variants[ref.variant];
  const std::string& name = plan.section(ref).group;
  const Symbol* const vtable = starts_with(name, "_ZTV") ? variant.global(name) : nullptr;
  if (vtable == nullptr || vtable->section == no_id) return false;
  const std::string type = name[4] == 'N' ? name.substr(5, name.size() - 6) : name.substr(4);
  const std::vector<Relocation>& slots = variant.section(vtable->section).relocations;
  return std::any_of(slots.begin(), slots.end(), [&](const Relocation& slot) {
    const Symbol* const function = variant.resolve(variant.section(vtable->section), slot).symbol;
    if (function == nullptr || !starts_with(function->name, "_ZN")) return false;
    return function->name.find(type) == function->name.find_first_not_of("KVRO", 3) &&
           (function->section == no_id || variant.section(function->section).group.empty());
  });
}

// Whether the set must have a constant of a header's to itself. Type information and one-byte tags
// are compared by address, and do not follow the ISA.
bool is_kept_apart(const Plan& plan, const DataNode& node) {
  const SectionRef first = node.members.front();
  const std::string& name = plan.section(first).group;
  if (!node.is_root || name.empty() || plan.section(first).size() <= 1 ||
      is_type_information(name) || plan.facts.instantiated.count(name) != 0 ||
      is_only_vtable(plan, first)) {
    return false;
  }
  return plan.facts.dependent.count(name) != 0 || node.points_at_own_name ||
         (!node.slots.empty() && node.members.size() != plan.variant_count());
}

// The variants may have only part of what differs, so only a vtable is trusted to be the
// same in every object.
bool can_have_own_name(const Plan& plan, const DataNode& node) {
  const Section& section = plan.section(node.members.front());
  return !plan.is_imported(section.group) &&
         (is_class_table(section.group) || plan.facts.dependent.count(section.group) == 0);
}

class DataPlanner {
 public:
  explicit DataPlanner(Plan& plan)
      : plan_(plan), nodes_(build_data_graph(plan)), users_(nodes_.size()) {
    for (std::size_t id = 0; id < nodes_.size(); ++id) {
      for (const std::size_t target : nodes_[id].targets) users_[target].push_back(id);
    }
  }

  void decide() {
    const std::vector<std::size_t> differing =
        propagate([&](const DataNode& node) { return !node.difference.empty(); });
    const std::vector<std::size_t> unfit = propagate([&](const DataNode& node) {
      return !is_required(node) &&
             (node.points_at_private_inline ||
              (is_kept_apart(plan_, node) && !can_have_own_name(plan_, node)));
    });
    std::vector<std::size_t> exported;
    for (std::size_t id = 0; id < nodes_.size(); ++id) {
      if (is_required(nodes_[id])) {
        if (differing[id] != no_node) refuse(nodes_[id], nodes_[differing[id]]);
        exported.push_back(id);
      } else if (nodes_[id].is_root && differing[id] == no_node && unfit[id] == no_node) {
        exported.push_back(id);
        if (is_kept_apart(plan_, nodes_[id])) take_own_names(nodes_[id]);
      } else if (nodes_[id].is_root) {
        for (const SectionRef& member : nodes_[id].members) plan_.of(member).has_address = true;
      }
    }
    share(exported);
  }

 private:
  void take_own_names(const DataNode& node) {
    const SectionRef first = node.members.front();
    const Variant& variant = plan_.variants[first.variant];
    for (const SectionId id : variant.group_of(first.section)) {
      for (const Symbol* symbol : variant.symbols_in(id)) {
        if (!symbol->is_local())
          plan_.own_names.emplace(symbol->name, node.members.size() == plan_.variant_count());
      }
    }
  }

  bool is_required(const DataNode& node) const {
    return node.is_root && !may_stay_per_variant(plan_, node);
  }

  // For each node, one that it leads to and that has the fault. A root that must be shared passes
  // nothing on: it is refused or it is sound.
  template <class Test>
  std::vector<std::size_t> propagate(Test has_fault) const {
    std::vector<std::size_t> causes(nodes_.size(), no_node);
    std::vector<std::size_t> pending;
    for (std::size_t id = 0; id < nodes_.size(); ++id) {
      if (has_fault(nodes_[id])) pending.push_back(causes[id] = id);
    }
    while (!pending.empty()) {
      const std::size_t id = pending.back();
      pending.pop_back();
      if (is_required(nodes_[id])) continue;
      for (const std::size_t user : users_[id]) {
        if (causes[user] != no_node) continue;
        causes[user] = causes[id];
        pending.push_back(user);
      }
    }
    return causes;
  }

  [[noreturn]] void refuse(const DataNode& root, const DataNode& cause) const {
    if (&root == &cause) throw Error(describe(plan_, root) + " " + cause.difference);
    const std::string fault = cause.difference.substr(0, cause.difference.find(". "));
    throw Error(describe(plan_, root) + " points at " + describe(plan_, cause) + " which " + fault +
                ". Variants share the data that other files can reach: make it the same for every "
                "ISA, or return the pointer from a function.");
  }

  void share(const std::vector<std::size_t>& exported) {
    std::vector<bool> is_reached(nodes_.size());
    std::vector<const DataNode*> reached;
    for (std::vector<std::size_t> pending = exported; !pending.empty();) {
      const std::size_t id = pending.back();
      pending.pop_back();
      if (is_reached[id]) continue;
      is_reached[id] = true;
      reached.push_back(&nodes_[id]);
      pending.insert(pending.end(), nodes_[id].targets.begin(), nodes_[id].targets.end());
    }
    // Nodes that more variants have come first, so that the others find their stubs made.
    std::sort(reached.begin(), reached.end(), [](const DataNode* a, const DataNode* b) {
      return std::pair(b->members.size(), a) < std::pair(a->members.size(), b);
    });
    for (const DataNode* node : reached) {
      unite(*node);
      add_stubs(*node);
    }
    for (const std::size_t id : exported) {
      plan_.of(home_of(nodes_[id].members.front())).kind = SectionPlan::exported;
    }
    std::map<std::tuple<VariantId, SectionId, VariantId>, SectionId> taken;
    for (const DataNode* node : reached) {
      for (const SectionRef& member : node->members) {
        const SectionRef home = plan_.of(member).home = home_of(member);
        plan_.of(member).kind = plan_.of(home).kind;
        const auto twin =
            taken.try_emplace({home.variant, home.section, member.variant}, member.section);
        if (twin.first->second != member.section && is_writable(plan_.section(member))) {
          throw Error("shared data points at " + describe(plan_, *node) +
                      " for one ISA and at a different variable for another. Variants share data: "
                      "make the pointer the same for every ISA, or return it from a function.");
        }
      }
    }
  }

  SectionRef home_of(SectionRef section) const {
    while (plan_.of(section).home != section) section = plan_.of(section).home;
    return section;
  }

  void unite(const DataNode& node) {
    for (const SectionRef& member : node.members) {
      SectionRef kept = home_of(node.members.front());
      SectionRef other = home_of(member);
      if (other.variant < kept.variant) std::swap(kept, other);
      plan_.of(other).home = kept;
      plan_.of(member).kind = SectionPlan::shared;
    }
  }

  void add_stubs(const DataNode& node) {
    for (const DataNode::Slot& slot : node.slots) {
      const StubId id = plan_.add_stub(slot.stub);
      for (const SectionRef& member : node.members) {
        plan_.stub_in_slot[member.variant][{member.section, slot.offset}] = id;
        refuse_second_address(node, slot.stub.destinations[member.variant], id);
      }
    }
  }

  // A function that fills two slots for one ISA and only one of them for another has two stubs.
  // Code that takes its address could compare equal to only one.
  void refuse_second_address(const DataNode& node, const Destination& to, StubId id) const {
    const auto taken = plan_.taken_addresses[to.variant].find(to.place);
    if (plan_.stubs_at[to.variant].at(to.place).front() == id ||
        taken == plan_.taken_addresses[to.variant].end() || !taken->second) {
      return;
    }
    throw Error(describe(plan_, node) + " points at " +
                quoted(demangle(plan_.variants[to.variant].function_at(to.place)->name)) + " for " +
                plan_.isa_name(to.variant) +
                " and at another function for another ISA, so that function would have two "
                "addresses. Put the #if inside one function instead.");
  }

  Plan& plan_;
  std::vector<DataNode> nodes_;
  std::vector<std::vector<std::size_t>> users_;
};

}  // namespace

void plan_shared_data(Plan& plan) { DataPlanner(plan).decide(); }

}  // namespace isakit
