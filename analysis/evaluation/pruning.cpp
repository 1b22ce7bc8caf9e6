#include "analysis/evaluation/pruning.hpp"

#include <algorithm>

namespace isakit::evaluation {
namespace {

/// All the decisions about one step.
struct Outcome {
  std::set<std::uint32_t> chosen, constant;  ///< targets
  std::set<std::uint32_t> own_constant;      ///< those from the function's own run
  bool is_ordinary = false, is_undecided = false, is_for_others = false;
  bool stops = false, may_stop = false;

  void add(const Decision& decision) {
    const Decision::Kind kind = decision.kind;
    if (kind == Decision::by_cpu) chosen.insert(decision.target);
    if (kind == Decision::by_constant) constant.insert(decision.target);
    if (kind == Decision::by_constant && !decision.is_called) own_constant.insert(decision.target);
    is_ordinary |= kind == Decision::ordinary && !decision.is_called;
    is_undecided |= kind == Decision::undecided;
    is_for_others |= kind == Decision::for_others;
    stops |= kind == Decision::stops && !decision.is_called;
    may_stop |= kind == Decision::may_stop || (kind == Decision::stops && decision.is_called);
  }

  bool is_open_test() const {
    return is_undecided ||
           (is_for_others && chosen.empty() && (is_ordinary || own_constant.empty()));
  }

  /// Empty where any may be taken. Callers that pass no answer on are taken to be overrides.
  std::set<std::uint32_t> targets() const {
    if (is_open_test() || (chosen.empty() && is_ordinary)) return {};
    std::set<std::uint32_t> all = chosen.empty() ? own_constant : constant;
    all.insert(chosen.begin(), chosen.end());
    return all;
  }
};

struct Findings {
  std::map<std::uint32_t, Outcome> steps;
  bool knows_cpu = false, decides = false, is_undecided = false;
};

void keep_side(Step& step, bool is_taken) {
  step.flow = is_taken ? Flow::jump : Flow::next;
  (is_taken ? step.next : step.taken) = Step::none;
  if (!is_taken) step.callee = 0;
}

class Pruner {
 public:
  Pruner(Program& program, const Runs& runs, FeatureSet cpu)
      : program_(program),
        module_(program.module),
        runs_(runs),
        cpu_(cpu),
        pruned_{CallGraph(module_), {}} {
    for (const auto& [function, seen] : runs) {
      for (const auto& [address, is_chosen] : seen->uses) {
        uses_.insert(address);
        if (const auto callee = program.callee_at(address)) used_[*callee] |= is_chosen;
      }
      for (const Decision& decision : seen->decisions) note(decision);
      if (module_.functions[function].is_resolver || !seen->writes.empty())
        findings_[function].knows_cpu = true;
    }
  }

  Pruned prune(const std::set<std::uint32_t>& unfinished) && {
    for (const std::uint32_t function : unfinished) findings_[function] = {{}, true, false, true};
    for (const auto& [function, findings] : findings_) {
      const std::optional<CodeRole>& role = module_.area_of(function).role;
      if (findings.knows_cpu && !(role && role->kind == CodeRole::stubs))
        rebuild(function, findings, unfinished.count(function) != 0);
    }
    return std::move(pruned_);
  }

 private:
  void note(const Decision& decision) {
    Findings& findings = findings_[decision.function];
    const Decision::Kind kind = decision.kind;
    if (kind != Decision::selects) findings.steps[decision.step].add(decision);
    findings.knows_cpu |= kind != Decision::by_constant && kind != Decision::ordinary;
    findings.decides |= kind == Decision::by_cpu || kind == Decision::selects;
    findings.is_undecided |= kind == Decision::undecided || kind == Decision::selects;
  }

  /// Returns the callees that the body has no room for, by step.
  std::multimap<std::uint32_t, std::uint32_t> apply(const Findings& findings, Body& body,
                                                    std::vector<Evidence>& evidence) const {
    std::multimap<std::uint32_t, std::uint32_t> callees;
    for (const auto& [at, outcome] : findings.steps) {
      Step& step = body.steps[at];
      const std::set<std::uint32_t> targets = outcome.targets();
      if (step.flow == Flow::branch) {
        if (outcome.is_open_test()) evidence[at] = Evidence::test;
        if (targets.size() == 1) keep_side(step, *targets.begin() != 0);
        continue;
      }
      if (outcome.may_stop) evidence[at] = Evidence::required;
      if (outcome.stops) step.next = Step::none;
      if (step.flow != Flow::indirect_call && step.flow != Flow::indirect_jump) continue;
      if (outcome.is_undecided || !targets.empty()) step.callee = 0;
      for (const std::uint32_t target : targets) {
        if (target < Decision::first_case) callees.emplace(at, target);
      }
      if (targets.size() != 1 || *targets.begin() < Decision::first_case) continue;
      step.flow = Flow::jump;
      step.taken = *targets.begin() - Decision::first_case;
    }
    return callees;
  }

  /// An address that the run saw no use for was an alternative to the one that it chose.
  Edge edge_of(std::uint32_t function, std::uint32_t to, const Summary::Link& link,
               Gate rejected) const {
    Edge edge{to, link.gate, link.kind};
    if (link.kind == Edge::call) return edge;
    const auto used = used_.find(to);
    if (used == used_.end()) return {to, std::max(link.gate, rejected), link.kind};
    if (used->second) edge.kind = Edge::installed;
    for (const Edge& before : module_.edges_of(function)) {
      const bool is_sure = before.kind == Edge::installed ||
                           (before.kind == Edge::call && before.gate == Gate::always);
      if (before.to == to && is_sure) edge.kind = before.kind;
    }
    return edge;
  }

