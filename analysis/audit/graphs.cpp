#include "analysis/audit/graphs.hpp"

#include <algorithm>

#include "analysis/rules/hits.hpp"
#include "analysis/rules/isa_names.hpp"
#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// Many functions consult the CPU on their way, as zstd's do. One that is there to answer either
/// calls no other library, or says so in its name.
bool answers_about_cpu(const CallGraph& graph, std::uint32_t function) {
  constexpr std::string_view words[] = {"cpu", "feature", "simd", "support", "has", "isa", "hwcap"};
  const Module& module = graph.module;
  if (!std::binary_search(graph.tellers.begin(), graph.tellers.end(), function)) return false;
  const std::string name = lower_case(module.name_of(function));
  const Range<Edge> edges = module.edges_of(function);
  const auto is_incidental = [&](const Edge& edge) {
    return edge.to < module.first_import || starts_with(module.name_of(edge.to), "__");
  };
  return std::all_of(edges.begin(), edges.end(), is_incidental) || names_an_isa(name) ||
         std::any_of(std::begin(words), std::end(words),
                     [&](std::string_view word) { return contains(name, word); });
}

/// A compiler that may use AVX writes no legacy SSE, so this hints that flags were set for the
/// file.
bool is_reencoded(const Module& module) {
  const FeatureSet encoding =
      features_named(module.arch, architecture(module.arch).reencoding_feature);
  std::size_t legacy = 0, reencoded = 0;
  for (std::uint32_t function = 0; function < module.first_import; ++function) {
    const Range<Site> sites = module.sites_of(function);
    legacy += module.functions[function].has_legacy_sse;
    reencoded += std::any_of(sites.begin(), sites.end(),
                             [&](const Site& site) { return (site.needs & encoding).any(); });
  }
  return reencoded > legacy;
}

/// Whether the file does the same on both CPUs, detection aside.
bool are_alike(const CallGraph& a, const CallGraph& b) {
  const auto course_of = [](const CallGraph& graph, std::uint32_t function) {
    std::set<std::pair<std::uint64_t, bool>> course;
    for (const Edge& edge : graph.edges_of(function))
      course.emplace(edge.to, edge.gate == Gate::tested);
    for (const Site& site : graph.sites_of(function)) {
      if (!site.reads_os_state) course.emplace(~site.address, site.gate >= Gate::tested);
    }
    return course;
  };
  const auto is_alike = [&](const auto& each) {
    const CallGraph::Evaluated *one = a.evaluation_of(each.first),
                               *other = b.evaluation_of(each.first);
    return course_of(a, each.first) == course_of(b, each.first) &&
           (one == nullptr || other == nullptr || one->choice == other->choice);
  };
  return !a.may_know_more && !b.may_know_more && a.lost_answers == b.lost_answers &&
         std::all_of(a.evaluated.begin(), a.evaluated.end(), is_alike) &&
         std::all_of(b.evaluated.begin(), b.evaluated.end(), is_alike);
}

/// What the next generation adds.
FeatureSet next_features(Arch arch, FeatureSet cpu) {
  for (const Architecture::Generation& generation : architecture(arch).generations) {
    if (const FeatureSet more = parse_isa(generation.isa).features & ~cpu; more.any()) return more;
  }
  return {};
}

}  // namespace

Graphs::Known& Graphs::known(const Item& item) {
  return known_.try_emplace(&item, *item.module).first->second;
}

CallGraph& Graphs::evaluated(const Item& item, FeatureSet cpu) {
  Known& own = known(item);
  const auto found = own.graphs.find(cpu);
  return found != own.graphs.end()
             ? found->second
             : own.graphs.emplace(cpu, own.evaluator.evaluate(cpu)).first->second;
}

bool Graphs::asks_library(const Item& item) {
  const Module& module = *item.module;
  const FeatureSet oldest = levels_of(module.arch).front().features;
  for (const Loaded& library : libraries_.loaded_with(item, oldest)) {
    const Module* other = library.item != nullptr ? library.item->module.get() : nullptr;
    if (other == nullptr || !other->detects_cpu || is_language_runtime(*other)) continue;
    for (std::uint32_t import = module.first_import; import < module.size(); ++import) {
      const std::optional<std::uint32_t> function = other->find_export(module.name_of(import));
      if (function && answers_about_cpu(evaluated(*library.item, oldest), *function)) return true;
    }
  }
  return false;
}

