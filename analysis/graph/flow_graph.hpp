// The branches of one function: which of them each instruction depends on.
#pragma once

#include <algorithm>
#include <functional>

#include "analysis/code/walk.hpp"
#include "analysis/graph/module.hpp"

namespace isakit {

/// What the evaluation has shown of a step.
enum class Evidence : std::uint8_t {
  none,
  test,      ///< a branch on the CPU, whose outcome is not known
  required,  ///< a call that ends the process or throws unless the CPU passes such a test
};

class FlowGraph {
 public:
  static constexpr std::uint32_t none = Step::none;

  struct Block {
    std::uint32_t first = 0, last = 0;
    std::array<std::uint32_t, 2> next = {none, none};  ///< by falling through, and by a jump
    std::uint32_t join = none;   ///< the nearest block that every way out passes
    std::uint32_t order = none;  ///< in a search back from the exit; none if it never returns
    Gate fork = Gate::always;    ///< what its last instruction puts before the next blocks
    std::optional<Gate> gate;
    bool exits = false;
  };

  /// `evidence` has a value for each step, or is empty. `body` must outlive the other calls.
  void build(const Body& body, const std::vector<Evidence>& evidence);

  Gate gate_of(std::size_t step) const { return gates_[step]; }
  bool returns() const { return returns_; }

  /// The last stands for the exit.
  const std::vector<Block>& blocks() const { return blocks_; }
  /// The block that starts with the step.
  std::uint32_t block_at(std::uint32_t step) const { return block_of_[step]; }

  /// The features that are needed on every side of some outermost CPU test.
  FeatureSet needed_either_way(const std::function<FeatureSet(const Step&)>& needs) const;

 private:
  void find_blocks();
  void link_block(Block& block);
  bool is_unoptimised_initialiser() const;
  void order_from_exit();
  void find_joins();
  void propagate_gates(const std::vector<Evidence>& evidence);
  bool has_dead_side(const Block& block) const;

  const Body* body_ = nullptr;
  std::vector<Block> blocks_;
  std::vector<std::uint32_t> block_of_, postorder_, work_, sources_, first_source_;
  std::vector<Gate> gates_;
  bool returns_ = false;
};

}  // namespace isakit
