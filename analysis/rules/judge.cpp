#include "analysis/rules/judge.hpp"

#include <algorithm>

#include "analysis/rules/compiled_in.hpp"
#include "analysis/rules/isa_names.hpp"
#include "analysis/rules/refused_calls.hpp"
#include "isa/architecture.hpp"

namespace isakit {
namespace {

/// Up to this many functions may be kernels that something unseen chooses.
constexpr std::size_t a_few = 3;

/// What may be a CPU test that the graph does not show.
enum class Suspects : std::uint8_t { nothing, callbacks, flags };

ReachRules rules_for(const CallGraph& graph, FeatureSet cpu, Suspects suspects) {
  ReachRules rules;
  if (suspects == Suspects::flags) rules.flag_rank = Rank::flagged;
  if (suspects != Suspects::nothing) rules.callback_rank = Rank::pointer;
  rules.needs_live_table = suspects == Suspects::callbacks;
  // glibc turns memory tagging and the like on by flags that come straight from the kernel.
  rules.trusts_unknown = graph.has_c_library;
  for (const ManifestSet& set : graph.module.sets)
    rules.selected.push_back(select_isa(set.isas, cpu));
  return rules;
}

bool is_fully_evaluated(const CallGraph& graph) {
  return !graph.has_unseen_tests() && !graph.is_in_live_table.empty();
}

/// The most that is known of the graph's tests.
Suspects suspects_in(const CallGraph& graph) {
  return !graph.detects_cpu          ? Suspects::nothing
         : is_fully_evaluated(graph) ? Suspects::callbacks
                                     : Suspects::flags;
}

Finding finding_of(const Module& module, const Reach& reach, const Hit& hit, FeatureSet lacking) {
  const Site& site = *hit.site;
  const Area& area = module.area_of(hit.function);
  // An object has no addresses yet, so its tools count from the start of the section.
  const std::uint64_t address = site.address - (module.kind == Identity::object ? area.address : 0);
  return {area.member,
          function_name(module, hit.function),
          address,
          instruction_text(module.arch, {site.bytes.data(), site.bytes.size()}, address),
          telling_feature(module.arch, site.needs & lacking),
          path_to(module, reach, hit.function),
          root_of(reach, hit.function),
          origin_of(module, root_of(reach, hit.function), reach.ranks[hit.function]),
          {},
          hit.function};
}

/// The reach and the hits of one module on one CPU, and the rules that turn them into a verdict.
class Trial {
 public:
  Trial(const CallGraph& graph, FeatureSet cpu, ReachRules rules, std::vector<Seed> seeds)
      : graph_(graph),
        module_(graph.module),
        lacking_(~cpu & ~unknown_feature),
        rules_(std::move(rules)) {
    ruling_.seeds = seeds;
    const std::vector<Seed> loading = loading_seeds(graph, rules_, lacking_);
    seeds.insert(seeds.begin(), loading.begin(), loading.end());
    ruling_.reach = find_reach(graph, seeds, rules_);
    hits_ = find_hits(graph, ruling_.reach, rules_, lacking_);
    for (const Hit& hit : hits_) {
      for (const Site& site : graph.sites_of(hit.function))
        ruling_.guarded |= site.needs & lacking_;
    }
  }

  Ruling ruling() && { return std::move(ruling_); }
  Verdict verdict() const { return ruling_.verdict; }

  /// What holds for any file: refusals, and instructions that are run with no test before them.
  void try_certain_faults() {
    const FeatureSet silent =
        features_named(module_.arch, architecture(module_.arch).silent_features);
    const std::vector<Hit> certain = up_to(Rank::start_up);
    const auto traps = [&](const Hit& hit) {
      return !includes(silent, hit.site->needs & lacking_);
    };
    if (const FeatureSet missing = module_.noted & lacking_; missing.any())
      return refuse(Cause::isa_note, missing);
    FeatureSet below_baseline;
    for (const ManifestSet& set : module_.sets) {
      if (!set.is_on_call) below_baseline |= set.isas[0].features & lacking_;
    }
    // A library below its baseline still loads, so the initialisers outside its sets still run.
    const bool stops_first = below_baseline.any() && module_.kind == Identity::program;
    if (!stops_first && std::any_of(certain.begin(), certain.end(), traps)) {
      return conclude(Verdict::will_crash, Cause::start_up, up_to(Rank::flagged));
    }
    if (below_baseline.any()) return refuse(Cause::baseline, below_baseline);
    if (!up_to(Rank::running).empty())
      conclude(Verdict::unguarded, Cause::no_test, up_to(Rank::flagged));
  }

