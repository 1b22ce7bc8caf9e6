// What is kept of a file that tests the CPU, so that its tests can be evaluated for any CPU.
#pragma once

#include "analysis/graph/summary.hpp"

namespace isakit {

struct Code {
  std::shared_ptr<const void> owner;  ///< of the bytes that the image refers to
  Image image;
  std::vector<DataUse> data_uses;  ///< by function
  /// The functions that ask the CPU or the system, or use an import that does.
  std::vector<std::uint32_t> askers;
  std::vector<std::uint64_t> imported_answers;  ///< sorted slots
  std::uint64_t getauxval = 0;                  ///< where the file has its own
};

/// Functions and variables of other files that tell about the CPU.
bool is_named_for_detection(std::string_view name);

/// How many bytes from such an import's slot on belong to it.
std::uint64_t imported_answer_size(const Image& image, std::uint64_t slot);

/// Fills in all but the owner and the image, and marks the summaries that are exempt. There are no
/// askers in a file without CPU tests.
Code find_askers(const Image& image, std::vector<Summary>& summaries);

}  // namespace isakit
