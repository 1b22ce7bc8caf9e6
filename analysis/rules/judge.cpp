#include "analysis/rules/judge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/rules/compiled_in.hpp"
#include "analysis/rules/isa_names.hpp"
#include "analysis/rules/refused_calls.hpp"
#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// Up to this many functions may be kernels that something unseen chooses.
constexpr std::size_t a_few = 3;

ReachRules rules_for(const Module& module, FeatureSet cpu, bool detects_cpu) {
  ReachRules rules;
  if (detects_cpu) rules = {Rank::flagged, Rank::pointer, Rank::pointer, {}};
  for (const ManifestSet& set : module.sets) rules.selected.push_back(select_isa(set.isas, cpu));
  return rules;
}

/// Rust's names pass for C++, with a hash at the end and escapes for punctuation.
std::string tidied_if_rust(std::string name) {
  constexpr std::size_t hash_length = 16;
  constexpr std::pair<std::string_view, std::string_view> escapes[] = {
      {"_$LT$", "<"}, {"$LT$", "<"},   {"$GT$", ">"},  {"$RF$", "&"},  {"$BP$", "*"},
      {"$LP$", "("},  {"$RP$", ")"},   {"$C$", ","},   {"$u20$", " "}, {"$u5b$", "["},
      {"$u5d$", "]"}, {"_$u7b$", "{"}, {"$u7b$", "{"}, {"$u7d$", "}"}, {"..", "::"}};
  const std::size_t hash = name.rfind("::h");
  if (hash == std::string::npos || name.size() != hash + 3 + hash_length) return name;
  name.resize(hash);
  for (const auto& [escape, text] : escapes) {
    for (auto at = name.find(escape); at != std::string::npos; at = name.find(escape, at)) {
      name.replace(at, escape.size(), text);
    }
  }
  return name;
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
          origin_of(module, root_of(reach, hit.function), reach.ranks[hit.function])};
}