  void try_without_detection() {
    try_exports(up_to(Rank::pointer));
    try_pointers();
    conclude(Verdict::review, Cause::exports, up_to(Rank::optional));
    conclude(Verdict::review, Cause::pointers, between(Rank::flagged, Rank::pointer));
    conclude(Verdict::review, Cause::dead_code, between(Rank::tested, Rank::unreached));
  }

  /// Every CPU test is in the graph, so what it reaches has none before it.
  void try_with_known_tests() {
    for (const Hit& hit : between(Rank::tested, Rank::tested)) {
      if (ruling_.behind_open_test.empty() && is_behind_open_test(hit))
        ruling_.behind_open_test = function_name(module_, hit.function);
    }
    try_exports(up_to(Rank::optional));
    if (!graph_.chooses_pointers) try_pointers();

    conclude(Verdict::review, Cause::exports, up_to(Rank::optional));
    if (!graph_.chooses_pointers)
      conclude(Verdict::review, Cause::pointers, between(Rank::flagged, Rank::pointer));
  }

  void try_pointers() {
    const std::vector<Hit> reached = up_to(Rank::pointer);
    const auto unwarned =
        static_cast<std::size_t>(std::count_if(reached.begin(), reached.end(), [&](const Hit& hit) {
          return hit.rank != Rank::optional && !is_named_for(module_, hit.function, hit.lacking);
        }));
    const bool is_closed = module_.kind == Identity::program || module_.is_for_host;
    if (unwarned > a_few && (is_closed || is_widespread(unwarned))) {
      conclude(Verdict::unguarded, Cause::whole_file, reached);
    }
  }

  void try_exports(const std::vector<Hit>& reached) {
    const std::size_t affected = count_affected_exports(graph_, ruling_.reach, rules_, hits_);
    // Of a library that dispatches, a few functions among many may well never be called.
    if ((affected > a_few && !graph_.detects_cpu) || affected * 10 > module_.exports.size() ||
        (affected != 0 && !module_.sets.empty())) {
      conclude(Verdict::unguarded, Cause::no_test, reached);
    }
  }

  void try_with_detection() {
    conclude(Verdict::unguarded, Cause::whole_file, compiled_in(graph_, ruling_.reach, hits_));
    try_leaks();
    conclude(Verdict::review, Cause::exports, up_to(Rank::optional));
    conclude(Verdict::review, Cause::unclear_test, loosely_gated(graph_, ruling_.reach, hits_));
    if (!hits_.empty()) ruling_.verdict = std::max(ruling_.verdict, Verdict::dispatched);
  }

  /// The file cannot tell this CPU from the next generation, so it runs the same code on both.
  void try_ignored_features() {
    std::vector<Hit> hits;
    for (const Hit& hit : up_to(Rank::pointer)) {
      if (includes(graph_.ignored, hit.lacking) &&
          !is_named_for(module_, hit.function, hit.lacking))
        hits.push_back(hit);
    }
    if (hits.size() > a_few) conclude(Verdict::unguarded, Cause::whole_file, hits);
  }

  void try_leaks() {
    std::vector<Hit> leaked;
    for (const Leak& leak : graph_.leaks) {
      const bool counts =
          (leak.features & lacking_).any() && ruling_.reach.ranks[leak.function] <= Rank::flagged;
      if (!counts || leaked.size() >= most_findings || fails(verdict())) continue;
      if (const auto hit = leaked_hit(graph_, leak, hits_, ruling_.reach)) leaked.push_back(*hit);
    }
    conclude(Verdict::review, Cause::leak, leaked);
  }

