// The thresholds lie about midway between what sound and unsound files of Debian and PyPI show.
#include "analysis/rules/compiled_in.hpp"

#include <algorithm>
#include <unordered_map>

#include "isa/architecture.hpp"

namespace isakit {
namespace {

constexpr int least_calls = 5;       // of other code, for a function to count as busy
constexpr std::uint32_t window = 3;  // functions on each side

/// Over the hits that need one feature, and that no known CPU test guards.
struct Tally {
  std::size_t exposed = 0;  ///< called with no flag right before
  std::size_t called = 0;   ///< reached without a pointer
  std::size_t busy = 0, busy_called = 0, busy_public = 0;
  std::size_t strays = 0;  ///< busy, and with no other hit in their window
};

/// A compiler that may use AVX writes no legacy SSE, so their ratio tells what the default was.
struct Dialects {
  std::size_t functions = 0, legacy = 0, reencoded = 0;
};

/// Those features, and all that imply one of them.
FeatureSet built_on(Arch arch, FeatureSet base) {
  FeatureSet features = base;
  for (const Feature& feature : features_of(arch)) {
    if ((feature.implies & base).any()) features |= feature.bit;
  }
  return features;
}

class Distribution {
 public:
  Distribution(const CallGraph& graph, const Reach& reach, const std::vector<Hit>& hits)
      : graph_(graph),
        module_(graph.module),
        reach_(reach),
        is_hit_(graph.module.size()),
        is_loose_(graph.module.size()) {
    for (const Hit& hit : hits) is_hit_[hit.function] = true;
    for (const Hit& hit : loosely_gated(graph, reach, hits)) is_loose_[hit.function] = true;
    for (const Hit& hit : hits) {
      if (hit.rank <= Rank::pointer && !is_named_for(module_, hit.function, hit.lacking))
        count(hit);
    }
    called_ = dialects_up_to(Rank::flagged);
    reached_ = dialects_up_to(Rank::pointer);
  }

  FeatureSet flags() const {
    FeatureSet features;
    for (const auto& [feature, tally] : tallies_) {
      if (is_flag(feature, tally)) features |= feature;
    }
    return features;
  }

 private:
  bool is_flag(FeatureSet feature, const Tally& tally) const {
    const bool is_reencoded = (feature & reencoded_).any();
    const bool is_reencoding = feature == reencoding_;
    const bool has_twins = is_reencoded && called_.legacy * 4 >= called_.reencoded;
    // Portable SIMD libraries put each function's copies side by side, AVX-512's among them.
    const std::size_t many_strays =
        is_reencoded &&
                !includes(parse_isa(architecture(module_.arch).reencoding_isa).features, feature)
            ? 200
            : 40;
    return (is_reencoding && tally.busy >= 4 && reached_.legacy * 8 < reached_.reencoded) ||
           (tally.exposed >= 4 && tally.called * 10 > called_.functions && !has_twins) ||
           (tally.exposed != 0 && tally.busy_called >= 5 && tally.strays >= 5) ||
           tally.busy_public >= 10 || tally.strays >= many_strays;
  }

  bool is_busy(std::uint32_t function) const {
    const Range<Edge> edges = graph_.edges_of(function);
    return std::count_if(edges.begin(), edges.end(), [&](const Edge& edge) {
             return edge.kind == Edge::call && !is_hit_[edge.to];
           }) >= least_calls;
  }

  bool is_alone(std::uint32_t function) const {
    const auto first = is_hit_.begin() + (function - std::min(function, window));
    const auto last = is_hit_.begin() + std::min(function + window + 1, module_.size());
    return std::count(first, last, true) == 1;
  }

  void count(const Hit& hit) {
    const bool busy = is_busy(hit.function), called = hit.rank <= Rank::flagged;
    const bool is_public = hit.rank <= Rank::exported, stray = busy && is_alone(hit.function);
    for (std::size_t row = 0; row < hit.lacking.size(); ++row) {
      if (!hit.lacking[row]) continue;
      Tally& tally = tallies_[FeatureSet().set(row)];
      tally.exposed += is_public || is_loose_[hit.function];
      tally.called += called;
      tally.busy += busy;
      tally.busy_called += busy && called;
      tally.busy_public += busy && is_public;
      tally.strays += stray;
    }
  }

  Dialects dialects_up_to(Rank rank) const {
    Dialects dialects;
    for (std::uint32_t function = 0; function < module_.first_import; ++function) {
      if (reach_.ranks[function] > rank) continue;
      const Range<Site> sites = graph_.sites_of(function);
      ++dialects.functions;
      dialects.legacy += module_.functions[function].has_legacy_sse;
      dialects.reencoded += std::any_of(sites.begin(), sites.end(), [&](const Site& site) {
        return (site.needs & reencoded_).any();
      });
    }
    return dialects;
  }

  const CallGraph& graph_;
  const Module& module_;
  const Reach& reach_;
  const FeatureSet reencoding_ =
      features_named(module_.arch, architecture(module_.arch).reencoding_feature);
  const FeatureSet reencoded_ = built_on(module_.arch, reencoding_);
  std::vector<bool> is_hit_, is_loose_;
  std::unordered_map<FeatureSet, Tally> tallies_;
  Dialects called_, reached_;
};

}  // namespace

std::vector<Hit> compiled_in(const CallGraph& graph, const Reach& reach,
                             const std::vector<Hit>& hits) {
  if (hits.empty()) return {};
  const FeatureSet features = Distribution(graph, reach, hits).flags();
  std::vector<Hit> found;
  for (Hit hit : hits) {
    hit.lacking &= features;
    if (hit.rank > Rank::pointer || hit.lacking.none()) continue;
    if (is_named_for(graph.module, hit.function, hit.lacking)) continue;
    for (const Site& site : graph.sites_of(hit.function)) {
      if ((hit.site->needs & features).none() && site.gate < Gate::tested) hit.site = &site;
    }
    found.push_back(hit);
  }
  return found;
}

}  // namespace isakit
