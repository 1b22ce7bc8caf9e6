#include "analysis/rules/hits.hpp"

#include <algorithm>
#include <map>

namespace isakit {

std::vector<Hit> find_hits(const CallGraph& graph, const Reach& reach, const ReachRules& rules,
                           FeatureSet lacking) {
  std::vector<Hit> hits;
  if ((graph.module.needs & lacking).none()) return hits;
  for (std::uint32_t function = 0; function < graph.module.first_import; ++function) {
    const Rank reached = reach.ranks[function];
    Hit hit{function};
    for (const Site& site : graph.sites_of(function)) {
      if ((site.needs & lacking).none() ||
          (rules.trusts_unknown && (site.needs & unknown_feature).any()))
        continue;
      const Rank rank = std::max(reached, rules.rank_of(site.gate));
      // XGETBV is part of detection, and harmless wherever any test may come first.
      const std::optional<CodeRole>& role = graph.module.area_of(function).role;
      const bool is_loader = role && role->kind == CodeRole::loader;
      if (site.reads_os_state && (rank > Rank::running || is_loader)) continue;
      if (site.gate < Gate::tested) hit.lacking |= site.needs & lacking;
      if (hit.site != nullptr && rank >= hit.rank) continue;
      hit.site = &site;
      hit.rank = rank;
    }
    if (hit.site == nullptr) continue;
    if (reached != Rank::unreached || !is_dormant(graph.module, function, rules))
      hits.push_back(hit);
  }
  std::stable_sort(hits.begin(), hits.end(),
                   [](const Hit& a, const Hit& b) { return a.rank < b.rank; });
  return hits;
}

std::vector<Hit> loosely_gated(const CallGraph& graph, const Reach& reach,
                               const std::vector<Hit>& hits) {
  std::vector<bool> is_hit(graph.module.size()), is_loose(graph.module.size());
  for (const Hit& hit : hits) is_hit[hit.function] = hit.rank <= Rank::flagged;
  std::vector<std::uint32_t> work;
  const auto loosen = [&](std::uint32_t function) {
    if (!is_loose[function]) work.push_back(function);
    is_loose[function] = true;
  };
  for (std::uint32_t function = 0; function < graph.module.size(); ++function) {
    if (reach.ranks[function] == Rank::optional) continue;
    if (reach.ranks[function] < Rank::flagged) loosen(function);
    if (reach.ranks[function] > Rank::flagged || is_hit[function]) continue;
    for (const Edge& edge : graph.edges_of(function)) {
      if (edge.kind == Edge::call && edge.gate == Gate::open) loosen(edge.to);
    }
  }
  while (!work.empty()) {
    const std::uint32_t function = work.back();
    work.pop_back();
    if (is_hit[function]) continue;
    for (const Edge& edge : graph.edges_of(function)) {
      if (edge.kind == Edge::call && edge.gate == Gate::always) loosen(edge.to);
    }
  }
  std::vector<Hit> loose;
  std::copy_if(hits.begin(), hits.end(), std::back_inserter(loose),
               [&](const Hit& hit) { return hit.rank == Rank::flagged && is_loose[hit.function]; });
  return loose;
}

std::optional<Hit> leaked_hit(const CallGraph& graph, const Leak& leak,
                              const std::vector<Hit>& hits, Reach& reach) {
  constexpr std::size_t widest_search = 1000;
  std::map<std::uint32_t, const Hit*> needy;
  for (const Hit& hit : hits) {
    if ((hit.lacking & leak.features).any()) needy.emplace(hit.function, &hit);
  }
  std::map<std::uint32_t, int> sides;               // how many of them lead to a function
  std::map<std::uint32_t, std::uint32_t> fallback;  // its caller on a side that starts harmlessly
  for (const Edge& side : graph.edges_of(leak.function)) {
    std::map<std::uint32_t, std::uint32_t> callers = {{side.to, leak.function}};
    std::vector<std::uint32_t> work = {side.to};
    for (std::size_t at = 0; at < work.size() && at < widest_search; ++at) {
      ++sides[work[at]];
      for (const Edge& edge : graph.edges_of(work[at])) {
        const bool follows = edge.kind == Edge::call && edge.gate <= Gate::open;
        if (follows && callers.emplace(edge.to, work[at]).second) work.push_back(edge.to);
      }
    }
    if (needy.count(side.to) == 0) fallback.insert(callers.begin(), callers.end());
  }
  const Hit* shared = nullptr;
  for (const auto& [function, hit] : needy) {
    if (sides[function] > (shared != nullptr ? sides[shared->function] : 1)) shared = hit;
  }
  if (shared == nullptr) return std::nullopt;
  for (std::uint32_t at = shared->function; at != leak.function && fallback.count(at) != 0;) {
    reach.callers[at] = fallback[at];
    fallback.erase(at);
    at = reach.callers[at];
  }
  return *shared;
}

bool is_behind_test(const CallGraph& graph, const Reach& reach, std::uint32_t function) {
  const auto decides = [&](std::uint32_t each) {
    const CallGraph::Evaluated* own = graph.evaluation_of(each);
    return own != nullptr && own->decides;
  };
  for (std::size_t left = reach.callers.size(); left != 0 && function != no_function; --left) {
    const auto is_its_resolver = [&](const auto& each) { return each.second.choice == function; };
    if (decides(function) ||
        std::any_of(graph.evaluated.begin(), graph.evaluated.end(), is_its_resolver))
      return true;
    function = reach.callers[function];
  }
  return false;
}

std::size_t count_affected_exports(const CallGraph& graph, const Reach& reach,
                                   const ReachRules& rules, const std::vector<Hit>& hits) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> calls;  // callee, caller
  for (std::uint32_t function = 0; function < graph.module.size(); ++function) {
    if (reach.ranks[function] != Rank::exported) continue;
    for (const Edge& edge : graph.edges_of(function)) {
      if (rules.rank_of(edge) <= Rank::exported) calls.emplace_back(edge.to, function);
    }
  }
  std::sort(calls.begin(), calls.end());
  std::vector<bool> is_affected(graph.module.size());
  std::vector<std::uint32_t> work;
  const auto affect = [&](std::uint32_t function) {
    if (!is_affected[function]) work.push_back(function);
    is_affected[function] = true;
  };
  for (const Hit& hit : hits) {
    if (hit.rank == Rank::exported) affect(hit.function);
  }
  std::size_t count = 0;
  while (!work.empty()) {
    const std::uint32_t callee = work.back();
    work.pop_back();
    count += reach.callers[callee] == no_function ? 1 : 0;
    auto call = std::lower_bound(calls.begin(), calls.end(), std::pair(callee, 0U));
    for (; call != calls.end() && call->first == callee; ++call) affect(call->second);
  }
  return count;
}

}  // namespace isakit