  void try_unknown_instructions() {
    const bool detects_cpu = graph_.detects_cpu;
    std::vector<Hit> unknown = find_hits(graph_, ruling_.reach, rules_, unknown_feature);
    if (detects_cpu && !unknown.empty()) ruling_.verdict = std::max(verdict(), Verdict::dispatched);
    const Rank limit = detects_cpu ? Rank::optional : Rank::unreached;
    while (!unknown.empty() && unknown.back().rank > limit) unknown.pop_back();
    conclude(Verdict::review, Cause::unknown_instruction, unknown, unknown_feature);
  }

  void try_use(const Use& use) {
    if (!use.callers_have_unseen_tests && (!graph_.has_unseen_tests() || use.fails_alone)) {
      if (!up_to(Rank::exported).empty())
        conclude(Verdict::unguarded, Cause::no_test, up_to(Rank::flagged));
    }
    try_leaks();
    conclude(Verdict::review, Cause::exports, up_to(Rank::optional));
    if (!use.callers_have_unseen_tests && (!graph_.detects_cpu || use.fails_alone) &&
        !use.seeds.empty()) {
      conclude(Verdict::review, Cause::pointers, up_to(Rank::pointer));
    }
    const bool has_passed_test = graph_.detects_cpu && !hits_.empty() && !use.seeds.empty();
    if (verdict() == Verdict::clean && (has_passed_test || !up_to(Rank::tested).empty()))
      ruling_.verdict = Verdict::dispatched;
  }

  /// Each variant must stay inside its own ISA, whether or not this CPU selects it.
  void try_variants() {
    for (std::size_t set = 0; set < module_.sets.size(); ++set) {
      for (std::size_t isa = 0; isa < module_.sets[set].isas.size(); ++isa) {
        try_variant(set, isa);
      }
    }
    const auto is_marked = [](const Area& area) { return area.role.has_value(); };
    if (verdict() == Verdict::clean &&
        std::any_of(module_.areas.begin(), module_.areas.end(), is_marked)) {
      ruling_.verdict = Verdict::verified;
    }
  }

 private:
  void try_variant(std::size_t set, std::size_t isa) {
    const bool detects_cpu = graph_.detects_cpu;
    const FeatureSet allowed = cpu_with(module_.sets[set].isas[isa]).likely();
    const auto is_inside = [&](std::uint32_t function) {
      const std::optional<CodeRole>& role = module_.area_of(function).role;
      return role && role->kind != CodeRole::loader && role->set == set && role->isa == isa;
    };
    const auto is_foreign = [&](const Hit& hit) { return !is_inside(hit.function); };
    const ReachRules rules =
        rules_for(graph_, allowed, detects_cpu ? Suspects::flags : Suspects::nothing);
    std::vector<Seed> seeds = loading_seeds(graph_, rules, ~allowed);
    for (const Root& root : module_.roots) {
      const bool warns = is_wide_vector_function(module_.name_of(root.function));
      if (root.entrance == Entrance::exported && module_.kind != Identity::program)
        seeds.push_back({root.function, warns ? Rank::optional : Rank::exported});
    }
    const Reach reach = find_reach(graph_, seeds, rules);
    std::vector<Hit> strays = find_hits(graph_, reach, rules, ~allowed);
    // Calls into a variant that is not selected count against the variant that makes them.
    const auto is_elsewhere = [&](const Hit& hit) {
      return is_foreign(hit) && !is_dormant(module_, hit.function, rules);
    };
    strays.erase(std::remove_if(strays.begin(), strays.end(), is_elsewhere), strays.end());
    if (strays.empty()) return;
    ruling_.verdict = std::max(verdict(), Verdict::dispatched);
    // Those are judged as any other code is that has its own CPU test.
    const auto is_requested = [&](const Hit& hit) {
      return is_inside(hit.function) && is_used_on_request(hit);
    };
    strays.erase(std::remove_if(strays.begin(), strays.end(), is_requested), strays.end());
    while (detects_cpu && !strays.empty() && strays.back().rank > Rank::optional) strays.pop_back();
    // The graph shows which way tests go on this CPU, and no CPU that would fail them is known.
    const auto has_passed_test = [&](const Hit& hit) {
      return (hit.lacking & lacking_).none() && is_behind_test(graph_, reach, hit.function);
    };
    strays.erase(std::remove_if(strays.begin(), strays.end(), has_passed_test), strays.end());
    if (strays.empty()) return;
    const auto can_trap = [&](const Hit& hit) {
      return hit.rank != Rank::unreached && (hit.lacking & lacking_).any() &&
             !is_wide_vector_function(module_.name_of(hit.function));
    };
    const bool runs_here =
        rules_.selected[set] == isa && std::any_of(strays.begin(), strays.end(), can_trap);
    conclude(runs_here ? Verdict::unguarded : Verdict::review, Cause::variant_exceeds_isa, strays,
             ~allowed, &reach);
  }

