// Gates follow control dependence: a branch stands before the code on its sides, but not before the
// code where they join again. Joins are post-dominators, found as in Cooper, Harvey and Kennedy's
// "A Simple, Fast Dominance Algorithm". Ways that never return are left out of them, so an
// assertion does not make the rest of a function conditional.
#include "analysis/graph/flow_graph.hpp"

#include <algorithm>
#include <utility>

namespace isakit {
namespace {

bool branches_on_flag(const Step* first, const Step* branch) {
  const Step* comparing = branch;
  while (comparing != first && comparing->comparison == Comparison::none) --comparing;
  if (comparing->comparison == Comparison::other) return false;
  if (branch->is(Instruction::on_equality)) return true;
  const bool closes_loop = branch->target <= branch->address && branch->callee == 0;
  return comparing->comparison == Comparison::constant && comparing->immediate >= 0 && !closes_loop;
}

}  // namespace

void FlowGraph::build(const Body& body, const std::vector<Evidence>& evidence) {
  body_ = &body;
  find_blocks();
  order_from_exit();
  returns_ =
      std::any_of(blocks_.begin(), blocks_.end(), [](const Block& block) { return block.exits; });
  if (blocks_.front().order == none) {  // it never returns, so its ends are its exits
    for (Block& block : blocks_) block.exits = block.next[0] == none && block.next[1] == none;
    blocks_.back().exits = false;
    order_from_exit();
  }
  find_joins();
  for (std::size_t at = 0; !evidence.empty() && at + 1 < blocks_.size(); ++at) {
    if (evidence[blocks_[at].last] == Evidence::test) blocks_[at].fork = Gate::tested;
  }
  propagate_gates(evidence);
}

void FlowGraph::find_blocks() {
  const std::vector<Step>& steps = body_->steps;
  block_of_.assign(steps.size(), none);
  block_of_[0] = 0;
  for (std::uint32_t at = 0; at < steps.size(); ++at) {
    const Step& step = steps[at];
    if (step.taken != none) block_of_[step.taken] = 0;
    if (step.next == at + 1 && step.flow != Flow::branch) continue;
    if (step.next != none) block_of_[step.next] = 0;
    if (at + 1 < steps.size()) block_of_[at + 1] = 0;
  }
  blocks_.clear();
  for (std::uint32_t at = 0; at < steps.size(); ++at) {
    if (block_of_[at] != none) {
      block_of_[at] = static_cast<std::uint32_t>(blocks_.size());
      blocks_.emplace_back().first = at;
    }
    blocks_.back().last = at;
  }
  for (Block& block : blocks_) link_block(block);
  if (is_unoptimised_initialiser()) blocks_[0].fork = blocks_[1].fork = Gate::always;
  blocks_.emplace_back();
}

/// Without optimisation, g++ up to 12 wraps a file's initialisers in
/// `if (initialise == 1 && priority == 65535)`, and calls them with just those values.
bool FlowGraph::is_unoptimised_initialiser() const {
  const auto compares_with = [&](const Block& block, std::int64_t value) {
    return block.fork == Gate::flag && block.last > block.first &&
           body_->steps[block.last - 1].immediate == value;
  };
  return blocks_.size() > 2 && compares_with(blocks_[0], 1) && compares_with(blocks_[1], 0xFFFF);
}

void FlowGraph::link_block(Block& block) {
  const Step& last = body_->steps[block.last];
  if (last.next != none) block.next[0] = block_of_[last.next];
  if (last.taken != none) block.next[1] = block_of_[last.taken];
  block.exits = last.flow == Flow::leave || last.flow == Flow::indirect_jump ||
                (last.callee != 0 && !last.is_call()) ||
                (last.flow == Flow::jump && last.taken == none);
  if (last.flow != Flow::branch) return;
  block.fork = branches_on_flag(&body_->steps[block.first], &last) ? Gate::flag : Gate::open;
}

void FlowGraph::order_from_exit() {
  const auto exit = static_cast<std::uint32_t>(blocks_.size() - 1);
  const auto for_each_way = [&](const auto& take) {
    for (std::uint32_t from = 0; from < exit; ++from) {
      for (const std::uint32_t to : blocks_[from].next) {
        if (to != none) take(from, to);
      }
      if (blocks_[from].exits) take(from, exit);
    }
  };
  first_source_.assign(blocks_.size() + 1, 0);
  for_each_way([&](std::uint32_t, std::uint32_t to) { ++first_source_[to]; });
  for (std::size_t at = 1; at < first_source_.size(); ++at)
    first_source_[at] += first_source_[at - 1];
  sources_.resize(first_source_.back());
  for_each_way([&](std::uint32_t from, std::uint32_t to) { sources_[--first_source_[to]] = from; });

  // While a block is on the stack, its `order` counts the sources that have been tried.
  for (Block& block : blocks_) block.order = none;
  postorder_.clear();
  blocks_[exit].order = 0;
  for (work_.assign(1, exit); !work_.empty();) {
    const std::uint32_t at = work_.back();
    const std::uint32_t source = first_source_[at] + blocks_[at].order++;
    if (source == first_source_[at + 1]) {
      blocks_[at].order = static_cast<std::uint32_t>(postorder_.size());
      postorder_.push_back(at);
      work_.pop_back();
    } else if (blocks_[sources_[source]].order == none) {
      blocks_[sources_[source]].order = 0;
      work_.push_back(sources_[source]);
    }
  }
}

void FlowGraph::find_joins() {
  const std::uint32_t exit = postorder_.back();
  blocks_[exit].join = exit;
  // The algorithm is quadratic on contrived graphs. Without joins, gates only err towards caution.
  std::size_t budget = 4096 + 256 * blocks_.size();
  const auto meet = [&](std::uint32_t a, std::uint32_t b) {
    for (; a != b && budget != 0; --budget) {
      std::uint32_t& lower = blocks_[a].order < blocks_[b].order ? a : b;
      lower = blocks_[lower].join;
    }
    return a;
  };
  for (bool changed = true; changed && budget != 0;) {
    changed = false;
    budget -= std::min(budget, postorder_.size());
    for (auto at = postorder_.rbegin() + 1; at != postorder_.rend(); ++at) {
      Block& block = blocks_[*at];
      std::uint32_t join = block.exits ? exit : none;
      for (const std::uint32_t next : block.next) {
        if (next != none && blocks_[next].join != none)
          join = join == none ? next : meet(join, next);
      }
      changed |= std::exchange(block.join, join) != join;
    }
  }
  for (Block& block : blocks_) {
    if (block.join == exit || budget == 0) block.join = none;
  }
}

bool FlowGraph::has_dead_side(const Block& block) const {
  return std::any_of(block.next.begin(), block.next.end(), [&](std::uint32_t next) {
    return next != none && blocks_[next].order == none;
  });
}

void FlowGraph::propagate_gates(const std::vector<Evidence>& evidence) {
  gates_.assign(body_->steps.size(), Gate::never);
  work_.clear();
  const auto offer = [&](std::uint32_t to, Gate gate) {
    if (to == none || (blocks_[to].gate && *blocks_[to].gate <= gate)) return;
    blocks_[to].gate = gate;
    work_.push_back(to);
  };
  for (const std::uint32_t step : body_->landings) {
    offer(block_of_[step], evidence.empty() ? Gate::flag : Gate::tested);
  }
  offer(0, Gate::always);
  while (!work_.empty()) {
    const Block& block = blocks_[work_.back()];
    work_.pop_back();
    Gate gate = *block.gate;
    for (std::uint32_t at = block.first; at <= block.last; ++at) {
      gates_[at] = gate;
      if (!evidence.empty() && evidence[at] == Evidence::required) gate = Gate::tested;
    }
    // A conditional jump to another function is itself behind its condition.
    gates_[block.last] = std::max(gates_[block.last], block.fork);
    for (const std::uint32_t next : block.next) offer(next, std::max(gate, block.fork));
    if (block.fork != Gate::tested || !has_dead_side(block)) offer(block.join, gate);
  }
}

FeatureSet FlowGraph::needed_either_way(const std::function<FeatureSet(const Step&)>& needs) const {
  constexpr int deepest = 200, most_tests = 64;
  std::unordered_map<std::uint32_t, FeatureSet> known;
  std::uint32_t join = none;
  std::function<FeatureSet(std::uint32_t, int)> from;
  const auto after = [&](const Block& block, int depth) {
    const Step& last = body_->steps[block.last];
    const bool leaves = last.flow == Flow::branch && last.callee != 0;
    const FeatureSet one = from(block.next[0], depth);
    const FeatureSet other = leaves ? needs(last) : from(block.next[1], depth);
    return block.fork >= Gate::flag ? one & other : one | other;
  };
  from = [&](std::uint32_t at, int depth) -> FeatureSet {
    if (at == none || at == join || depth > deepest) return 0;
    if (!known.emplace(at, 0).second) return known[at];
    FeatureSet features = after(blocks_[at], depth + 1);
    for (std::uint32_t step = blocks_[at].first; step <= blocks_[at].last; ++step) {
      if (body_->steps[step].flow != Flow::branch) features |= needs(body_->steps[step]);
    }
    return known[at] = features;
  };
  FeatureSet features;
  int tests = 0;
  for (const Block& block : blocks_) {
    if (block.fork != Gate::tested || block.gate >= Gate::tested || ++tests > most_tests) continue;
    known.clear();
    join = block.join;
    features |= after(block, 0);
  }
  return features;
}

}  // namespace isakit
