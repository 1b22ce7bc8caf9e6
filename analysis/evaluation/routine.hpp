// A function in the form that the interpreter runs.
#pragma once

#include "analysis/code/walk.hpp"

namespace isakit::evaluation {

struct Routine {
  static constexpr std::uint32_t none = Step::none;

  /// Operations, and then what one instruction does with control.
  struct Stretch {
    std::uint64_t address = 0;
    std::uint64_t callee = 0;
    std::uint32_t step = 0;  ///< that instruction's position in the body
    std::uint32_t first_operation = 0, end_operation = 0;
    Flow flow = Flow::next;
    bool has_kernel = false;  ///< an instruction that needs a feature
  };

  struct Block {
    std::uint64_t address = 0;
    std::uint32_t first_step = 0;
    std::uint32_t first_stretch = 0, end_stretch = 0;
    std::uint32_t next = none, taken = none;
    std::uint32_t join = none;  ///< the nearest block that every way out passes
    bool starts_loop = false;
    bool returns = false;  ///< some way from it does
  };

  Convention convention;
  /// The entry first. A block comes after all that lead to it, but for the jumps back in loops, and
  /// the end of a loop or of a choice after all that lies within.
  std::vector<Block> blocks;
  std::vector<Stretch> stretches;
  std::vector<Operation> operations;
  std::vector<std::uint32_t> landings;  ///< blocks
};

Routine routine_of(const Image& image, const Body& body, Abi abi);

}  // namespace isakit::evaluation
