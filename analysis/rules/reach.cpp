#include "analysis/rules/reach.hpp"

#include <algorithm>

#include "analysis/rules/isa_names.hpp"

namespace isakit {
namespace {

const CodeRole* variant_of(const Module& module, std::uint32_t function) {
  const std::optional<CodeRole>& role = module.area_of(function).role;
  return role && role->kind == CodeRole::variant ? &*role : nullptr;
}

/// The variant that a stub branches to: the highest of its targets that the selection includes.
std::optional<std::size_t> variant_taken(const Module& module, std::uint32_t stub,
                                         const ReachRules& rules) {
  std::optional<std::size_t> taken;
  for (const Edge& edge : module.edges_of(stub)) {
    const CodeRole* variant = variant_of(module, edge.to);
    if (variant != nullptr && !is_dormant(module, edge.to, rules)) {
      taken = std::max(taken.value_or(0), variant->isa);
    }
  }
  return taken;
}

/// The stub of an on-call set that a stub of another set leads to under this selection, in place of
/// a function that the selected variant lacks.
std::optional<std::uint32_t> stand_in_taken(const Module& module, std::uint32_t stub,
                                            const ReachRules& rules) {
  const Routes& routes = module.routes;
  for (std::uint32_t at = routes.first[stub]; at < routes.first[stub + 1]; ++at) {
    const Route& route = routes.all[at];
    if (route.to < module.size() && routes.can_refuse[route.to] &&
        route.condition.holds(rules.selected))
      return route.to;
  }
  return std::nullopt;
}

}  // namespace

Rank ReachRules::rank_of(Gate gate) const {
  const std::array ranks = {Rank::start_up, Rank::running, flag_rank, Rank::tested};
  return ranks[static_cast<std::size_t>(gate)];
}

Rank ReachRules::rank_of(const Edge& edge) const {
  const std::array ranks = {Rank::start_up, callback_rank, pointer_rank};
  return std::max(ranks[edge.kind], rank_of(edge.gate));
}

bool is_dormant(const Module& module, std::uint32_t function, const ReachRules& rules) {
  const CodeRole* variant = variant_of(module, function);
  if (variant == nullptr) return false;
  const std::vector<Isa>& isas = module.sets[variant->set].isas;
  const std::optional<std::size_t> selected = rules.selected[variant->set];
  return !selected || !includes(isas[*selected].features, isas[variant->isa].features);
}

std::vector<Seed> loading_seeds(const Module& module, const ReachRules& rules) {
  std::vector<Seed> seeds;
  for (const Root& root : module.roots) {
    if (root.entrance == Entrance::exported) continue;
    // A variant's own table of methods is installed only by that variant.
    if (root.entrance == Entrance::method && is_dormant(module, root.function, rules)) continue;
    const bool is_later = root.entrance == Entrance::finaliser || root.entrance == Entrance::method;
    seeds.push_back({root.function, is_later ? Rank::running : Rank::start_up});
  }
  for (std::uint32_t function = 0; function < module.size(); ++function) {
    if (module.functions[function].is_pointed_to && !is_dormant(module, function, rules)) {
      seeds.push_back({function, rules.pointer_rank});
    }
  }
  return seeds;
}

std::vector<Seed> export_seeds(const Module& module, bool detects_cpu) {
  if (module.kind == Identity::program) return {};
  // A library that dispatches often exports its kernels too, without meaning them to be called.
  std::vector<bool> is_internal(module.size());
  if (detects_cpu) {
    for (std::uint32_t function = 0; function < module.size(); ++function) {
      for (const Edge& edge : module.edges_of(function)) {
        if (edge.to != function) is_internal[edge.to] = true;
      }
    }
  }
  std::vector<Seed> seeds;
  for (const Root& root : module.roots) {
    const std::uint32_t function = root.function;
    if (root.entrance != Entrance::exported || is_internal[function]) continue;
    if (detects_cpu && module.functions[function].is_pointed_to) continue;
    const std::string_view name = module.name_of(function);
    const bool warns = module.sets.empty()
                           ? names_an_isa(name) || names_an_isa(module.area_of(function).member)
                           : is_wide_vector_function(name);
    seeds.push_back({function, warns ? Rank::optional : Rank::exported});
  }
  return seeds;
}

std::uint32_t root_of(const Reach& reach, std::uint32_t function) {
  for (std::size_t left = reach.callers.size(); left != 0 && reach.callers[function] != no_function;
       --left) {
    function = reach.callers[function];
  }
  return function;
}

Reach find_reach(const Module& module, const std::vector<Seed>& seeds, const ReachRules& rules) {
  Reach reach{std::vector(module.size(), Rank::unreached), std::vector(module.size(), no_function)};
  std::array<std::vector<std::uint32_t>, static_cast<std::size_t>(Rank::unreached)> queues;
  const auto offer = [&](std::uint32_t function, Rank rank, std::uint32_t caller) {
    if (rank >= reach.ranks[function]) return;
    reach.ranks[function] = rank;
    reach.callers[function] = caller;
    queues[static_cast<std::size_t>(rank)].push_back(function);
  };
  for (const Seed& seed : seeds) offer(seed.function, seed.rank, no_function);
  for (std::size_t level = 0; level < queues.size(); ++level) {
    const auto rank = static_cast<Rank>(level);
    for (std::size_t at = 0; at < queues[level].size();) {  // it grows meanwhile
      const std::uint32_t function = queues[level][at++];
      if (reach.ranks[function] != rank) continue;
      const std::optional<CodeRole>& role = module.area_of(function).role;
      const bool is_stub = role && role->kind == CodeRole::stubs;
      const auto taken = is_stub ? variant_taken(module, function, rules) : std::nullopt;
      const auto stand_in = is_stub ? stand_in_taken(module, function, rules) : std::nullopt;
      if (stand_in) offer(*stand_in, rank, function);
      for (const Edge& edge : module.edges_of(function)) {
        if (is_stub && module.routes.can_refuse[edge.to]) continue;
        const CodeRole* variant = is_stub ? variant_of(module, edge.to) : nullptr;
        if (variant == nullptr) {
          offer(edge.to, std::max(rank, rules.rank_of(edge)), function);
        } else if (variant->isa == taken) {
          offer(edge.to, rank, function);
        }
      }
    }
  }
  return reach;
}

}  // namespace isakit
