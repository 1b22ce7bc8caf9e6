// Finds the branches that depend on the CPU. Where the trail is unclear it errs towards seeing a
// test, since a false alarm would stop a release that is sound.
#include <algorithm>
#include <set>
#include <unordered_set>

#include "analysis/graph/summary.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr int rounds = 5;                    // how many calls and variables an answer is followed
constexpr std::size_t longest_getter = 100;  // instructions
constexpr int most_choices = 32;             // functions that one test may choose among
constexpr std::uint64_t record_size = 16;    // how far from an answer its record may start

/// Functions and variables of other files that tell about the CPU.
bool is_named_for_detection(std::string_view name) {
  constexpr std::string_view parts[] = {
      "getauxval",    "elfauxinfo",   "rtldglobalro", "processorfeature", "xstatefeatures",
      "cpumodel",     "cpuindicator", "cpuid",        "cpuflag",          "cpufeature",
      "cpuinfo",      "cpuhas",       "cpusupport",   "cpucap",           "hwcap",
      "ia32cap",      "armcap",       "isaavailable", "hardwaresupport",  "supportedtargets",
      "chosentarget", "sdlhas"};
  std::string plain;
  for (const char letter : name.substr(0, 200)) {
    if (letter != '_') plain += lower_case(letter);
  }
  return std::any_of(std::begin(parts), std::end(parts),
                     [&](std::string_view part) { return contains(plain, part); });
}

class TestFinder {
 public:
  TestFinder(const Image& image, std::vector<Summary>& summaries)
      : image_(image), summaries_(summaries), walker_(image) {}

  CpuTests find() && {
    find_sources();
    for (int round = 0; round < rounds && follow_answers(); ++round) {
    }
    CpuTests tests;
    tests.any =
        !resolvers_.empty() || std::any_of(summaries_.begin(), summaries_.end(),
                                           [](const Summary& each) { return each.evidence != 0; });
    if (tests.any) tests.leaks = find_leaks();
    return tests;
  }

 private:
  void find_sources() {
    for (const Import& import : image_.imports) {
      if (is_named_for_detection(import.name)) sources_.insert(import.slot);
    }
    for (const Extent& function : image_.functions) {
      if (ends_with(function.name, "getauxval")) sources_.insert(function.address);
    }
    for (const Summary& summary : summaries_) {
      if (summary.atomics_flag != 0) atomics_flags_.insert(summary.atomics_flag);
      if (summary.asks_cpu && !is_exempt(summary)) sources_.insert(summary.address);
    }
    for (const Entry& entry : image_.entries) {
      const std::optional<CodeRole>& role = image_.region_at(entry.address)->role;
      if (entry.entrance == Entrance::resolver && !(role && role->kind == CodeRole::loader)) {
        resolvers_.insert(entry.address);
      }
    }
    pass_through_stubs(sources_);
    tellers_ = sources_;
  }

  /// A program's own test may be dispatched, and then its callers see only its stub.
  void pass_through_stubs(std::unordered_set<std::uint64_t>& functions) const {
    if (image_.sets.empty()) return;
    const auto leads_there = [&](const Summary::Link& link) {
      return functions.count(link.to) != 0;
    };
    for (const Summary& summary : summaries_) {
      const std::optional<CodeRole>& role = image_.region_at(summary.address)->role;
      if (role && role->kind == CodeRole::stubs &&
          std::any_of(summary.links.begin(), summary.links.end(), leads_there))
        functions.insert(summary.address);
    }
  }

  /// Detection that serves only isakit's stubs or libgcc's atomics guards no other code.
  bool is_exempt(const Summary& summary) const {
    const std::optional<CodeRole>& role = image_.region_at(summary.address)->role;
    return (role && role->kind != CodeRole::variant) ||
           (summary.variables.size() == 1 && atomics_flags_.count(summary.variables[0]) != 0);
  }

  bool holds_answer(std::uint64_t variable, std::uint64_t size = record_size) const {
    const auto next = answers_.lower_bound(variable - 3);
    return next != answers_.end() && *next < variable + size;
  }

