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
  const std::array ranks = {Rank::start_up, Rank::running, flag_rank, Rank::tested,
                            Rank::unreached};
  return ranks[static_cast<std::size_t>(gate)];
}

Rank ReachRules::rank_of(const Edge& edge) const {
  const std::array ranks = {Rank::start_up, Rank::running, callback_rank, pointer_rank};
  return std::max(ranks[edge.kind], rank_of(edge.gate));
}

bool is_dormant(const Module& module, std::uint32_t function, const ReachRules& rules) {
  const CodeRole* variant = variant_of(module, function);
  if (variant == nullptr) return false;
  const std::vector<Isa>& isas = module.sets[variant->set].isas;
  const std::optional<std::size_t> selected = rules.selected[variant->set];
  return !selected || !includes(isas[*selected].features, isas[variant->isa].features);
}

bool is_named_for(const Module& module, std::uint32_t function, FeatureSet lacking) {
  const std::string_view name = module.name_of(function);
  if (!module.sets.empty()) return is_wide_vector_function(name);
  return (module.needs & lacking).any() &&
         (warns_of(module.arch, name, module.needs & lacking) ||
          warns_of(module.arch, module.area_of(function).member, module.needs & lacking));
}

std::vector<Seed> loading_seeds(const CallGraph& graph, const ReachRules& rules,
                                FeatureSet lacking) {
  const Module& module = graph.module;
  // Java or JavaScript may ask first, and then choose which method to call.
  const bool tells_host =
      !module.is_python_module && graph.loss && graph.loss->kind == Loss::returned;
  std::vector<Seed> seeds;
  for (const Root& root : module.roots) {
    if (root.entrance == Entrance::exported) continue;
    const bool is_method = root.entrance == Entrance::method;
    // A table of methods may be one ISA's own, which is installed only on such a CPU.
    const bool is_withheld = !graph.is_withheld.empty() && graph.is_withheld[root.function];
    if (is_method && (is_withheld || is_dormant(module, root.function, rules))) continue;
    Rank rank = is_method || root.entrance == Entrance::finaliser ? Rank::running : Rank::start_up;
    if (is_method && (tells_host || is_named_for(module, root.function, lacking)))
      rank = Rank::optional;
    seeds.push_back({root.function, rank, true});
  }
  for (std::uint32_t function = 0; function < module.size(); ++function) {
    const bool counts = rules.needs_live_table && function < module.first_import
                            ? graph.is_in_live_table[function]
                            : module.functions[function].is_pointed_to;
    if (counts && !is_dormant(module, function, rules))
      seeds.push_back({function, rules.pointer_rank});
  }
  return seeds;
}

std::vector<Seed> export_seeds(const CallGraph& graph, FeatureSet lacking) {
  const Module& module = graph.module;
  if (module.kind == Identity::program) return {};
  // A library that dispatches often exports its kernels too, without meaning them to be called.
  std::vector<bool> is_internal(module.size());
  for (std::uint32_t function = 0; graph.detects_cpu && function < module.size(); ++function) {
    is_internal[function] = is_internal[function] || module.functions[function].is_pointed_to;
    for (const Edge& edge : module.edges_of(function)) {
      if (edge.to != function) is_internal[edge.to] = true;
    }
  }
  std::vector<Seed> seeds;
  for (const Root& root : module.roots) {
    if (root.entrance != Entrance::exported || is_internal[root.function]) continue;
    seeds.push_back({root.function, is_named_for(module, root.function, lacking) ? Rank::optional
                                                                                 : Rank::exported});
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

Reach find_reach(const CallGraph& graph, const std::vector<Seed>& seeds, const ReachRules& rules) {
  const Module& module = graph.module;
  Reach reach{std::vector(module.size(), Rank::unreached), std::vector(module.size(), no_function)};
  std::array<std::vector<std::uint32_t>, static_cast<std::size_t>(Rank::unreached)> queues;
  const auto enter = [&](std::uint32_t function, Rank rank, std::uint32_t caller) {
    if (rank >= reach.ranks[function]) return;
    reach.ranks[function] = rank;
    reach.callers[function] = caller;
    queues[static_cast<std::size_t>(rank)].push_back(function);
  };
  const auto offer = [&](std::uint32_t function, Rank rank, std::uint32_t caller) {
    enter(function, rank, caller);
    const CallGraph::Evaluated* own = graph.evaluation_of(function);
    if (own != nullptr && own->choice) enter(*own->choice, rank, caller);
  };
  for (const Seed& seed : seeds) {
    seed.is_loading ? enter(seed.function, seed.rank, no_function)
                    : offer(seed.function, seed.rank, no_function);
  }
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
      for (const Edge& edge : graph.edges_of(function)) {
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
