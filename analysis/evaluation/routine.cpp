#include "analysis/evaluation/routine.hpp"

#include <algorithm>
#include <utility>

#include "analysis/graph/flow_graph.hpp"

namespace isakit::evaluation {
namespace {

constexpr std::uint32_t none = Routine::none;

bool is_switch(const Step& step) { return step.flow == Flow::indirect_jump && step.callee == 0; }

/// Reverse postorder. Searching a block's join first puts that behind both of its sides.
std::vector<std::uint32_t> order_of(const Body& body, const FlowGraph& graph) {
  const std::vector<FlowGraph::Block>& blocks = graph.blocks();
  std::vector<std::uint32_t> order;
  std::vector<bool> is_seen(blocks.size());
  bool has_landed = false;
  for (std::vector<std::pair<std::uint32_t, bool>> work = {{0, false}}; !work.empty();) {
    const auto [at, is_done] = work.back();
    work.pop_back();
    if (is_done) order.push_back(at);
    if (is_done || at == none || is_seen[at]) continue;
    is_seen[at] = true;
    work.emplace_back(at, true);
    for (const std::uint32_t next : blocks[at].next) work.emplace_back(next, false);
    if (is_switch(body.steps[blocks[at].last]) && !std::exchange(has_landed, true)) {
      for (const std::uint32_t step : body.landings) work.emplace_back(graph.block_at(step), false);
    }
    work.emplace_back(blocks[at].join, false);
  }
  std::reverse(order.begin(), order.end());
  return order;
}

void add_stretches(const Image& image, const Body& body, const FlowGraph::Block& block,
                   Routine& routine) {
  const InstructionSet& instructions = instruction_set_of(image.arch);
  const auto size = [&] { return static_cast<std::uint32_t>(routine.operations.size()); };
  std::uint32_t first = size();
  bool has_kernel = false;
  for (std::uint32_t at = block.first; at <= block.last; ++at) {
    const Step& step = body.steps[at];
    if (step.flow < Flow::leave)
      instructions.add_operations(image.bytes_at(step.address), step.address, routine.operations);
    has_kernel |= step.needs.any() && !step.is(Instruction::reads_os_state);
    if (at != block.last && !step.is_call()) continue;
    routine.stretches.push_back({step.address, step.callee, at, first, size(), step.flow,
                                 std::exchange(has_kernel, false)});
    first = size();
  }
}

}  // namespace

Routine routine_of(const Image& image, const Body& body, Abi abi) {
  FlowGraph graph;
  graph.build(body, {});
  const std::vector<std::uint32_t> order = order_of(body, graph);
  std::vector<std::uint32_t> positions(graph.blocks().size(), none);
  for (std::uint32_t at = 0; at < order.size(); ++at) positions[order[at]] = at;
  const auto position = [&](std::uint32_t block) {
    return block == none ? none : positions[block];
  };

  Routine routine;
  routine.convention = instruction_set_of(image.arch).convention(abi);
  for (const std::uint32_t at : order) {
    const FlowGraph::Block& block = graph.blocks()[at];
    const auto first = static_cast<std::uint32_t>(routine.stretches.size());
    add_stretches(image, body, block, routine);
    routine.blocks.push_back({body.steps[block.first].address, block.first, first,
                              static_cast<std::uint32_t>(routine.stretches.size()),
                              position(block.next[0]), position(block.next[1]),
                              position(block.join), false, block.order != none});
  }
  for (const std::uint32_t step : body.landings) {
    const std::uint32_t block = position(graph.block_at(step));
    if (block != none) routine.landings.push_back(block);
  }
  std::uint32_t last_switch = 0;
  for (std::uint32_t at = 0; at < order.size(); ++at) {
    for (const std::uint32_t next : {routine.blocks[at].next, routine.blocks[at].taken}) {
      if (next <= at) routine.blocks[next].starts_loop = true;
    }
    if (is_switch(body.steps[graph.blocks()[order[at]].last])) last_switch = at;
  }
  for (const std::uint32_t landing : routine.landings)
    routine.blocks[landing].starts_loop |= landing <= last_switch;
  return routine;
}

}  // namespace isakit::evaluation
