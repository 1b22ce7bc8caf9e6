#include "analysis/rules/refused_calls.hpp"

#include <algorithm>
#include <set>

#include "analysis/rules/dead_ends.hpp"
#include "analysis/rules/hits.hpp"

namespace isakit {
namespace {

bool has_refusing_set(const Module& module, FeatureSet cpu) {
  return std::any_of(module.sets.begin(), module.sets.end(), [&](const ManifestSet& set) {
    return set.is_on_call && !select_isa(set.isas, cpu);
  });
}

/// A resolver runs at load time, but refuses only once its ifunc is called.
Rank rank_of(const Module& module, const Reach& reach, std::uint32_t stub) {
  const bool resolves =
      std::any_of(module.roots.begin(), module.roots.end(), [&](const Root& root) {
        return root.function == stub && root.entrance == Entrance::resolver;
      });
  return resolves ? Rank::optional : reach.ranks[stub];
}

void conclude(const Module& module, Verdict verdict, const std::vector<DeadEnd>& calls,
              Ruling& ruling) {
  for (const DeadEnd& call : calls)
    ruling.doubts.insert({call.finding.file, call.finding.function});
  if (calls.empty() || verdict <= ruling.verdict) return;
  const Cause cause = verdict == Verdict::refuses ? Cause::refused_call : Cause::possible_refusal;
  ruling.become({verdict, cause, 0, calls.front().missing, ruling.guarded, calls.size(), {}});
  for (const DeadEnd& call : calls) {
    ruling.missing |= call.missing;
    if (ruling.findings.size() == most_findings) continue;
    Finding& finding = ruling.findings.emplace_back(call.finding);
    const Rank rank = ruling.reach.ranks[call.function];
    if (rank > Rank::flagged) continue;
    // The shortest route may pass a test, where the surest path does not.
    finding.root = root_of(ruling.reach, call.function);
    finding.origin = origin_of(module, finding.root, rank);
    finding.path = path_to(module, ruling.reach, call.function);
    if (finding.path.back() != finding.function) finding.path.pop_back();  // a stand-in
  }
  ruling.guarded &= ~ruling.missing;
}

void weigh(const CallGraph& graph, const std::vector<DeadEnd>& calls, bool has_test,
           Ruling& ruling) {
  const Module& module = graph.module;
  std::vector<Hit> hits;
  hits.reserve(calls.size());
  for (const DeadEnd& call : calls)
    hits.push_back({call.function, nullptr, rank_of(module, ruling.reach, call.function)});
  std::set<std::uint32_t> loose;
  for (const Hit& hit : loosely_gated(graph, ruling.reach, hits)) loose.insert(hit.function);

  std::vector<DeadEnd> untested, doubtful;
  for (std::size_t at = 0; at < calls.size(); ++at) {
    if (hits[at].rank <= Rank::running) {
      untested.push_back(calls[at]);
    } else if (hits[at].rank <= Rank::optional || !has_test ||
               loose.count(hits[at].function) != 0) {
      doubtful.push_back(calls[at]);
    } else {
      ruling.verdict = std::max(ruling.verdict, Verdict::dispatched);
    }
    if (has_test) ruling.guarded |= calls[at].missing & ~ruling.missing;
  }
  conclude(module, Verdict::refuses, untested, ruling);
  conclude(module, Verdict::review, doubtful, ruling);
}

}  // namespace

void weigh_refused_calls(const CallGraph& graph, FeatureSet cpu, Ruling& ruling) {
  const Module& module = graph.module;
  if (!has_refusing_set(module, cpu)) return;
  weigh(graph, trace_file(module, cpu).refused_calls, graph.detects_cpu, ruling);
}

void weigh_refused_calls(const CallGraph& graph, FeatureSet cpu, const Use& use, Ruling& ruling) {
  const Module& module = graph.module;
  if (!has_refusing_set(module, cpu)) return;
  std::set<std::uint32_t> used;
  for (const Seed& seed : use.seeds) used.insert(seed.function);
  const Trace trace = trace_use(module, cpu, [&](std::string_view name) {
    return used.count(module.find_export(name).value_or(no_function)) != 0;
  });
  weigh(graph, trace.refused_calls, graph.detects_cpu || use.callers_detect_cpu, ruling);
}

}  // namespace isakit