const CallGraph& Graphs::of(const Item& item, FeatureSet cpu) {
  std::optional<bool>& asks = known(item).asks_library;
  if (!asks) asks = asks_library(item);
  CallGraph& graph = evaluated(item, cpu);
  graph.detects_cpu |= *asks;
  if (*asks && !graph.loss) graph.loss = Loss{Loss::imported, std::nullopt};
  const FeatureSet next = next_features(item.module->arch, cpu);
  if (graph.loss && !*asks && !graph.may_know_more && (next & item.module->needs).any() &&
      is_reencoded(*item.module) && are_alike(graph, evaluated(item, cpu | next)))
    graph.ignored = next;

  return graph;
}

const CallGraph& Graphs::of_dependency(const Item& item, FeatureSet cpu) {
  if (!is_language_runtime(*item.module) || !item.module->detects_cpu) return of(item, cpu);
  Known& own = known(item);
  if (!own.outline) own.outline.emplace(own.evaluator.outline());
  return *own.outline;
}

void Graphs::name_tests(const Item& item, FeatureSet cpu, Ruling& ruling) {
  if (ruling.cause != Cause::start_up && ruling.cause != Cause::no_test &&
      ruling.cause != Cause::exports)
    return;
  const CallGraph& graph = of_dependency(item, cpu);
  std::vector<Finding>& findings = ruling.findings;
  const auto is_tested = [&](const Finding& each) {
    return is_behind_test(graph, ruling.reach, each.node);
  };
  if (findings.empty() || !is_tested(findings.front())) return;
  const Arch arch = item.module->arch;
  const std::vector<bool> is_reached = still_reached(graph, cpu, ruling.seeds, findings);
  const std::vector<bool> needs_no_test =
      still_reached(of(item, levels_of(arch).front().features), cpu, ruling.seeds, findings);
  if (!is_reached.front() || needs_no_test.front()) return;

  std::vector<FeatureSet> tests(findings.size()), implied(findings.size());
  for (const Feature& feature : features_of(arch)) {
    if (!includes(cpu, feature.bit)) continue;
    const CallGraph without = known(item).evaluator.evaluate(cpu & ~feature.bit);
    const std::vector<bool> is_left = still_reached(without, cpu, ruling.seeds, findings);
    for (std::size_t at = 0; at < findings.size(); ++at) {
      if (!is_reached[at] || needs_no_test[at] || is_left[at]) continue;
      tests[at] |= feature.bit;
      implied[at] |= feature.implies & ~feature.bit;
    }
  }
  for (std::size_t at = 0; at < findings.size(); ++at) {
    // Two features can imply each other.
    const FeatureSet highest = tests[at] & ~implied[at];
    findings[at].tests = feature_names(arch, highest.any() ? highest : tests[at]);
  }
  ruling.cause = Cause::wrong_test;
}

bool is_language_runtime(const Module& module) {
  constexpr std::string_view names[] = {"libc.",       "libm.",     "ld-",     "libstdc++",
                                        "libc++",      "libgcc_s",  "libgomp", "libomp",
                                        "libgfortran", "libpthread"};
  return std::any_of(std::begin(names), std::end(names),
                     [&](std::string_view name) { return starts_with(module.soname, name); });
}

std::string describe_loss(const CallGraph& graph, const Ruling& ruling) {
  // In the order of Loss::Kind.
  constexpr std::string_view deeds[] = {"stores an answer in memory that is not followed",
                                        "hands an answer to code that is not followed",
                                        "gives an answer to callers that are not known",
                                        "compares an answer with data that is not known",
                                        "lets an answer decide whether to go on",
                                        "gets answers that are not evaluated",
                                        "has too much to follow"};
  if (!graph.has_unseen_tests()) {
    return ruling.behind_open_test.empty()
               ? ""
               : quoted(ruling.behind_open_test) +
                     " lies behind one whose outcome is not known, such as one of the CPU's model";
  }
  const std::optional<std::uint32_t> function = graph.loss->function;
  return (function ? quoted(function_name(graph.module, *function)) : "the file") + " " +
         std::string(deeds[graph.loss->kind]) + ". So any branch on a flag was taken for a test";
}

}  // namespace isakit