  /// An on-call set that tests the CPU leaves such features out of its ISA, so that the test can
  /// run.
  bool is_used_on_request(const Hit& hit) const {
    const std::optional<CodeRole>& role = module_.area_of(hit.function).role;
    if (!role || role->kind != CodeRole::variant || !module_.sets[role->set].is_on_call)
      return false;
    const FeatureSet requested =
        features_named(module_.arch, architecture(module_.arch).used_on_request);
    const Range<Site> sites = module_.sites_of(hit.function);
    const FeatureSet allowed = cpu_with(module_.sets[role->set].isas.front()).likely();
    return std::all_of(sites.begin(), sites.end(),
                       [&](const Site& site) { return includes(allowed | requested, site.needs); });
  }

  std::vector<Hit> up_to(Rank rank) const { return between(Rank::start_up, rank); }

  std::vector<Hit> between(Rank first, Rank last) const {
    std::vector<Hit> found;
    std::copy_if(hits_.begin(), hits_.end(), std::back_inserter(found),
                 [&](const Hit& hit) { return hit.rank >= first && hit.rank <= last; });
    return found;
  }

  /// More than a tenth of the functions that are reached: the mark of a compiler flag.
  bool is_widespread(std::size_t count) const {
    const auto first = ruling_.reach.ranks.begin();
    const auto reached = std::count_if(first, first + module_.first_import,
                                       [](Rank each) { return each <= Rank::pointer; });
    return count * 10 > static_cast<std::size_t>(reached);
  }

  void refuse(Cause cause, FeatureSet missing) {
    static_cast<Judgement&>(ruling_) = {Verdict::refuses, cause, missing, missing, 0, 0, {}};
  }

  /// Rather than an alternative that a decided test has passed over.
  bool is_behind_open_test(const Hit& hit) const {
    std::uint32_t tester = hit.function;
    while (tester != no_function && ruling_.reach.ranks[tester] == Rank::tested)
      tester = ruling_.reach.callers[tester];
    const CallGraph::Evaluated* own =
        tester != no_function ? graph_.evaluation_of(tester) : nullptr;
    return own != nullptr && own->has_open_test;
  }

  Doubt doubt_of(const Hit& hit) const {
    const bool has_entry = hit.rank == Rank::exported || hit.rank == Rank::optional;
    return {module_.area_of(hit.function).member, function_name(module_, hit.function),
            has_entry ? function_name(module_, root_of(ruling_.reach, hit.function)) : ""};
  }

  /// Gives `verdict` if there are hits, and it is worse than the verdict so far.
  void conclude(Verdict verdict, Cause cause, const std::vector<Hit>& hits, FeatureSet lacking = 0,
                const Reach* reach = nullptr) {
    for (std::size_t at = 0;
         verdict == Verdict::review && !fails(ruling_.verdict) && at < hits.size(); ++at)
      ruling_.doubts.insert(doubt_of(hits[at]));
    if (hits.empty() || verdict <= ruling_.verdict) return;
    const std::optional<CodeRole>& role = module_.area_of(hits[0].function).role;
    if (role && role->kind == CodeRole::variant && !is_dormant(module_, hits[0].function, rules_) &&
        cause != Cause::unknown_instruction && !is_used_on_request(hits[0])) {
      cause = Cause::variant_exceeds_isa;
    }
    ruling_.become(
        {verdict, cause, 0, hits[0].site->needs & lacking_, ruling_.guarded, hits.size(), {}});
    for (const Hit& hit : hits) {
      ruling_.missing |= hit.lacking & ~unknown_feature;
      if (ruling_.findings.size() == most_findings) continue;
      ruling_.findings.push_back(finding_of(module_, reach != nullptr ? *reach : ruling_.reach, hit,
                                            lacking.any() ? lacking : lacking_));
    }
    ruling_.guarded &= ~ruling_.missing;
  }

