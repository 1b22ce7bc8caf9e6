#include "isapack/wheel/plan.hpp"

#include <algorithm>
#include <set>

namespace isakit {
namespace {

/// How the wheels hold one file.
struct Holding {
  std::set<const Contents*> versions;
  std::size_t holders = 0;
  std::size_t users = 0;  ///< wheels in which another file needs it
};

std::map<std::string, Holding> survey(const std::vector<Wheel>& wheels, const Plan& plan) {
  std::map<std::string, Holding> holdings;
  for (std::size_t at = 0; at < wheels.size(); ++at) {
    std::set<std::string> needed;
    for (const auto& user : plan.dependencies[at])
      needed.insert(user.second.begin(), user.second.end());
    for (const auto& [member, file] : wheels[at].files) {
      Holding& holding = holdings[member];
      holding.versions.insert(file.contents.get());
      ++holding.holders;
      holding.users += needed.count(member);
    }
  }
  return holdings;
}

Fate own_fate(const std::vector<Wheel>& wheels, const std::string& member, const Holding& holding) {
  const Wheel& baseline = wheels.front();
  const bool constant = holding.versions.size() == 1, everywhere = holding.holders == wheels.size();
  const std::optional<Identity>& code = (*holding.versions.begin())->code;
  if (is_build_record(baseline, member)) return constant ? Fate::shared : Fate::copied;
  if (!code) return Fate::shared;
  // Above the architecture's own level, even code that never differs must refuse older CPUs.
  if (constant && everywhere && baseline.isa.features.none()) return Fate::shared;
  if (code->kind == Identity::program) return Fate::packed;
  return constant && !everywhere && holding.users == holding.holders ? Fate::bundled
                                                                     : Fate::proxied;
}

}  // namespace

Plan plan_merge(const std::vector<Wheel>& wheels) {
  Plan plan;
  for (const Wheel& wheel : wheels) plan.dependencies.push_back(find_dependencies(wheel));
  for (const auto& [member, holding] : survey(wheels, plan)) {
    plan.fates[member] = own_fate(wheels, member, holding);
  }
  // A library that never differs still needs a proxy if it must be loaded with builds that do.
  const auto is_proxied = [&](const std::string& member) {
    return plan.fates[member] == Fate::proxied;
  };
  for (std::size_t at = 0; at < wheels.size(); ++at) {
    for (const auto& [member, needed] : plan.dependencies[at]) {
      if (plan.fates[member] == Fate::shared &&
          wheels[at].find(member)->code->kind == Identity::library &&
          std::any_of(needed.begin(), needed.end(), is_proxied)) {
        plan.fates[member] = Fate::proxied;
      }
    }
  }
  return plan;
}

}  // namespace isakit
