#include "dispatch/rewrite/inner_calls.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace isakit {
namespace {

// A stub's cost shows beside a callee this short, so its callers stay per variant.
constexpr std::uint64_t shortest_callee = 64;

// Compilers also name pieces of a function, such as f.cold, which are entered with the flags and
// the red zone in use. These suffixes are known to mark whole functions.
bool is_whole_function(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '.');
  return !starts_with(name, "OUTLINED_") &&
         std::all_of(parts.begin() + 1, parts.end(), [](std::string_view part) {
           return part == "part" || part == "isra" || part == "constprop" || part == "localalias" ||
                  part.find_first_not_of("0123456789") == std::string_view::npos;
         });
}

// Each call site uses only its own variants' destinations, so sites that agree can share a stub.
bool try_to_merge(Stub& known, const Stub& added) {
  for (std::size_t at = 0; at < known.destinations.size(); ++at) {
    const Destination& had = known.destinations[at];
    const Destination& wanted = added.destinations[at];
    if (!had.is_missing() && !wanted.is_missing() && !(had == wanted)) return false;
  }
  for (std::size_t at = 0; at < known.destinations.size(); ++at) {
    if (known.destinations[at].is_missing()) known.destinations[at] = added.destinations[at];
  }
  return true;
}

class CallPlanner {
 public:
  explicit CallPlanner(Plan& plan) : plan_(plan) {}

  /// `copies` are the sections that one stands for, itself first.
  void add(const std::vector<SectionRef>& copies) {
    const std::vector<Relocation>& relocations = plan_.section(copies.front()).relocations;
    for (std::size_t index = 0; index < relocations.size(); ++index) {
      Stub stub;
      stub.kind = Stub::inner_call;
      stub.model = stubbable_callee(plan_, copies.front(), relocations[index]);
      if (stub.model == nullptr || !find_destinations(copies, index, stub)) continue;
      const Place site{copies.front().section, relocations[index].offset};
      plan_.stub_in_slot[copies.front().variant][site] = share(std::move(stub));
    }
  }

 private:
  // Returns whether they lead to different code.
  bool find_destinations(const std::vector<SectionRef>& copies, std::size_t index, Stub& stub) {
    const SectionRef first = plan_.of({copies.front().variant, stub.model->section}).home;
    bool is_different = false;
    stub.destinations.resize(plan_.variant_count());
    for (const SectionRef& copy : copies) {
      const Symbol* callee = stubbable_callee(plan_, copy, plan_.section(copy).relocations[index]);
      if (callee == nullptr) return false;  // then folding has made sure that they agree
      stub.destinations[copy.variant] = {copy.variant, {callee->section, 0}, {}};
      is_different |= plan_.of({copy.variant, callee->section}).home != first;
    }
    return is_different;
  }

  StubId share(Stub stub) {
    std::vector<StubId>& known = stubs_for_[stub.model->name];
    for (const StubId id : known) {
      if (try_to_merge(plan_.stubs[id], stub)) return id;
    }
    known.push_back(static_cast<StubId>(plan_.stubs.size()));
    plan_.stubs.push_back(std::move(stub));
    return known.back();
  }

  Plan& plan_;
  std::unordered_map<std::string_view, std::vector<StubId>> stubs_for_;
};

}  // namespace

const Symbol* stubbable_callee(const Plan& plan, SectionRef from, const Relocation& relocation) {
  const Variant& variant = plan.variants[from.variant];
  const Reference to = variant.resolve(plan.section(from), relocation);
  if (to.use != Reference::branch || to.place.offset != 0 || to.place.section == from.section) {
    return nullptr;
  }
  const Symbol* function = variant.function_at(to.place);
  if (function == nullptr || function->type != Symbol::function ||
      variant.section(function->section).size() < shortest_callee ||
      !is_whole_function(function->name) || plan.target_of(from, relocation).kind != Target::own) {
    return nullptr;
  }
  // Nothing outside a group may use its local symbols.
  const bool is_grouped = plan.of({from.variant, function->section}).in_group;
  return is_grouped && function->is_local() ? nullptr : function;
}

void plan_inner_calls(Plan& plan) {
  std::vector<std::vector<std::vector<SectionRef>>> copies;
  for (VariantId variant = 0; variant < plan.variant_count(); ++variant) {
    copies.emplace_back(plan.variants[variant].section_count());
    for (SectionId id = 0; id < plan.variants[variant].section_count(); ++id) {
      const SectionRef home = plan.of({variant, id}).home;
      if (home.variant == variant || !plan.section(home).is_code()) continue;
      std::vector<SectionRef>& list = copies[home.variant][home.section];
      if (list.empty()) list.push_back(home);
      list.push_back({variant, id});
    }
  }
  CallPlanner planner(plan);
  for (const auto& of_variant : copies) {
    for (const std::vector<SectionRef>& list : of_variant) {
      if (!list.empty()) planner.add(list);
    }
  }
}

}  // namespace isakit