  std::size_t count_evidence(const Summary& summary) const {
    std::size_t count = summary.asks_cpu || resolvers_.count(summary.address) != 0 ? 1 : 0;
    for (const Summary::Link& link : summary.links)
      count += tellers_.count(link.to) + refusers_.count(link.to);
    for (const std::uint64_t variable : summary.variables) count += holds_answer(variable) ? 1 : 0;
    return count;
  }

  Evidence evidence_of(const Step& step) const {
    const Reference reference = reference_of(image_, step);
    if (step.is_call() && refusers_.count(reference.address) != 0) return Evidence::required;
    // An address may be that of a record, but a read takes in only its own bytes.
    const bool is_read = step.access == Access::read && reference.address == step.target;
    const bool answers = reference.kind == Reference::variable
                             ? step.access != Access::write &&
                                   holds_answer(reference.address, is_read ? 4 : record_size)
                             : tellers_.count(reference.address) != 0;
    return answers || asks_cpu(image_, step, reference) ? Evidence::answer : Evidence::none;
  }

  const Body& rebuild_graph(const Summary& summary) {
    const Body& body = walker_.body_at(summary.address);
    std::vector<Evidence> evidence;
    evidence.reserve(body.steps.size());
    for (const Step& step : body.steps) evidence.push_back(evidence_of(step));
    // On Arm a resolver is handed the CPU's features.
    if (resolvers_.count(summary.address) != 0) evidence.front() = Evidence::answer;
    graph_.build(body, evidence);
    return body;
  }

  /// movss or movsd, or any AVX: the result of the work, and no answer about the CPU.
  bool moves_float(const Step& step) const {
    return step.needs.any() || (step.is(Instruction::legacy_sse) &&
                                contains("\xF2\xF3", image_.bytes_at(step.address).substr(0, 1)));
  }

  /// A function at the source keeps answers in all that it writes; others only right after a test.
  void note_answers(const Summary& summary, const Body& body,
                    std::vector<std::uint64_t>& answers) const {
    const bool at_source =
        summary.asks_cpu ||
        std::any_of(summary.links.begin(), summary.links.end(),
                    [&](const auto& link) { return sources_.count(link.to) != 0; });
    for (std::size_t at = 0; at < body.steps.size(); ++at) {
      const Step& step = body.steps[at];
      const Reference reference = reference_of(image_, step);
      if (reference.kind != Reference::variable || moves_float(step)) continue;
      const bool may_write = step.access != Access::read || reference.address != step.target;
      if (at_source ? may_write : step.access == Access::write && graph_.is_informed(at)) {
        answers.push_back(reference.address);
      }
    }
  }

  /// One more step from the sources. Returns whether it found anything.
  bool follow_answers() {
    std::vector<std::uint64_t> answers, tellers, refusers;
    for (Summary& summary : summaries_) {
      const std::size_t evidence = count_evidence(summary);
      if (evidence == summary.evidence || is_exempt(summary)) continue;
      const Body& body = rebuild_graph(summary);
      summary = summarise(image_, body, graph_);
      summary.evidence = evidence;
      note_answers(summary, body, answers);
      if (summary.length > longest_getter || !graph_.has_evidence()) continue;
      const auto is_guarded = [](const Site& site) { return !site.reads_os_state; };
      summary.tells_cpu = !summary.has_indirect_transfer &&
                          resolvers_.count(summary.address) == 0 &&
                          std::none_of(summary.sites.begin(), summary.sites.end(), is_guarded);
      if (summary.tells_cpu) tellers.push_back(summary.address);
      if (graph_.can_refuse()) refusers.push_back(summary.address);
    }
    answers_.insert(answers.begin(), answers.end());
    tellers_.insert(tellers.begin(), tellers.end());
    refusers_.insert(refusers.begin(), refusers.end());
    pass_through_stubs(tellers_);
    pass_through_stubs(refusers_);
    return !answers.empty() || !tellers.empty() || !refusers.empty();
  }

