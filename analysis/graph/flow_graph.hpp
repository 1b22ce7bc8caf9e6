// The branches of one function: which of them each instruction depends on.
#pragma once

#include <algorithm>
#include <functional>

#include "analysis/code/walk.hpp"
#include "analysis/graph/module.hpp"

namespace isakit {

/// What a step tells about the CPU.
enum class Evidence : std::uint8_t {
  none,
  answer,    ///< it yields a fact about the CPU, for the branches that follow
  required,  ///< a call that ends the process or throws unless the CPU passes a test
};

class FlowGraph {
 public:
  /// `evidence` has a value for each step, or is empty. `body` must outlive the other calls.
  void build(const Body& body, const std::vector<Evidence>& evidence);

  Gate gate_of(std::size_t step) const { return gates_[step]; }

  /// Whether the step comes soon after evidence, so that it may handle the answer.
  bool is_informed(std::size_t step) const { return !informed_.empty() && informed_[step]; }

  bool has_evidence() const {
    return std::find(informed_.begin(), informed_.end(), true) != informed_.end();
  }

  /// Whether one side of a CPU test never returns.
  bool can_refuse() const;

  /// The features that are needed on every side of some outermost CPU test.
  FeatureSet needed_either_way(const std::function<FeatureSet(const Step&)>& needs) const;

 private:
  static constexpr std::uint32_t none = Step::none;

  struct Block {
    std::uint32_t first = 0, last = 0;
    std::array<std::uint32_t, 2> next = {none, none};
    std::uint32_t join = none;   ///< the nearest block that every way out passes
    std::uint32_t order = none;  ///< in a search back from the exit; none if it never returns
    Gate fork = Gate::always;    ///< what its last instruction puts before the next blocks
    std::optional<Gate> gate;
    bool exits = false;
    bool tests_flag = false;
    int attention = 0;
  };

  void find_blocks();
  void link_block(Block& block);
  bool is_unoptimised_initialiser() const;
  void order_from_exit();
  void find_joins();
  void mark_tests(const std::vector<Evidence>& evidence);
  void propagate_gates(const std::vector<Evidence>& evidence);
  bool has_dead_side(const Block& block) const;

  const Body* body_ = nullptr;
  std::vector<Block> blocks_;  ///< the last stands for the exit
  std::vector<std::uint32_t> block_of_, postorder_, work_, sources_, first_source_;
  std::vector<Gate> gates_;
  std::vector<bool> informed_;
};

}  // namespace isakit