  const CallGraph& graph_;
  const Module& module_;
  FeatureSet lacking_;
  ReachRules rules_;
  Ruling ruling_;
  std::vector<Hit> hits_;
};

}  // namespace

Ruling judge_file(const CallGraph& graph, FeatureSet cpu) {
  const std::vector<Seed> seeds = export_seeds(graph, ~cpu);
  std::optional<Ruling> sure;
  if (is_fully_evaluated(graph)) {
    // glibc keeps its choice of lock elision in each mutex.
    const Arch arch = graph.module.arch;
    const FeatureSet excused =
        features_named(arch, graph.has_c_library ? architecture(arch).incidental_features : "");
    Trial trial(graph, cpu | excused, rules_for(graph, cpu, Suspects::callbacks), seeds);
    trial.try_certain_faults();
    if (!fails(trial.verdict())) trial.try_with_known_tests();
    sure = std::move(trial).ruling();
    if (fails(sure->verdict)) return std::move(*sure);
  }
  Trial trial(graph, cpu,
              rules_for(graph, cpu, graph.detects_cpu ? Suspects::flags : Suspects::nothing),
              seeds);
  trial.try_certain_faults();
  if (fails(trial.verdict())) return std::move(trial).ruling();
  if (graph.detects_cpu) {
    trial.try_with_detection();
  } else {
    trial.try_without_detection();
  }
  if (graph.ignored.any() && !fails(trial.verdict())) {
    Trial blind(graph, cpu, rules_for(graph, cpu, Suspects::callbacks), seeds);
    blind.try_ignored_features();
    if (fails(blind.verdict())) return std::move(blind).ruling();
  }
  trial.try_unknown_instructions();
  trial.try_variants();
  Ruling ruling = std::move(trial).ruling();
  if (sure) {
    ruling.add_doubts(sure->doubts);
    if (sure->verdict > ruling.verdict) ruling.become(*sure);
    ruling.reach = std::move(sure->reach);
    ruling.behind_open_test = std::move(sure->behind_open_test);
  }
  weigh_refused_calls(graph, cpu, ruling);
  return ruling;
}

Ruling judge_use(const CallGraph& graph, FeatureSet cpu, const Use& use) {
  // The library has been weighed as a whole, which tells what its branches on flags are.
  ReachRules rules = rules_for(
      graph, cpu,
      use.fails_alone && graph.has_unseen_tests() ? Suspects::nothing : suspects_in(graph));
  if (rules.flag_rank == Rank::flagged)
    rules.flag_rank = rules.pointer_rank = rules.callback_rank = Rank::tested;
  Trial trial(graph, cpu, rules, use.seeds);
  trial.try_certain_faults();
  if (!fails(trial.verdict())) trial.try_use(use);
  Ruling ruling = std::move(trial).ruling();
  weigh_refused_calls(graph, cpu, use, ruling);
  return ruling;
}

std::vector<bool> still_reached(const CallGraph& graph, FeatureSet cpu,
                                const std::vector<Seed>& seeds,
                                const std::vector<Finding>& findings) {
  const ReachRules rules = rules_for(graph, cpu, Suspects::nothing);
  std::vector<Seed> all = loading_seeds(graph, rules, ~cpu);
  all.insert(all.end(), seeds.begin(), seeds.end());
  const Reach reach = find_reach(graph, all, rules);
  std::vector<bool> found;
  for (const Finding& finding : findings) {
    const Feature* feature = find_feature(graph.module.arch, finding.feature);
    const Range<Site> sites = graph.sites_of(finding.node);
    found.push_back(feature != nullptr && reach.ranks[finding.node] < Rank::pointer &&
                    std::any_of(
                        sites.begin(), sites.end(),
                        [&](const Site& site) {
                          return site.gate < Gate::tested && (site.needs & feature->bit).any();
                        }));
  }
  return found;
}

}  // namespace isakit