  /// For each function, what it and the functions that it calls need before any branch on a flag.
  std::vector<FeatureSet> find_commitments() const {
    std::vector<FeatureSet> needs(summaries_.size());
    std::vector<std::pair<std::uint32_t, std::uint32_t>> calls;  // callee, caller
    std::vector<std::uint32_t> work;
    for (std::uint32_t at = 0; at < summaries_.size(); ++at) {
      for (const Site& site : summaries_[at].sites) {
        if (site.gate <= Gate::open && !site.reads_os_state) needs[at] |= site.needs;
      }
      if (needs[at].any()) work.push_back(at);
      for (const Summary::Link& link : summaries_[at].links) {
        if (link.kind != Edge::call || link.gate > Gate::open) continue;
        if (const auto callee = find_summary(summaries_, link.to)) calls.emplace_back(*callee, at);
      }
    }
    std::sort(calls.begin(), calls.end());
    while (!work.empty()) {
      const std::uint32_t callee = work.back();
      work.pop_back();
      auto call = std::lower_bound(calls.begin(), calls.end(), std::pair(callee, 0U));
      for (; call != calls.end() && call->first == callee; ++call) {
        if (includes(needs[call->second], needs[callee])) continue;
        needs[call->second] |= needs[callee];
        work.push_back(call->second);
      }
    }
    return needs;
  }

  /// A resolver, or a conditional move, chooses among addresses that no branch separates.
  template <class NeedsAt>
  FeatureSet needed_by_every_choice(const Summary& summary, const NeedsAt& needs_at) const {
    const bool is_resolver = resolvers_.count(summary.address) != 0;
    FeatureSet common = all_features;
    int choices = 0;
    for (const Summary::Link& link : summary.links) {
      if (link.kind == Edge::call) continue;
      if (link.gate == Gate::tested && !is_resolver) return {};
      common &= needs_at(link.to);
      ++choices;
    }
    return choices >= 2 && summary.length <= longest_getter ? common : FeatureSet();
  }

  std::vector<Leak> find_leaks() {
    const std::vector<FeatureSet> commitments = find_commitments();
    const auto needs_at = [&](std::uint64_t address) {
      const std::optional<std::uint32_t> function = find_summary(summaries_, address);
      return function ? commitments[*function] : FeatureSet();
    };
    std::vector<Leak> leaks;
    for (std::uint32_t at = 0; at < summaries_.size(); ++at) {
      const Summary& summary = summaries_[at];
      const auto has_needs = [&](const Summary::Link& link) { return needs_at(link.to).any(); };
      if (summary.evidence == 0 ||
          std::none_of(summary.links.begin(), summary.links.end(), has_needs))
        continue;
      rebuild_graph(summary);
      // Code that fills a table with kernels chooses nothing between them.
      const bool fills_table =
          std::count_if(summary.links.begin(), summary.links.end(),
                        [](const auto& link) { return link.kind != Edge::call; }) > most_choices;
      const FeatureSet features =
          needed_by_every_choice(summary, needs_at) |
          graph_.needed_either_way([&](const Step& step) {
            const bool counts = step.callee != 0 || !fills_table;
            return counts ? needs_at(reference_of(image_, step).address) : FeatureSet();
          });
      if (features.any()) leaks.push_back({at, features & ~unknown_feature});
    }
    return leaks;
  }

  const Image& image_;
  std::vector<Summary>& summaries_;
  Walker walker_;
  FlowGraph graph_;
  std::unordered_set<std::uint64_t> sources_;   ///< functions and imports that ask the CPU
  std::unordered_set<std::uint64_t> tellers_;   ///< those, and functions that pass an answer on
  std::unordered_set<std::uint64_t> refusers_;  ///< functions that return only if a test passes
  std::unordered_set<std::uint64_t> resolvers_, atomics_flags_;
  std::set<std::uint64_t> answers_;  ///< variables
};

}  // namespace

CpuTests find_cpu_tests(const Image& image, std::vector<Summary>& summaries) {
  return TestFinder(image, summaries).find();
}

}  // namespace isakit