/// The reach and the hits of one module on one CPU, and the rules that turn them into a verdict.
class Trial {
 public:
  Trial(const Module& module, FeatureSet cpu, ReachRules rules, std::vector<Seed> seeds)
      : module_(module), lacking_(~cpu & ~unknown_feature), rules_(std::move(rules)) {
    const std::vector<Seed> loading = loading_seeds(module, rules_);
    seeds.insert(seeds.begin(), loading.begin(), loading.end());
    ruling_.reach = find_reach(module, seeds, rules_);
    hits_ = find_hits(module, ruling_.reach, rules_, lacking_);
    for (const Hit& hit : hits_) {
      for (const Site& site : module.sites_of(hit.function))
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
    const std::vector<Hit> reached = up_to(Rank::pointer);
    const auto unwarned =
        static_cast<std::size_t>(std::count_if(reached.begin(), reached.end(), [&](const Hit& hit) {
          return hit.rank != Rank::optional && !names_an_isa(module_.name_of(hit.function));
        }));
    const std::size_t affected = count_affected_exports(module_, ruling_.reach, rules_, hits_);
    const bool is_closed = module_.kind == Identity::program || module_.is_python_module;
    if (affected > a_few || affected * 10 > module_.exports.size() ||
        (affected != 0 && !module_.sets.empty())) {
      conclude(Verdict::unguarded, Cause::no_test, reached);
    }
    if (unwarned > a_few && (is_closed || is_widespread(unwarned))) {
      conclude(Verdict::unguarded, Cause::whole_file, reached);
    }
    conclude(Verdict::review, Cause::exports, up_to(Rank::optional));
    conclude(Verdict::review, Cause::pointers, reached);
    conclude(Verdict::review, Cause::dead_code, hits_);
  }

  void try_with_detection() {
    conclude(Verdict::unguarded, Cause::whole_file, compiled_in(module_, ruling_.reach, hits_));
    try_leaks();
    conclude(Verdict::review, Cause::exports, up_to(Rank::optional));
    conclude(Verdict::review, Cause::unclear_test, loosely_gated(module_, ruling_.reach, hits_));
    if (!hits_.empty()) ruling_.verdict = std::max(ruling_.verdict, Verdict::dispatched);
  }

  void try_leaks() {
    std::vector<Hit> leaked;
    for (const Leak& leak : module_.leaks) {
      const bool counts =
          (leak.features & lacking_).any() && ruling_.reach.ranks[leak.function] <= Rank::flagged;
      if (!counts || leaked.size() >= most_findings || verdict() >= Verdict::review) continue;
      if (const auto hit = leaked_hit(module_, leak, hits_, ruling_.reach)) leaked.push_back(*hit);
    }
    conclude(Verdict::review, Cause::leak, leaked);
  }

  void try_unknown_instructions(bool detects_cpu) {
    std::vector<Hit> unknown = find_hits(module_, ruling_.reach, rules_, unknown_feature);
    if (detects_cpu && !unknown.empty()) ruling_.verdict = std::max(verdict(), Verdict::dispatched);
    const Rank limit = detects_cpu ? Rank::optional : Rank::unreached;
    while (!unknown.empty() && unknown.back().rank > limit) unknown.pop_back();
    conclude(Verdict::review, Cause::unknown_instruction, unknown, unknown_feature);
  }

  void try_use(const Use& use, bool detects_cpu) {
    if (!use.callers_detect_cpu && (!detects_cpu || use.fails_alone)) {
      if (!up_to(Rank::exported).empty())
        conclude(Verdict::unguarded, Cause::no_test, up_to(Rank::flagged));
    }
    try_leaks();
    conclude(Verdict::review, Cause::exports, up_to(Rank::optional));
    if (!use.callers_detect_cpu && (!detects_cpu || use.fails_alone) && !use.seeds.empty()) {
      conclude(Verdict::review, Cause::pointers, up_to(Rank::pointer));
    }
    if (verdict() == Verdict::clean && !up_to(Rank::tested).empty())
      ruling_.verdict = Verdict::dispatched;
  }

  /// Each variant must stay inside its own ISA, whether or not this CPU selects it.
  void try_variants(bool detects_cpu) {
    for (std::size_t set = 0; set < module_.sets.size(); ++set) {
      for (std::size_t isa = 0; isa < module_.sets[set].isas.size(); ++isa) {
        try_variant(set, isa, detects_cpu);
      }
    }
    const auto is_marked = [](const Area& area) { return area.role.has_value(); };
    if (verdict() == Verdict::clean &&
        std::any_of(module_.areas.begin(), module_.areas.end(), is_marked)) {
      ruling_.verdict = Verdict::verified;
    }
  }

 private:
  void try_variant(std::size_t set, std::size_t isa, bool detects_cpu) {
    const FeatureSet allowed = module_.sets[set].isas[isa].features;
    const auto is_inside = [&](std::uint32_t function) {
      const std::optional<CodeRole>& role = module_.area_of(function).role;
      return role && role->kind != CodeRole::loader && role->set == set && role->isa == isa;
    };
    const auto is_foreign = [&](const Hit& hit) { return !is_inside(hit.function); };
    const ReachRules rules = rules_for(module_, allowed, detects_cpu);
    std::vector<Seed> seeds = loading_seeds(module_, rules);
    for (const Seed& seed : export_seeds(module_, false)) seeds.push_back(seed);
    const Reach reach = find_reach(module_, seeds, rules);
    std::vector<Hit> strays = find_hits(module_, reach, rules, ~allowed);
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
    const FeatureSet allowed = module_.sets[role->set].isas.front().features;
    return std::all_of(sites.begin(), sites.end(),
                       [&](const Site& site) { return includes(allowed | requested, site.needs); });
  }

  std::vector<Hit> up_to(Rank rank) const {
    const auto end = std::partition_point(hits_.begin(), hits_.end(),
                                          [&](const Hit& hit) { return hit.rank <= rank; });
    return {hits_.begin(), end};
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

  /// Gives `verdict` if there are hits, and it is worse than the verdict so far.
  void conclude(Verdict verdict, Cause cause, const std::vector<Hit>& hits, FeatureSet lacking = 0,
                const Reach* reach = nullptr) {
    if (hits.empty() || verdict <= ruling_.verdict) return;
    const std::optional<CodeRole>& role = module_.area_of(hits[0].function).role;
    if (role && role->kind == CodeRole::variant && !is_dormant(module_, hits[0].function, rules_) &&
        cause != Cause::unknown_instruction && !is_used_on_request(hits[0])) {
      cause = Cause::variant_exceeds_isa;
    }
    static_cast<Judgement&>(ruling_) = {
        verdict, cause, 0, hits[0].site->needs & lacking_, ruling_.guarded, hits.size(), {}};
    for (const Hit& hit : hits) {
      ruling_.missing |= hit.lacking & ~unknown_feature;
      if (ruling_.findings.size() == most_findings) continue;
      ruling_.findings.push_back(finding_of(module_, reach != nullptr ? *reach : ruling_.reach, hit,
                                            lacking.any() ? lacking : lacking_));
    }
    ruling_.guarded &= ~ruling_.missing;
  }

  const Module& module_;
  FeatureSet lacking_;
  ReachRules rules_;
  Ruling ruling_;
  std::vector<Hit> hits_;
};

}  // namespace

Ruling judge_file(const Module& module, FeatureSet cpu, bool detects_cpu) {
  Trial trial(module, cpu, rules_for(module, cpu, detects_cpu), export_seeds(module, detects_cpu));
  trial.try_certain_faults();
  if (fails(trial.verdict())) return std::move(trial).ruling();
  if (detects_cpu) {
    trial.try_with_detection();
  } else {
    trial.try_without_detection();
  }
  trial.try_unknown_instructions(detects_cpu);
  trial.try_variants(detects_cpu);
  Ruling ruling = std::move(trial).ruling();
  weigh_refused_calls(module, cpu, detects_cpu, ruling);
  return ruling;
}

Ruling judge_use(const Module& module, FeatureSet cpu, bool detects_cpu, const Use& use) {
  // The library has been weighed as a whole, which tells what its branches on flags are.
  ReachRules rules = rules_for(module, cpu, false);
  if (detects_cpu && !use.fails_alone)
    rules = {Rank::tested, Rank::tested, Rank::tested, rules.selected};
  Trial trial(module, cpu, rules, use.seeds);
  trial.try_certain_faults();
  if (!fails(trial.verdict())) trial.try_use(use, detects_cpu);
  Ruling ruling = std::move(trial).ruling();
  weigh_refused_calls(module, cpu, detects_cpu, use, ruling);
  return ruling;
}

std::string_view origin_of(const Module& module, std::uint32_t root, Rank rank) {
  constexpr std::array<std::string_view, 6> origins = {"the program's start", "an initialiser",
                                                       "an ifunc resolver",   "a finaliser",
                                                       "a Python method",     "a public function"};
  std::size_t origin = origins.size();
  for (const Root& each : module.roots) {
    if (each.function == root) origin = std::min(origin, static_cast<std::size_t>(each.entrance));
  }
  return origin < origins.size() ? origins[origin] : rank == Rank::unreached ? "" : "a pointer";
}

std::string function_name(const Module& module, std::uint32_t function) {
  std::string_view name = module.name_of(function);
  if (starts_with(name, "._Z")) name.remove_prefix(1);  // isacc's hidden names on Windows
  if (!name.empty()) return tidied_if_rust(demangle(name));
  return fmt::format("sub_{:x}", module.functions[function].address);
}

std::vector<std::string> path_to(const Module& module, const Reach& reach, std::uint32_t function) {
  constexpr std::size_t longest = 100;
  std::vector<std::string> path;
  for (; function != no_function && path.size() < longest; function = reach.callers[function]) {
    path.push_back(function_name(module, function));
  }
  std::reverse(path.begin(), path.end());
  return path;
}

}  // namespace isakit
