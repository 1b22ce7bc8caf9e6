// The data that other files can reach, paired across variants by walking the same relocations.
// Names are no guide to file-local data, since compilers number them.
#pragma once

#include <string>
#include <vector>

#include "dispatch/rewrite/plan.hpp"

namespace isakit {

struct DataNode {
  /// A pointer to a function that has no public name.
  struct Slot {
    std::uint64_t offset = 0;
    Stub stub;
  };

  std::vector<SectionRef> members;  ///< the same data in each variant that has it
  bool is_root = false;             ///< has a global name, or a section that the user named
  std::vector<std::size_t> targets;
  std::vector<Slot> slots;
  std::string difference;  ///< why one copy would be wrong: the end of a sentence about the data
  bool points_into_code = false;          ///< at a label rather than at a function
  bool points_at_own_name = false;        ///< see Plan::own_names
  bool points_at_private_inline = false;  ///< which other files have their own copy of
};

/// Throws Error if a global variable's own size or kind depends on the ISA in a way that no node
/// can express.
std::vector<DataNode> build_data_graph(const Plan& plan);

/// The data's name for a message, in quotes.
std::string describe(const Plan& plan, const DataNode& node);

}  // namespace isakit