  /// What it took from tables, or was given by those that it called.
  void add_other_uses(std::uint32_t function, CallGraph::Evaluated& own,
                      std::vector<DataUse>& data) {
    const auto run = runs_.find(function);
    if (run == runs_.end()) return;
    for (const auto& [address, is_chosen] : run->second->uses) {
      if (const auto callee = program_.callee_at(address)) {
        own.edges.push_back({*callee, Gate::flag, is_chosen ? Edge::installed : Edge::address});
      } else {
        data.push_back({address, function, Access::address, Gate::flag});
      }
    }
    const std::optional<Value>& result = run->second->result.value;
    if (module_.functions[function].is_resolver && result && result->is_constant()) {
      own.choice = program_.callee_at(result->bits);
      own.decides = true;
    }
  }

  void rebuild(std::uint32_t function, const Findings& findings, bool is_unfinished) {
    Body body = program_.body_of(function);
    std::vector<Evidence> evidence(body.steps.size());
    for (std::size_t at = 0; is_unfinished && at < evidence.size(); ++at) {
      if (body.steps[at].flow == Flow::branch) evidence[at] = Evidence::test;
    }
    const auto callees = apply(findings, body, evidence);
    flow_.build(body, evidence);
    Summary summary = summarise(program_.image, body, flow_);
    if (module_.functions[function].is_initialiser) open_initialiser(program_.image, summary);

    pruned_.graph.is_evaluated[function] = true;
    CallGraph::Evaluated& own = pruned_.graph.evaluated[function];
    own.sites = std::move(summary.sites);
    own.decides = findings.decides;
    own.has_open_test = std::any_of(findings.steps.begin(), findings.steps.end(),
                                    [](const auto& each) { return each.second.is_undecided; });
    std::vector<DataUse>& data = pruned_.data[function] = std::move(summary.data);
    for (DataUse& use : data) {
      if (use.access == Access::address && uses_.count(use.address) == 0)
        use.gate = std::max(use.gate, Gate::tested);
    }
    add_other_uses(function, own, data);
    const bool is_sure =
        module_.functions[function].is_resolver ? own.choice.has_value() : !findings.is_undecided;
    for (const Summary::Link& link : summary.links) {
      const std::optional<std::uint32_t> to = program_.callee_at(link.to);
      if (to)
        own.edges.push_back(edge_of(function, *to, link, is_sure ? Gate::never : Gate::tested));
    }
    for (const auto& [step, callee] : callees)
      own.edges.push_back({callee, flow_.gate_of(step), Edge::call});
    if (!is_sure && !is_unfinished) add_leak(function, own);
    const auto is_dropped = [](const Edge& edge) { return edge.gate == Gate::never; };
    own.edges.erase(std::remove_if(own.edges.begin(), own.edges.end(), is_dropped),
                    own.edges.end());
  }

  /// For each function, what it and the functions that it calls need before any branch on a flag.
  /// Functions that test the CPU have such a branch first.
  void find_commitments() {
    commitments_.resize(module_.size());
    std::vector<std::uint32_t> work;
    for (std::uint32_t function = 0; function < module_.first_import; ++function) {
      if (runs_.count(function) != 0) continue;
      for (const Site& site : module_.sites_of(function)) {
        if (site.gate <= Gate::open && !site.reads_os_state)
          commitments_[function] |= site.needs & ~cpu_;
      }
      if (commitments_[function].any()) work.push_back(function);
    }
    while (!work.empty()) {
      const std::uint32_t callee = work.back();
      work.pop_back();
      for (const Program::Use& use : program_.uses_of(callee)) {
        if (use.kind != Edge::call || use.gate > Gate::open || runs_.count(use.user) != 0 ||
            includes(commitments_[use.user], commitments_[callee]))
          continue;
        commitments_[use.user] |= commitments_[callee];
        work.push_back(use.user);
      }
    }
  }

  /// Where it is not known which way a test goes, it may not matter.
  void add_leak(std::uint32_t function, const CallGraph::Evaluated& own) {
    if (commitments_.empty()) find_commitments();
    FeatureSet features = flow_.needed_either_way([&](const Step& step) {
      const auto callee = step.callee != 0 ? module_.function_at(step.callee) : std::nullopt;
      return callee ? commitments_[*callee] : FeatureSet();
    });
    FeatureSet common = all_features;
    int choices = 0;
    for (const Edge& edge : own.edges) {
      if (edge.kind == Edge::call || !module_.functions[function].is_resolver) continue;
      common &= commitments_[edge.to];
      ++choices;
    }
    if (choices >= 2) features |= common;
    features &= ~unknown_feature;
    if (features.any()) pruned_.graph.leaks.push_back({function, features});
  }

  Program& program_;
  const Module& module_;
  const Runs& runs_;
  FeatureSet cpu_;
  Pruned pruned_;
  std::map<std::uint32_t, Findings> findings_;
  std::set<std::uint64_t> uses_;
  std::unordered_map<std::uint32_t, bool> used_;  ///< the functions among those
  std::vector<FeatureSet> commitments_;
  FlowGraph flow_;
};

}  // namespace

Pruned prune(Program& program, const Runs& runs, const std::set<std::uint32_t>& unfinished,
             FeatureSet cpu) {
  return Pruner(program, runs, cpu).prune(unfinished);
}

}  // namespace isakit::evaluation
